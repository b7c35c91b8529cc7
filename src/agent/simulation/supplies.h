/* Which ConfigMaps and Secrets there are, and their keys. Their values are not kept.
 * Each kind is followed only from the time that a pod first needs one. */
#pragma once
#include "agent/life/recipe.h"
#include "client/client.h"

typedef struct Supplies Supplies;

/* on_change is called when one may have been added or got a key, and when a kind becomes known. */
Supplies *supplies_new(Client *client, Callback *on_change, void *context);
void supplies_free(Supplies *supplies);

/* Whether supplies_check can answer yet. */
bool supplies_are_known(Supplies *supplies, Needs needs);

/* NULL, or what the kubelet says of the first that is missing. */
const char *supplies_check(const Supplies *supplies, const char *namespace, Needs needs, Arena *arena);
