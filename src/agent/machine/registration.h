/* Keeps a real node's Node and Lease in the cluster, and creates them whenever they are not there. */
#pragma once
#include "agent/machine/description.h"

typedef struct Registration Registration;

typedef struct {
    const char *name; /* Borrowed. */
    Recorder *recorder;
    Duration heartbeat;
    Description (*describe)(void *context, Arena *arena);
    /* Each version of the Node, from the first that this process has vouched for. */
    void (*on_node)(void *context, const Node *node);
    void *context;
} RegistrationOptions;

Registration *registration_new(Client *client, const RegistrationOptions *options);
void registration_free(Registration *registration); /* Accepts NULL. */

/* The description may have changed. Cheap to repeat. */
void registration_refresh(Registration *registration);
