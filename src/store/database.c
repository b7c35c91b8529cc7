#include "store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"

#define FILE_NAME "state.db"
#define APPLICATION_ID 0x62727468 /* "brth" */

/* Each takes the file from the format of its index to the next. A released one never changes: add another. */
static const char *const migrations[] = {
    "CREATE TABLE changes (revision INTEGER PRIMARY KEY, previous INTEGER NOT NULL, key TEXT NOT NULL, value BLOB);"
    "CREATE TABLE compaction (revision INTEGER NOT NULL);"
    "INSERT INTO compaction VALUES (0);"
    "PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID),
};
enum { FORMAT = G_N_ELEMENTS(migrations) };

/* An operator's sqlite3 shell may hold a lock for a moment. */
enum { BUSY_MILLISECONDS = 5000 };

bool database_fail(const Database *database, GError **error)
{
    int code = sqlite3_errcode(database->handle), cause = sqlite3_system_errno(database->handle);
    bool has_cause = cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN);
    return error_set(error, BERTH_ERROR_IO, "%s: %s%s%s", database->path, sqlite3_errmsg(database->handle),
                     has_cause ? ": " : "", has_cause ? g_strerror(cause) : "");
}

sqlite3_stmt *database_prepare(Database *database, const char *sql, GError **error)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL) != SQLITE_OK)
        database_fail(database, error);
    return statement;
}

bool database_run(Database *database, const char *sql, GError **error)
{
    return sqlite3_exec(database->handle, sql, NULL, NULL, NULL) == SQLITE_OK || database_fail(database, error);
}

bool database_read_number(Database *database, const char *sql, int64_t *number, GError **error)
{
    g_autoptr(sqlite3_stmt) row = database_prepare(database, sql, error);
    if (!row)
        return false;
    int status = sqlite3_step(row);
    if (status == SQLITE_DONE)
        return error_set(error, BERTH_ERROR_IO, "%s is damaged: \"%s\" finds nothing", database->path, sql);
    if (status != SQLITE_ROW)
        return database_fail(database, error);
    *number = sqlite3_column_int64(row, 0);
    return true;
}

bool database_read_revision(Database *database, int64_t *revision, GError **error)
{
    return database_read_number(
        database, "SELECT max(revision, (SELECT coalesce(max(revision), 0) FROM changes)) FROM compaction", revision,
        error);
}

bool database_begin(Database *database, GError **error)
{
    return database_run(database, "BEGIN IMMEDIATE", error);
}

bool database_end(Database *database, bool is_sound, GError **error)
{
    if (is_sound && database_run(database, "COMMIT", error))
        return true;
    if (!sqlite3_get_autocommit(database->handle)) /* After some failures SQLite has rolled back by itself. */
        database_run(database, "ROLLBACK", NULL);
    return false;
}

/* The lock is on the folder itself, so it needs no file, and ends with the process. */
int folder_lock(const char *folder, GError **error)
{
    int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0)
        return lock;
    if (errno == EWOULDBLOCK)
        error_set(error, BERTH_ERROR_IO, "another berth is using the data folder %s", folder);
    else
        error_set(error, BERTH_ERROR_IO, "cannot use the data folder %s: %s", folder, g_strerror(errno));
    if (lock >= 0)
        close(lock);
    return -1;
}

/* The format is 0 for a new file. A file that can be read, but is not ours to use, gives BERTH_ERROR_INPUT. */
static bool read_format(Database *database, int64_t *format, GError **error)
{
    int64_t application = 0, tables = 0;
    if (!database_read_number(database, "PRAGMA application_id", &application, error) ||
        !database_read_number(database, "PRAGMA user_version", format, error))
        return false;
    if (application == APPLICATION_ID && *format > FORMAT)
        return error_set(error, BERTH_ERROR_INPUT,
                         "%s is in format %" PRId64
                         ", from a newer berth; this one reads up to format %d, and has left it as it was",
                         database->path, *format, FORMAT);
    if (application == APPLICATION_ID && *format > 0)
        return true;
    if (!database_read_number(database, "SELECT count(*) FROM sqlite_schema", &tables, error))
        return false;
    return (!application && !*format && !tables) ||
           error_set(error, BERTH_ERROR_INPUT, "%s is a database of another program", database->path);
}

/* Opening a file in WAL mode makes files beside it, so the first look is at the file alone. That cannot see what is
 * still in the log, so the format is checked again once it is open. */
