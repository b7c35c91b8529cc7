/* What admission goes by: a catalog of the objects that set policy, the use of quotas, and the addresses of Services.
 *
 * A write is entered here when it is sent to the store, so that the next request is judged as if it were done, and two
 * cannot both take the last of anything. What a write frees is entered only once it is on disk.
 * The catalog holds pods and the like only in the namespaces that have a quota. */
#pragma once
#include "server/state.h"

/* Why the quotas refuse object in place of what is at its name now, or NULL. */
const char *books_check_quota(Server *server, const Collection *collection, const Value *object, Arena *arena);

/* Whether writing object may take an address or a share of a quota, which another server could give away meanwhile. */
bool books_are_drawn_on(const Server *server, const Collection *collection, const Value *object, bool is_new);

/* record is to be the latest version of its object. object is its tree. */
void books_enter(Server *server, const Collection *collection, const Record *record, const Value *object);

/* record was entered, and has been replaced or removed, or could not be stored. successor may be NULL. */
void books_retire(Server *server, const Collection *collection, const Record *record, const Record *successor);

/* After record could not be stored: current (may be NULL) stands again. */
void books_undo(Server *server, const Collection *collection, const Record *record, const Record *current);
