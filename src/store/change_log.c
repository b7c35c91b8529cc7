#include "store/change_log.h"

#include <inttypes.h>

#include "base/error.h"
#include "store/database.h"

/* Bounds the time that a write waits behind compaction. */
enum { COMPACTED_AT_ONCE = 500 };

struct ChangeLog {
    Database *database;
    sqlite3_stmt *insert;
    GHashTable *latest; /* Each key, to the revision of its last change. It spares the table an index. */
    int64_t revision, compacted;
};

G_STATIC_ASSERT(sizeof(void *) == sizeof(int64_t));

static int64_t latest_of(const ChangeLog *log, const char *key)
{
    return (intptr_t)g_hash_table_lookup(log->latest, key);
}

static void set_latest(ChangeLog *log, const char *key, int64_t revision)
{
    if (revision)
        g_hash_table_insert(log->latest, g_strdup(key), (void *)revision);
    else
        g_hash_table_remove(log->latest, key);
}

static void record(ChangeLog *log, const StoreChange *change)
{
    set_latest(log, change->key, change->value.data ? change->revision : 0);
    log->revision = MAX(log->revision, change->revision);
}

static sqlite3_stmt *select_changes(const ChangeLog *log, GError **error)
{
    return database_prepare(log->database, "SELECT revision, previous, key, value FROM changes ORDER BY revision",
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
static bool index_keys(ChangeLog *log, GError **error)
{
    if (!database_read_number(log->database, "SELECT revision FROM compaction", &log->compacted, error))
        return false;
    log->revision = log->compacted;
    g_autoptr(sqlite3_stmt) rows = select_changes(log, error);
    if (!rows)
        return false;
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW) {
        StoreChange change = read_change(rows);
        bool follows =
            change.revision <= log->compacted
                ? change.value.data && !latest_of(log, change.key)
                : change.revision == log->revision + 1 && sqlite3_column_int64(rows, 1) == latest_of(log, change.key);
        if (!follows)
            return error_set(error, BERTH_ERROR_IO,
                             "%s is damaged: revision %" PRId64 " does not follow from those before it",
                             log->database->path, change.revision);
        record(log, &change);
    }
    return status == SQLITE_DONE || database_fail(log->database, error);
}

ChangeLog *change_log_open(const char *folder, GError **error)
{
    ChangeLog *log = g_new0(ChangeLog, 1);
    log->latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    log->database = database_open(folder, error);
    if (log->database && index_keys(log, error))
        log->insert = database_prepare(log->database, "INSERT INTO changes VALUES (?, ?, ?, ?)", error);
    if (log->insert)
        return log;
    change_log_close(log);
    return NULL;
}

void change_log_close(ChangeLog *log)
{
    if (!log)
        return;
    sqlite3_finalize(log->insert);
    database_close(log->database);
    g_hash_table_destroy(log->latest);
    g_free(log);
}

bool change_log_replay(ChangeLog *log, const StoreFollower *follower, GError **error)
{
    g_autoptr(sqlite3_stmt) rows = select_changes(log, error);
    if (!rows)
        return false;
    follower->on_reset(follower->context, log->compacted);
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW) {
        StoreChange change = read_change(rows);
        (change.revision <= log->compacted ? follower->on_key : follower->on_change)(follower->context, &change);
    }
    return status == SQLITE_DONE || database_fail(log->database, error);
}

static bool insert(ChangeLog *log, Write *write, GError **error)
{
    StoreChange *change = &write->change;
    if (latest_of(log, change->key) != write->expected || (!change->value.data && !write->expected)) {
        write->result = STORE_CONFLICT;
        return true;
    }
    change->revision = log->revision + 1;
    record(log, change);
    write->result = STORE_DONE;
    sqlite3_stmt *row = log->insert;
    bool is_in = sqlite3_bind_int64(row, 1, change->revision) == SQLITE_OK &&
                 sqlite3_bind_int64(row, 2, write->expected) == SQLITE_OK &&
                 sqlite3_bind_text(row, 3, change->key, -1, SQLITE_STATIC) == SQLITE_OK &&
                 sqlite3_bind_blob64(row, 4, change->value.data, change->value.size, SQLITE_STATIC) == SQLITE_OK &&
                 sqlite3_step(row) == SQLITE_DONE;
    if (!is_in)
        database_fail(log->database, error);
    sqlite3_reset(row);
    return is_in;
}

/* A conflict fails too, as the write that it met may be among these. */
static void take_back(ChangeLog *log, Writes writes)
{
    for (size_t i = writes.n; i-- > 0;) {
        Write *write = &writes.items[i];
        if (write->change.revision) {
            set_latest(log, write->change.key, write->expected);
            log->revision--;
        }
        write->change.revision = 0;
        write->result = STORE_FAILED;
    }
}

bool change_log_commit(ChangeLog *log, Writes writes, GError **error)
{
    bool is_sound = database_begin(log->database, error);
    for (size_t i = 0; is_sound && i < writes.n; i++)
        is_sound = insert(log, &writes.items[i], error);
    if (database_end(log->database, is_sound, error))
        return true;
    take_back(log, writes);
    return false;
}

bool change_log_compact(ChangeLog *log, int64_t revision, bool *is_done, GError **error)
{
    revision = MIN(revision, log->revision);
    int64_t reach = MIN(revision, log->compacted + COMPACTED_AT_ONCE);
    *is_done = reach == revision;
    if (reach <= log->compacted)
        return true;
    g_autofree char *span = g_strdup_printf("revision > %" PRId64 " AND revision <= %" PRId64, log->compacted, reach);
    g_autofree char *script =
        g_strdup_printf("DELETE FROM changes WHERE revision IN (SELECT previous FROM changes WHERE %s);"
                        "DELETE FROM changes WHERE %s AND value IS NULL;"
                        "UPDATE compaction SET revision = %" PRId64,
                        span, span, reach);
    bool is_sound = database_begin(log->database, error) && database_run(log->database, script, error);
    if (!database_end(log->database, is_sound, error))
        return false;
    log->compacted = reach;
    return true;
}
