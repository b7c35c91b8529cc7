/* The SQLite file of a store: a table of changes, of which compaction leaves each key's last. These calls block.
 * One thread at a time may use a Ledger. docs/cluster.md describes the format. */
#pragma once
#include "base/span.h"
#include "store/store.h"

typedef struct Ledger Ledger;

typedef struct {
    StoreChange change; /* The ledger gives it its revision. */
    int64_t expected;
    StoreResult result;
    StoreWritten *on_written;
    void *context;
} Write;
typedef SPAN(Write) Writes;

Ledger *ledger_open(const char *folder, GError **error);
void ledger_close(Ledger *ledger); /* Accepts NULL. */

/* Tells follower of all but on_current. */
bool ledger_replay(Ledger *ledger, const StoreFollower *follower, GError **error);

/* Gives each write its result, in one transaction. If that fails, they all do. */
bool ledger_commit(Ledger *ledger, Writes writes, GError **error);

/* Takes one short step towards revision. *is_done is set when no more are needed. */
bool ledger_compact(Ledger *ledger, int64_t revision, bool *is_done, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_close)
