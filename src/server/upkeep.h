/* What the server does of its own accord: it keeps the objects that every cluster has, lets go of old events and old
 * history, and tends the watchers. */
#pragma once
#include "server/state.h"

/* Does all that is due, and sets the timer for the next time. */
void upkeep_run(Server *server);

/* Creates an object of the core group that needs only a name, unless it is there. */
void upkeep_ensure(Server *server, const char *kind, const char *namespace, const char *name);
