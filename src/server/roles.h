/* Keeps the built-in roles and bindings in the store, and the rules of aggregated roles current. */
#pragma once
#include "server/call.h"

/* Starts a call for each built-in one that is absent or lacks something. Returns how many. */
size_t roles_restore(Server *server, CallDone *on_done);

/* Rewrites the aggregated roles that are out of date. A Callback, whose context is the server. */
void roles_aggregate(void *context);
