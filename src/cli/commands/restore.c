/* berth restore */
#include <unistd.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/flags/etcd.h"
#include "cli/host/cluster_keys.h"
#include "cli/host/data_folder.h"
#include "report/text.h"
#include "store/backup.h"
#include "store/database.h"

/* All of it is checked before anything is changed. authority stays zeroed if it has none. */
static bool read_backup(const char *path, Dump *dump, KeyPair *authority, GError **error)
{
    bool is_piped = g_str_equal(path, "-");
    char *text;
    size_t size;
    if (!g_file_get_contents(is_piped ? "/dev/stdin" : path, &text, &size, error))
        return false;
    arena_defer(&dump->arena, g_free, text);
    if (backup_read(dump, (Bytes){text, size}, error) &&
        (dump->secrets.size == 0 || cluster_keys_unpack(dump->secrets, &dump->arena, authority, error)))
        return true;
    g_prefix_error(error, "cannot restore %s: ", is_piped ? "standard input" : path);
    return false;
}

static bool check_unused(Database *database, const char *folder, const KeyPair *authority, GError **error)
{
    g_auto(Arena) arena = {0};
    const char *present = NULL;
    int64_t revision;
    if (!database_read_revision(database, &revision, error) || !folder_read(folder, "ca.crt", &arena, &present, error))
        return false;
    if (revision > 0)
        return error_set(error, BERTH_ERROR_USAGE, "%s holds a cluster already", folder);
    return !present || !authority->certificate || g_str_equal(present, authority->certificate) ||
           error_set(error, BERTH_ERROR_USAGE, "%s holds another certificate authority", folder);
}

/* SQLite cannot even empty a damaged file. It is kept, since it may hold writes that the backup lacks. */
static bool clear_damage(const char *folder, bool is_forced, GError **error)
{
    int lock = folder_lock(folder, error);
    if (lock < 0)
        return false;
    bool is_clear = !database_is_damaged(folder) ||
                    (is_forced ? folder_mark(folder, FOLDER_RESTORING, true, error) && database_set_aside(folder, error)
                               : error_set(error, BERTH_ERROR_USAGE, "%s holds a damaged cluster", folder));
    close(lock);
    return is_clear;
}

/* The objects and the keys are separate files, so a third says that they may not belong together yet. */
static bool restore_folder(const Dump *dump, const KeyPair *authority, const char *folder, bool is_forced,
                           GError **error)
{
    is_forced |= folder_has(folder, FOLDER_RESTORING);
    if (!folder_make(folder, error) || !clear_damage(folder, is_forced, error))
        return false;
    g_autoptr(Database) database = database_open(folder, error);
    if (!database || !(is_forced || check_unused(database, folder, authority, error)))
        return false;
    return folder_mark(folder, FOLDER_RESTORING, true, error) && dump_into_sqlite(dump, database, error) &&
           (!authority->certificate || cluster_keys_write(folder, authority, error)) &&
           folder_mark(folder, FOLDER_ON_ETCD, false, error) && folder_mark(folder, FOLDER_RESTORING, false, error);
}

static Status run(const Options *options, Console *console)
{
    if (options->arguments.n == 0)
        return console_fail(console, "name the backup, or - for standard input: berth restore FILE");
    g_auto(Arena) arena = {0};
    g_auto(Dump) dump = {0};
    g_autoptr(Loop) loop = loop_new();
    g_autoptr(GError) error = NULL;
    EtcdOptions etcd;
    KeyPair authority = {0};
    if (!etcd_settings_read(options->settings, &arena, &etcd, &error) ||
        !read_backup(options->arguments.items[0], &dump, &authority, &error))
        return console_fail(console, "%s", error->message);
    bool is_forced = settings_switch(options->settings, "force", false);
    const char *folder = etcd.members.n > 0 ? NULL : data_folder_path(options->settings, &arena);
    if (!(folder ? restore_folder(&dump, &authority, folder, is_forced, &error)
                 : dump_into_etcd(&dump, loop, &etcd, is_forced, &error)))
        return console_fail(console, "%s%s", error->message,
                            g_error_matches(error, BERTH_ERROR, BERTH_ERROR_USAGE) ? "; --force replaces it" : "");
    page_line(&console->out, 0, TONE_PLAIN, "Restored %s%s into %s.", text_count(&arena, dump.keys.n, "object"),
              authority.certificate ? " and the authority's key" : "", folder ?: "etcd");
    return STATUS_OK;
}

static const Setting own_settings[] = {
    {"force", NULL, "Replace the cluster that is there, which is then lost.", SETTING_SWITCH},
    {0},
};

static const Example examples[] = {
    {"Bring a cluster back in a new folder", "berth restore --data-dir lab2 lab.backup"},
    {"Move it to etcd", "berth restore --etcd-servers http://127.0.0.1:2379 lab.backup"},
    {0},
};

const Command restore_command = {
    .name = "restore",
    .usage = "FILE [--data-dir DIR | --etcd-servers URLS] [flags]",
    .summary = "Put a backup into a data folder or into etcd",
    .description = "Checks FILE, or standard input for -, and then stores its objects and its certificate authority. "
                   "Every object gets a new resourceVersion, and clients that watched the cluster list it again. If "
                   "it is interrupted, no server starts there until it has been run again.\n"
                   "Exit status: 0 when it is restored; 2 otherwise.",
    .examples = examples,
    .settings = (const Setting *const[]){data_folder_settings, own_settings, etcd_settings, NULL},
    .most_arguments = 1,
    .run = run,
};
