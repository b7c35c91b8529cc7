/* The SQLite file of a store: a table of changes, of which compaction leaves each key's last. These calls block.
 * One thread at a time may use a ChangeLog. docs/reference/storage.md describes the format. */
#pragma once
#include "base/span.h"
#include "store/store.h"

typedef struct ChangeLog ChangeLog;

typedef struct {
    StoreChange change; /* The log gives it its revision. */
    int64_t expected;
    StoreResult result;
    StoreWritten *on_written;
    void *context;
} Write;
typedef SPAN(Write) Writes;

ChangeLog *change_log_open(const char *folder, GError **error);
void change_log_close(ChangeLog *log); /* Accepts NULL. */

/* Tells follower of all but on_current. */
bool change_log_replay(ChangeLog *log, const StoreFollower *follower, GError **error);

/* Gives each write its result, in one transaction. If that fails, they all do. */
bool change_log_commit(ChangeLog *log, Writes writes, GError **error);

/* Takes one short step towards revision. *is_done is set when no more are needed. */
bool change_log_compact(ChangeLog *log, int64_t revision, bool *is_done, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChangeLog, change_log_close)
