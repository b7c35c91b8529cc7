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

/* Keeps other processes out until the descriptor is closed. -1 on failure. database_open does this itself. */
int folder_lock(const char *folder, GError **error);

Database *database_open(const char *folder, GError **error);
Database *database_open_to_read(const char *folder, GError **error); /* Beside that process. */
void database_close(Database *database);                             /* Accepts NULL. */

/* For one who holds the folder's lock. The second renames the file to state.db.damaged, with its log. */
bool database_is_damaged(const char *folder);
bool database_set_aside(const char *folder, GError **error);

sqlite3_stmt *database_prepare(Database *database, const char *sql, GError **error);
bool database_run(Database *database, const char *sql, GError **error);
bool database_read_number(Database *database, const char *sql, int64_t *number, GError **error);

/* The last that the store has given, or 0. */
bool database_read_revision(Database *database, int64_t *revision, GError **error);

/* Each begin has an end, which commits if is_sound and else rolls back. It returns whether it committed. */
bool database_begin(Database *database, GError **error);
bool database_end(Database *database, bool is_sound, GError **error);

/* Sets *error to the last failure, and returns false. */
bool database_fail(const Database *database, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)
