/* Dumps of SQLite. Each is one transaction. */
#include "store/dump.h"

#include <inttypes.h>

static Bytes copy_column(Arena *arena, sqlite3_stmt *row, int column)
{
    const char *data = sqlite3_column_blob(row, column);
    size_t size = sqlite3_column_bytes(row, column);
    return (Bytes){size ? arena_strndup(arena, data, size) : "", size};
}

static bool read_keys(Dump *dump, Database *database, GError **error)
{
    g_autoptr(sqlite3_stmt) rows =
        database_prepare(database,
                         "SELECT key, value FROM changes WHERE value IS NOT NULL"
                         " AND revision IN (SELECT max(revision) FROM changes GROUP BY key) ORDER BY key",
                         error);
    if (!rows)
        return false;
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW) {
        StoreChange key = {copy_column(&dump->arena, rows, 0).data, copy_column(&dump->arena, rows, 1)};
        span_append(&dump->arena, dump->keys, key);
    }
    return status == SQLITE_DONE || database_fail(database, error);
}

bool dump_from_sqlite(Dump *dump, const char *folder, GError **error)
{
    g_autoptr(Database) database = database_open_to_read(folder, error);
    return database && database_run(database, "BEGIN", error) &&
           database_read_revision(database, &dump->revision, error) && read_keys(dump, database, error);
}

static bool insert_keys(const Dump *dump, Database *database, int64_t first_revision, GError **error)
{
    g_autoptr(sqlite3_stmt) row = database_prepare(database, "INSERT INTO changes VALUES (?, 0, ?, ?)", error);
    if (!row)
        return false;
    SPAN_EACH (key, dump->keys) {
        if (sqlite3_bind_int64(row, 1, first_revision + (key - dump->keys.items)) != SQLITE_OK ||
            sqlite3_bind_text(row, 2, key->key, -1, SQLITE_STATIC) != SQLITE_OK ||
            sqlite3_bind_blob64(row, 3, key->value.data, key->value.size, SQLITE_STATIC) != SQLITE_OK ||
            sqlite3_step(row) != SQLITE_DONE || sqlite3_reset(row) != SQLITE_OK)
            return database_fail(database, error);
    }
    return true;
}

bool dump_into_sqlite(const Dump *dump, Database *database, GError **error)
{
    int64_t replaced;
    if (!database_read_revision(database, &replaced, error))
        return false;
    int64_t first = dump_next_revision(dump, replaced);
    g_autofree char *clearing = g_strdup_printf("DELETE FROM changes; UPDATE compaction SET revision = %" PRId64,
                                                first + (int64_t)dump->keys.n);
    bool is_sound = database_begin(database, error) && database_run(database, clearing, error) &&
                    insert_keys(dump, database, first, error);
    return database_end(database, is_sound, error);
}
