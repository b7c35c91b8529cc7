/* berth image */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/defaults/image.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/host/data_folder.h"
#include "fleet/fleet.h"
#include "fleet/node_folder.h"
#include "fleet/pause_image.h"
#include "net/process.h"

static const Setting own_settings[] = {
    {"name", "NAME", "What to call an image to which its archive gives only a tag (default: as the file)."},
    {0},
};

typedef struct {
    const char *data_folder, *path, *stand_in; /* The last is for an image with no name. */
    SPAN(const char *) names;
    Arena *arena;
} Loading;

static bool is_plain_file(int fd)
{
    char magic[2];
    return pread(fd, magic, sizeof magic, 0) == sizeof magic && memcmp(magic, "\x1f\x8b", sizeof magic) != 0;
}

/* Each node reads it from the start, so what is compressed or comes from a pipe is first put into a nameless file. */
static int open_archive(const Loading *loading, GError **error)
{
    int fd = open(g_str_equal(loading->path, "-") ? "/dev/stdin" : loading->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        error_set(error, BERTH_ERROR_IO, "%s", g_strerror(errno));
    if (fd < 0 || is_plain_file(fd))
        return fd;
    char *path = arena_printf(loading->arena, "%s/archive-XXXXXX", loading->data_folder);
    int copy = mkostemp(path, O_CLOEXEC);
    if (copy < 0 || unlink(path) != 0)
        error_set(error, BERTH_ERROR_IO, "cannot make %s: %s", path, g_strerror(errno));
    Launch unpack = {(const char *const[]){"gzip", "--decompress", "--stdout", "--force", NULL}, .input = fd,
                     .output = copy};
    g_autofree char *output = *error ? NULL : process_run(unpack, error);
    close(fd);
    if (!output && copy >= 0)
        close(copy);
    return output ? copy : -1;
}

/* The runtime looks an image up by its full name, but keeps the one in an OCI archive as it is. For a bare tag it makes
 * up a name. */
static const char *wanted_name(const Loading *loading, const char *imported)
{
    const char *tag = strrchr(imported, ':');
    bool is_made_up = g_regex_match_simple("^import-\\d{4}-\\d\\d-\\d\\d:", imported, 0, 0);
    return is_made_up
               ? arena_printf(loading->arena, "%s%s", loading->stand_in, strchr(loading->stand_in, ':') ? "" : tag)
               : imported;
}

static bool name_image(Loading *loading, const char *folder, const char *imported, GError **error)
{
    const char *wanted = wanted_name(loading, imported), *full = image_full_name(loading->arena, wanted);
    if (!full)
        return error_set(error, BERTH_ERROR_INPUT, "\"%s\" cannot be the name of an image; give --name", wanted);
    span_append(loading->arena, loading->names, arena_strdup(loading->arena, wanted));
    if (g_str_equal(full, imported))
        return true;
    g_autofree char *output =
        node_images(folder, (const char *const[]){"tag", "--force", "--", imported, full, NULL}, 0, error);
    return output;
}

static bool load_into(Loading *loading, const char *folder, int archive, GError **error)
{
    g_autofree char *output = node_import(folder, archive, error);
    if (!output)
        return false;
    loading->names.n = 0;
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", 3);
        if (g_str_has_prefix(*line, "unpacking ") && !name_image(loading, folder, words[1], error))
            return false;
    }
    return loading->names.n > 0 || *output ||
           error_set(error, BERTH_ERROR_INPUT, "it names no image; save the image by its name and tag");
}

static bool load(Loading *loading, size_t n_nodes, GError **error)
{
    int archive = open_archive(loading, error);
    if (archive < 0)
        return false;
    size_t number = 1;
    while (number <= n_nodes &&
           load_into(loading, node_folder(loading->arena, loading->data_folder, number), archive, error))
        number++;
    close(archive);
    if (number <= n_nodes)
        g_prefix_error(error, "%s: ", node_name(loading->arena, number));
    return number > n_nodes;
}

static const char *stem_of(Arena *arena, const char *path)
{
    g_autofree char *file = g_path_get_basename(path);
    return arena_strndup(arena, file, strcspn(file, "."));
}

static Status run_load(const Options *options, Console *console)
{
    g_auto(Arena) arena = {0};
    const char *folder = data_folder_path(options->settings, &arena);
    size_t n_nodes = fleet_recall(folder);
    if (n_nodes == 0 || !fleet_is_running(folder))
        return console_fail(console, "no cluster with real nodes is running in %s; start one with 'berth up --nodes 1'",
                            folder);
    for (size_t i = 1; i < options->arguments.n; i++) {
        const char *path = options->arguments.items[i];
        Loading loading = {folder, path, settings_text(options->settings, "name", stem_of(&arena, path)),
                           .arena = &arena};
        g_autoptr(GError) error = NULL;
        if (!load(&loading, n_nodes, &error))
            return console_fail(console, "cannot load %s: %s", path, error->message);
        SPAN_EACH (name, loading.names)
            page_line(&console->out, 0, TONE_PLAIN, "Loaded %s into %zu node%s.", *name, n_nodes,
                      n_nodes == 1 ? "" : "s");
    }
    return STATUS_OK;
}

static Status run_pause(const char *path, Console *console)
{
    g_autoptr(GString) archive = pause_image_archive();
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents_full(path, archive->str, (gssize)archive->len, G_FILE_SET_CONTENTS_NONE, 0666, &error))
        return console_fail(console, "%s", error->message);
    page_line(&console->out, 0, TONE_PLAIN, "Wrote " PAUSE_IMAGE " to %s.", path);
    return STATUS_OK;
}

static Status run(const Options *options, Console *console)
{
    Texts words = options->arguments;
    if (words.n >= 2 && g_str_equal(words.items[0], "load"))
        return run_load(options, console);
    if (words.n == 2 && g_str_equal(words.items[0], "pause"))
        return run_pause(words.items[1], console);
    return console_fail(console, "say 'berth image load ARCHIVE...' or 'berth image pause ARCHIVE'");
}

static const Example examples[] = {
    {"Give what docker save has written to the nodes of ./lab", "berth image load --data-dir lab web.tar"},
    {"Write berth's sandbox image, for a containerd of your own", "berth image pause pause.tar"},
    {0},
};

const Command image_command = {
    .name = "image",
    .usage = "load|pause ARCHIVE... [flags]",
    .summary = "Give images to the real nodes of up, with no registry",
    .description =
        "'load' gives the images of OCI or Docker archives to every node of a running 'berth up --nodes'. An "
        "archive may be compressed with gzip, and - is standard input. A pod that uses such an image needs a "
        "tag other than latest, or the pull policy IfNotPresent.\n"
        "'pause' writes an archive of the image that holds each pod's namespaces.",
    .examples = examples,
    .settings = (const Setting *const[]){data_folder_settings, own_settings, NULL},
    .most_arguments = 1000,
    .run = run,
};
