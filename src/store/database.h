/* Opens a data folder's SQLite file: for one process at a time, in a known format, and with each commit synced. */
#pragma once
#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    sqlite3 *handle;
    char *path;
    int lock;
} Database;

Database *database_open(const char *folder, GError **error);
void database_close(Database *database); /* Accepts NULL. */

sqlite3_stmt *database_prepare(Database *database, const char *sql, GError **error);
bool database_run(Database *database, const char *sql, GError **error);
bool database_read_number(Database *database, const char *sql, int64_t *number, GError **error);

/* Each begin has an end, which commits if is_sound and else rolls back. It returns whether it committed. */
bool database_begin(Database *database, GError **error);
bool database_end(Database *database, bool is_sound, GError **error);

/* Sets *error to the last failure, and returns false. */
bool database_fail(const Database *database, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)
