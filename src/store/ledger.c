#include "store/ledger.h"

#include <inttypes.h>

#include "base/error.h"
#include "store/database.h"

/* Bounds the time that a write waits behind compaction. */
enum { COMPACTED_AT_ONCE = 500 };

struct Ledger {
    Database *database;
    sqlite3_stmt *insert;
    GHashTable *latest; /* Each key, to the revision of its last change. It spares the table an index. */
    int64_t revision, compacted;
};

G_STATIC_ASSERT(sizeof(void *) == sizeof(int64_t));

static int64_t latest_of(const Ledger *ledger, const char *key)
{
    return (intptr_t)g_hash_table_lookup(ledger->latest, key);
}

static void set_latest(Ledger *ledger, const char *key, int64_t revision)
{
    if (revision)
        g_hash_table_insert(ledger->latest, g_strdup(key), (void *)revision);
    else
        g_hash_table_remove(ledger->latest, key);
}

static void record(Ledger *ledger, const StoreChange *change)
{
    set_latest(ledger, change->key, change->value.data ? change->revision : 0);
    ledger->revision = MAX(ledger->revision, change->revision);
}

static sqlite3_stmt *select_changes(const Ledger *ledger, GError **error)
{
    return database_prepare(ledger->database, "SELECT revision, previous, key, value FROM changes ORDER BY revision",
                            error);
}

static StoreChange read_change(sqlite3_stmt *row)
{
    const char *key = (const char *)sqlite3_column_text(row, 2);
    StoreChange change = {key ? key : "", .revision = sqlite3_column_int64(row, 0)};
    if (sqlite3_column_type(row, 3) != SQLITE_NULL) {
        const char *data = sqlite3_column_blob(row, 3);
        change.value = (Bytes){data ? data : "", sqlite3_column_bytes(row, 3)};
    }
    return change;
}

/* Reads every row, so that damage is found before anything is served or written. */
static bool index_keys(Ledger *ledger, GError **error)
{
    if (!database_read_number(ledger->database, "SELECT revision FROM compaction", &ledger->compacted, error))
        return false;
    ledger->revision = ledger->compacted;
    g_autoptr(sqlite3_stmt) rows = select_changes(ledger, error);
    if (!rows)
        return false;
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW) {
        StoreChange change = read_change(rows);
        bool follows = change.revision <= ledger->compacted
                           ? change.value.data && !latest_of(ledger, change.key)
                           : change.revision == ledger->revision + 1 &&
                                 sqlite3_column_int64(rows, 1) == latest_of(ledger, change.key);
        if (!follows)
            return error_set(error, BERTH_ERROR_IO,
                             "%s is damaged: revision %" PRId64 " does not follow from those before it",
                             ledger->database->path, change.revision);
        record(ledger, &change);
    }
    return status == SQLITE_DONE || database_fail(ledger->database, error);
}

Ledger *ledger_open(const char *folder, GError **error)
{
    g_autoptr(Ledger) ledger = g_new0(Ledger, 1);
    ledger->latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ledger->database = database_open(folder, error);
    if (!ledger->database || !index_keys(ledger, error))
        return NULL;
    ledger->insert = database_prepare(ledger->database, "INSERT INTO changes VALUES (?, ?, ?, ?)", error);
    return ledger->insert ? g_steal_pointer(&ledger) : NULL;
}

void ledger_close(Ledger *ledger)
{
    if (!ledger)
        return;
    sqlite3_finalize(ledger->insert);
    database_close(ledger->database);
    g_hash_table_destroy(ledger->latest);
    g_free(ledger);
}

bool ledger_replay(Ledger *ledger, const StoreFollower *follower, GError **error)
{
    g_autoptr(sqlite3_stmt) rows = select_changes(ledger, error);
    if (!rows)
        return false;
    follower->on_reset(follower->context, ledger->compacted);
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW) {
        StoreChange change = read_change(rows);
        (change.revision <= ledger->compacted ? follower->on_key : follower->on_change)(follower->context, &change);
    }
    return status == SQLITE_DONE || database_fail(ledger->database, error);
}

static bool insert(Ledger *ledger, Write *write, GError **error)
{
    StoreChange *change = &write->change;
    if (latest_of(ledger, change->key) != write->expected || (!change->value.data && !write->expected)) {
        write->result = STORE_CONFLICT;
        return true;
    }
    change->revision = ledger->revision + 1;
    record(ledger, change);
    write->result = STORE_DONE;
    sqlite3_stmt *row = ledger->insert;
    bool is_in = sqlite3_bind_int64(row, 1, change->revision) == SQLITE_OK &&
                 sqlite3_bind_int64(row, 2, write->expected) == SQLITE_OK &&
                 sqlite3_bind_text(row, 3, change->key, -1, SQLITE_STATIC) == SQLITE_OK &&
                 sqlite3_bind_blob64(row, 4, change->value.data, change->value.size, SQLITE_STATIC) == SQLITE_OK &&
                 sqlite3_step(row) == SQLITE_DONE;
    if (!is_in)
        database_fail(ledger->database, error);
    sqlite3_reset(row);
    return is_in;
}

/* A conflict fails too, as the write that it met may be among these. */
static void take_back(Ledger *ledger, Writes writes)
{
    for (size_t i = writes.n; i-- > 0;) {
        Write *write = &writes.items[i];
        if (write->change.revision) {
            set_latest(ledger, write->change.key, write->expected);
            ledger->revision--;
        }
        write->change.revision = 0;
        write->result = STORE_FAILED;
    }
}

bool ledger_commit(Ledger *ledger, Writes writes, GError **error)
{
    bool is_sound = database_begin(ledger->database, error);
    for (size_t i = 0; is_sound && i < writes.n; i++)
        is_sound = insert(ledger, &writes.items[i], error);
    if (database_end(ledger->database, is_sound, error))
        return true;
    take_back(ledger, writes);
    return false;
}

bool ledger_compact(Ledger *ledger, int64_t revision, bool *is_done, GError **error)
{
    revision = MIN(revision, ledger->revision);
    int64_t reach = MIN(revision, ledger->compacted + COMPACTED_AT_ONCE);
    *is_done = reach == revision;
    if (reach <= ledger->compacted)
        return true;
    g_autofree char *span =
        g_strdup_printf("revision > %" PRId64 " AND revision <= %" PRId64, ledger->compacted, reach);
    g_autofree char *script =
        g_strdup_printf("DELETE FROM changes WHERE revision IN (SELECT previous FROM changes WHERE %s);"
                        "DELETE FROM changes WHERE %s AND value IS NULL;"
                        "UPDATE compaction SET revision = %" PRId64,
                        span, span, reach);
    bool is_sound = database_begin(ledger->database, error) && database_run(ledger->database, script, error);
    if (!database_end(ledger->database, is_sound, error))
        return false;
    ledger->compacted = reach;
    return true;
}
