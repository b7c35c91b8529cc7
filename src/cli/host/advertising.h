/* The address by which pods and other machines reach a server. */
#pragma once
#include "cli/settings.h"

/* --advertise-address; else the one that is listened on; else, where that is all of them, the address on the link of
 * the default route. *address is NULL if the machine has only loopback. */
bool advertising_choose(Settings settings, const char *bound, Arena *arena, const char **address, GError **error);

/* Whether it can be an endpoint of a Service. Accepts NULL. */
bool advertising_suits_pods(const char *address);
