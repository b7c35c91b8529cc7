/* berth backup */
#include "store/backup.h"

#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/flags/etcd.h"
#include "cli/host/cluster_keys.h"
#include "cli/host/data_folder.h"
#include "cli/saving.h"
#include "report/text.h"
#include "server/server.h"

static bool holds_something_else(const char *path)
{
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    char start[sizeof BACKUP_MAGIC] = "";
    size_t size = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    return size > 0 && !g_str_equal(start, BACKUP_MAGIC);
}

static bool check_destination(const char *path, GError **error)
{
    if (g_str_equal(path, "-"))
        return !isatty(STDOUT_FILENO) ||
               error_set(error, BERTH_ERROR_USAGE, "a backup holds secrets, and is not written to a terminal");
    return saving_check(path, error) &&
           (!holds_something_else(path) ||
            error_set(error, BERTH_ERROR_USAGE, "%s is there already, and is no earlier backup", path));
}

static bool read_folder(Dump *dump, const char *folder, bool with_keys, GError **error)
{
    if (!data_folder_check_usable(folder, error) || !dump_from_sqlite(dump, folder, error))
        return false;
    KeyPair authority = {0};
    if (with_keys && !cluster_keys_read(folder, &dump->arena, &authority, error))
        return false;
    dump->secrets = authority.certificate ? cluster_keys_pack(&authority, &dump->arena) : (Bytes){0};
    return true;
}

static bool take_dump(Dump *dump, Settings settings, Arena *arena, GError **error)
{
    bool with_keys = !settings_switch(settings, "without-keys", false);
    g_autoptr(Loop) loop = loop_new();
    EtcdOptions etcd;
    if (!etcd_settings_read(settings, arena, &etcd, error) ||
        !(etcd.members.n > 0 ? dump_from_etcd(dump, loop, &etcd, error)
                             : read_folder(dump, data_folder_path(settings, arena), with_keys, error)))
        return false;
    if (!with_keys)
        dump->secrets = (Bytes){0};
    size_t n_kept = 0;
    SPAN_EACH (key, dump->keys) {
        if (!g_str_has_prefix(key->key, SERVER_PRESENCE_KEYS))
            dump->keys.items[n_kept++] = *key;
    }
    dump->keys.n = n_kept;
    return true;
}

static Status run(const Options *options, Console *console)
{
    if (options->arguments.n == 0)
        return console_fail(console, "name the file to write, or - for standard output: berth backup FILE");
    const char *path = options->arguments.items[0];
    g_auto(Arena) arena = {0};
    g_auto(Dump) dump = {0};
    g_autoptr(GError) error = NULL;
    if (!check_destination(path, &error) || !take_dump(&dump, options->settings, &arena, &error))
        return console_fail(console, "%s", error->message);
    if (g_str_equal(path, "-")) {
        backup_write(console->out.text, &dump);
        return STATUS_OK;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    backup_write(text, &dump);
    if (!saving_write(path, text, &error))
        return console_fail(console, "%s", error->message);
    page_line(&console->err, 0, TONE_PLAIN, "Saved %s%s to %s. Nothing in it is encrypted.",
              text_count(&arena, dump.keys.n, "object"), dump.secrets.size ? " and the authority's key" : "", path);
    return STATUS_OK;
}

static const Setting own_settings[] = {
    {"without-keys", NULL, "Leave out the certificate authority. A restore then has another.", SETTING_SWITCH},
    {0},
};

static const Example examples[] = {
    {"Save the cluster in ./lab", "berth backup --data-dir lab lab.backup"},
    {"Save one in etcd, compressed", "berth backup --etcd-servers http://127.0.0.1:2379 - | gzip >cluster.backup.gz"},
    {0},
};

const Command backup_command = {
    .name = "backup",
    .usage = "FILE [--data-dir DIR | --etcd-servers URLS] [flags]",
    .summary = "Save all of a cluster that up or server keeps",
    .description = "Copies every object as it stands at one moment, whether or not the cluster is running, with its "
                   "Secrets and the key of its certificate authority. FILE is written whole or not at all; - is "
                   "standard output.\n"
                   "Exit status: 0 when it is saved; 2 otherwise.",
    .examples = examples,
    .settings = (const Setting *const[]){data_folder_settings, own_settings, etcd_settings, NULL},
    .most_arguments = 1,
    .run = run,
};
