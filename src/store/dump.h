/* All that a store holds at one revision: how to take it out, and how to put it into either kind of store. */
#pragma once
#include "store/database.h"
#include "store/etcd.h"

/* A zeroed one is empty. */
typedef struct {
    int64_t revision;
    SPAN(StoreChange) keys; /* In the order of their names. Their own revisions are not kept. */
    Bytes secrets;          /* As in etcd_agree_on_secrets, or none. SQLite has no place for them. */
    Arena arena;
} Dump;

static inline void dump_clear(Dump *dump)
{
    arena_clear(&dump->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Dump, dump_clear)

/* These disturb no server that is running. */
bool dump_from_sqlite(Dump *dump, const char *folder, GError **error);
bool dump_from_etcd(Dump *dump, Loop *loop, const EtcdOptions *options, GError **error);

/* These replace all that is there. The restored store has no history, and its revisions lie above all that were given
 * before, so no watch can resume in it. Unless may_replace, a prefix that is in use gives BERTH_ERROR_USAGE. */
bool dump_into_sqlite(const Dump *dump, Database *database, GError **error);
bool dump_into_etcd(const Dump *dump, Loop *loop, const EtcdOptions *options, bool may_replace, GError **error);

/* For those two: where revisions go on. replaced is the last revision of what gives way to the dump, or 0.
 * The store that was dumped may have gone on, and the dump may have been restored before, at revisions that nobody
 * here knows. No store makes a change every microsecond, so the clock is ahead of them all. */
static inline int64_t dump_next_revision(const Dump *dump, int64_t replaced)
{
    const int64_t leap = 1000000000; /* In case the clock is wrong. */
    return MAX(MAX(dump->revision, replaced) + leap, g_get_real_time());
}
