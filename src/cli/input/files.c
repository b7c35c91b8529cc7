#include "cli/input/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "doc/read_ahead.h"

#define STDIN_NAME "<stdin>"

enum { SIZE_WORTH_A_THREAD = 256 << 10 };

typedef struct {
    const FileOptions *options;
    ObjectSink *sink;
    void *context;
    Faults *faults;
    size_t n_files, n_subfolders_left_out, n_objects;
    bool stdin_read, failed, stopped;
} Walk;

typedef struct {
    const FileOptions *options;
    const char *name;
    int descriptor;
    uint64_t bytes_read, size;
} OpenFile;

G_GNUC_PRINTF(3, 4)
static void fail(Walk *walk, const char *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    walk->faults->file = path;
    fault_error_at_line(walk->faults, 0, "%s", message);
    walk->faults->file = NULL;
    walk->failed = true;
}

static ssize_t read_bytes(void *context, char *buffer, size_t size, GError **error)
{
    OpenFile *file = context;
    ssize_t count = TEMP_FAILURE_RETRY(read(file->descriptor, buffer, size));
    if (count < 0) {
        error_set(error, BERTH_ERROR_IO, "cannot read it: %s", g_strerror(errno));
        return -1;
    }
    file->bytes_read += count;
    if (file->options->progress)
        file->options->progress(file->options->progress_context, file->name, file->bytes_read, file->size);
    return count;
}

static bool restart(void *context, GError **error)
{
    OpenFile *file = context;
    /* Standard input need not have stood at the start of its file. */
    if (lseek(file->descriptor, -(off_t)file->bytes_read, SEEK_CUR) < 0)
        return error_set(error, BERTH_ERROR_IO, "cannot read it again: %s", g_strerror(errno));
    file->bytes_read = 0;
    return true;
}

static bool pass_on(void *context, Value *object, Arena *arena)
{
    Walk *walk = context;
    if (value_text_is(value_get(object, "kind"), "Kustomization") &&
        g_str_has_prefix(value_text_at(object, "apiVersion"), "kustomize.config.k8s.io/")) {
        fault_error_at_line(walk->faults, object->line,
                            "this is a kustomization; build it first: kubectl kustomize DIR | berth ... -f -");
        walk->failed = true;
        return true;
    }
    walk->n_objects++;
    walk->stopped = !walk->sink(walk->context, object, arena);
    return !walk->stopped;
}

static void read_descriptor(Walk *walk, const char *name, int descriptor)
{
    OpenFile file = {.options = walk->options, .name = name, .descriptor = descriptor};
    struct stat status;
    bool is_regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    file.size = is_regular ? status.st_size : 0;
    bool may_be_long = is_regular ? file.size >= SIZE_WORTH_A_THREAD : !isatty(descriptor);
    ByteSource source = {read_bytes, &file, is_regular ? restart : NULL};
    ReadAheadOptions ahead = {pass_on, walk, walk->options->likeness, may_be_long, walk->options->shortcut};
    walk->faults->file = name;
    if (!(ahead.likeness ? read_ahead(source, &ahead, walk->faults) : reader_read(source, pass_on, walk, walk->faults)))
        walk->failed = true;
    walk->faults->file = NULL;
}

static void read_stdin(Walk *walk)
{
    if (walk->stdin_read)
        fail(walk, STDIN_NAME, "standard input can be read only once, but -f - is given twice");
    else
        read_descriptor(walk, STDIN_NAME, STDIN_FILENO);
    walk->stdin_read = true;
}

static void read_file(Walk *walk, const char *path)
{
    walk->n_files++;
    g_autofree char *name = g_path_get_basename(path);
    if (g_strv_contains((const char *[]){"kustomization.yaml", "kustomization.yml", "Kustomization", NULL}, name)) {
        g_autofree char *folder = g_path_get_dirname(path);
        fail(walk, path, "this is a kustomization; build it first: kubectl kustomize %s | berth ... -f -", folder);
        return;
    }
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        fail(walk, path, "cannot open it: %s", g_strerror(errno));
        return;
    }
    read_descriptor(walk, path, descriptor);
    close(descriptor);
}

bool files_has_manifest_extension(const char *name)
{
    return g_str_has_suffix(name, ".yaml") || g_str_has_suffix(name, ".yml") || g_str_has_suffix(name, ".json");
}

static int is_not_dots(const struct dirent *entry)
{
    return !g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, "..");
}

static int compare_bytewise(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void read_folder(Walk *walk, const char *path);

/* Like kubectl, this follows a link to a file but not one to a folder, so no walk can loop. */
static void read_entry(Walk *walk, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        if (files_has_manifest_extension(name))
            read_file(walk, path);
    } else if (!walk->options->recursive) {
        walk->n_subfolders_left_out++;
    } else if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK)) {
        read_folder(walk, path);
    }
}

static void read_folder(Walk *walk, const char *path)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_not_dots, compare_bytewise);
    if (count < 0) {
        walk->n_files++;
        fail(walk, path, "cannot list it: %s", g_strerror(errno));
        return;
    }
    for (int i = 0; i < count; i++) {
        if (!walk->stopped)
            read_entry(walk, path, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

static bool holds(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static void read_named_folder(Walk *walk, const char *path)
{
    if (holds(path, "Chart.yaml") && holds(path, "templates")) {
        fail(walk, path, "this is a Helm chart; render it first: helm template %s | berth ... -f -", path);
        return;
    }
    walk->n_files = walk->n_subfolders_left_out = 0;
    read_folder(walk, path);
    if (walk->n_files == 0)
        fail(walk, path, "this folder has no .yaml, .yml or .json file%s",
             walk->n_subfolders_left_out ? "; add -R to read its subfolders" : "");
}

static void read_path(Walk *walk, const char *path)
{
    if (g_str_equal(path, "-"))
        read_stdin(walk);
    else if (g_str_has_prefix(path, "http://") || g_str_has_prefix(path, "https://"))
        fail(walk, path, "berth does not download; pipe it in: curl -fsSL URL | berth ... -f -");
    else if (g_file_test(path, G_FILE_TEST_IS_DIR))
        read_named_folder(walk, path);
    else
        read_file(walk, path);
}

bool files_read(const FileOptions *options, ObjectSink *sink, void *context, Faults *faults)
{
    Walk walk = {.options = options, .sink = sink, .context = context, .faults = faults};
    for (size_t i = 0; i < options->n_paths && !walk.stopped; i++)
        read_path(&walk, options->paths[i]);
    if (!walk.failed && walk.n_objects == 0) {
        const char *only_path = options->n_paths == 1 ? options->paths[0] : NULL;
        fail(&walk, only_path && walk.stdin_read ? STDIN_NAME : only_path, "the input holds no objects");
    }
    return !walk.failed;
}