static bool check_untouched(const Database *database, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(database->path, NULL, false);
    g_autofree char *uri = g_strdup_printf("file:%s?immutable=1", escaped);
    Database glance = {.path = database->path};
    g_autoptr(GError) problem = NULL;
    if (sqlite3_open_v2(uri, &glance.handle, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL) == SQLITE_OK)
        read_format(&glance, &(int64_t){0}, &problem);
    sqlite3_close(glance.handle);
    if (!g_error_matches(problem, BERTH_ERROR, BERTH_ERROR_INPUT))
        return true;
    g_propagate_error(error, g_steal_pointer(&problem));
    return false;
}

/* SQLite gives the log the mode of the file. */
static bool create_private(const char *path, GError **error)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_set(error, BERTH_ERROR_IO, "cannot open %s: %s", path, g_strerror(errno));
    close(fd);
    return true;
}

static bool migrate(Database *database, int64_t format, GError **error)
{
    g_autofree char *stamp = g_strdup_printf("PRAGMA user_version = %d", FORMAT);
    bool is_sound = database_begin(database, error);
    for (; is_sound && format < FORMAT; format++)
        is_sound = database_run(database, migrations[format], error);
    return database_end(database, is_sound && database_run(database, stamp, error), error);
}

static bool connect_to_file(Database *database, int64_t *format, GError **error)
{
    if (sqlite3_open_v2(database->path, &database->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
        return database_fail(database, error);
    sqlite3_busy_timeout(database->handle, BUSY_MILLISECONDS);
    if (read_format(database, format, error))
        return true;
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return false;
}

static bool prepare_for_writing(Database *database, int64_t format, GError **error)
{
    /* The follower holds all that is read, so SQLite's own cache can be small. */
    return database_run(database,
                        "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                        "PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = -1024; PRAGMA temp_store = MEMORY",
                        error) &&
           (format == FORMAT || migrate(database, format, error));
}

static Database *database_new(const char *folder)
{
    Database *database = g_new0(Database, 1);
    g_autofree char *whole = g_canonicalize_filename(folder, NULL); /* SQLite reads "file:..." as a URI. */
    database->path = g_build_filename(g_str_has_prefix(folder, "file:") ? whole : folder, FILE_NAME, NULL);
    database->lock = -1;
    return database;
}

Database *database_open(const char *folder, GError **error)
{
    Database *database = database_new(folder);
    int64_t format = 0;
    database->lock = folder_lock(folder, error);
    bool is_open = database->lock >= 0 && check_untouched(database, error) && create_private(database->path, error) &&
                   connect_to_file(database, &format, error) && prepare_for_writing(database, format, error);
    if (!is_open)
        g_clear_pointer(&database, database_close);
    return database;
}

Database *database_open_to_read(const char *folder, GError **error)
{
    Database *database = database_new(folder);
    int64_t format = 0;
    bool is_sound = !g_file_test(database->path, G_FILE_TEST_EXISTS) ||
                    (check_untouched(database, error) && connect_to_file(database, &format, error));
    if (is_sound && format == 0)
        error_set(error, BERTH_ERROR_INPUT, "%s holds no cluster; name its folder with --data-dir", folder);
    if (!is_sound || format == 0)
        g_clear_pointer(&database, database_close);
    return database;
}

bool database_is_damaged(const char *folder)
{
    Database *database = database_new(folder);
    int64_t is_sound = true;
    if (sqlite3_open_v2(database->path, &database->handle, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK)
        database_read_number(database, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)", &is_sound, NULL);
    int code = sqlite3_errcode(database->handle);
    database_close(database);
    return !is_sound || code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
}

/* The file itself goes last, so that no new one meets the old log. */
bool database_set_aside(const char *folder, GError **error)
{
    static const char *const endings[] = {"-shm", "-wal", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *path = g_strconcat(folder, "/" FILE_NAME, endings[i], NULL);
        g_autofree char *aside = g_strconcat(folder, "/" FILE_NAME ".damaged", endings[i], NULL);
        if (rename(path, aside) != 0 && errno != ENOENT)
            return error_set(error, BERTH_ERROR_IO, "cannot rename %s: %s", path, g_strerror(errno));
    }
    return true;
}

void database_close(Database *database)
{
    if (!database)
        return;
    sqlite3_close(database->handle);
    if (database->lock >= 0)
        close(database->lock);
    g_free(database->path);
    g_free(database);
}
