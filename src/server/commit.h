/* Writes to the store. One at a time is under way for each object; other calls wait their turn, and do not race. */
#pragma once
#include "server/call.h"

/* False if the object is being written. The call then repeats its step when that is over. */
bool commit_take_turn(Call *call, Collection *collection, const char *path);

/* Each ends a step that has taken its turn, and goes on to `then` with call->record and call->revision set.
 * In a dry run, or where object is as it was, nothing is written. If another server wrote first, the step is repeated.
 * object is in the stored form, and is rearranged. old is NULL for a new one. */
void commit_put(Call *call, Collection *collection, const Record *old, Value *object, Step *then);
void commit_remove(Call *call, Collection *collection, const Record *old, Step *then);

/* Removes old because an update has let it go. The result is object, which is never stored. */
void commit_release(Call *call, Collection *collection, const Record *old, Value *object, Step *then);

/* The new versions that the store has been sent, and has not yet confirmed. */
Records commits_under_way(const Collection *collection, Arena *arena);

/* The record of this server's own write, if a change is that: it need not be read again. Else NULL. */
const Record *commit_recognize(Collection *collection, const char *path, const StoreChange *change);
