/* What pods refer to in the cluster: ConfigMaps and Secrets, each watched by name as long as a pod needs it, and the
 * addresses of Services. */
#pragma once
#include "agent/setup/environment.h"

typedef struct References References;
typedef struct Reference Reference;

/* on_services is called once they are known. */
References *references_new(Client *client, Callback *on_services, void *context);
void references_free(References *references); /* Accepts NULL. Drop each reference first. */

bool references_know_services(const References *references);

/* Adds the variables of the API server's Service, and of those of the pod's namespace unless it declines them. */
void references_link_services(const References *references, const Subject *pod, Environment *environment);

/* wake is started at each change. */
Reference *reference_take(References *references, bool is_secret, const char *namespace, const char *name, Timer *wake);
void reference_drop(Reference *reference, Timer *wake);

/* NULL once it is known whether the object exists. Until then, words for it. */
const char *reference_awaited(const Reference *reference, Arena *arena);

/* Adds the object to pod's, if it exists. */
void reference_lend(const Reference *reference, Subject *pod);
