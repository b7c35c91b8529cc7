#include "cli/input/input.h"

#include "api/redaction.h"
#include "cli/input/files.h"
#include "cli/input/live.h"
#include "cli/input/snapshot_header.h"
#include "cli/memory.h"
#include "cli/progress.h"
#include "report/faults.h"

#define CLUSTER_NAME "<cluster>"
#define NO_INPUT "no input: name a file or folder with -f, or standard input with -f -"

typedef struct {
    Input *input;
    const Options *options;
    size_t n_errors, n_warnings; /* Before the cluster was read. */
} ClusterRead;

static bool take_config(void *context, Value *object, G_GNUC_UNUSED Arena *arena)
{
    Input *input = context;
    if (input->config) {
        fault_error_at_line(&input->faults, object->line, "--config takes one document, and this is a second");
        return false;
    }
    input->config = scheduler_config_new(object, &input->faults);
    return input->config;
}

static void read_config(Input *input, const char *path)
{
    if (path)
        files_read(&(FileOptions){.paths = &path, .n_paths = 1}, take_config, input, &input->faults);
    else
        input->config = scheduler_config_new(NULL, &input->faults);
}

static bool take_object(void *context, Value *object, Arena *arena)
{
    Input *input = context;
    if (snapshot_header_is(object))
        return input->has_snapshot = snapshot_header_check(object, arena, &input->faults);
    if (input->has_snapshot) {
        redaction_restore_manifest(object);
        input->likeness = (Likeness){0}; /* The tree may no longer be its form's. */
    }
    if (input->on_read)
        input->on_read(input->context, object);
    return intake_add(input->intake, object, arena);
}

static bool take_lookalike(void *context, const Lookalike *object, Arena *arena)
{
    const Input *input = context;
    return !input->has_snapshot && !input->on_read && intake_add_lookalike(input->intake, object, arena);
}

static void start_intake(Input *input, const Options *options)
{
    IntakeOptions intake = {
        .namespace = options_namespace(options),
        .asked_pod = input->asked_pod,
        .seed = options->seed,
        .on_stored = input->on_stored,
        .context = input->context,
        .keeps_manifests = input->keeps_manifests,
        .likeness = &input->likeness,
    };
    input->intake = intake_new(&intake, &input->faults);
}

static bool take_from_cluster(void *context, Value *object, Arena *arena)
{
    return take_object(((ClusterRead *)context)->input, object, arena);
}

static void start_over(void *context)
{
    const ClusterRead *read = context;
    Input *input = read->input;
    intake_free(input->intake);
    start_intake(input, read->options);
    input->faults.errors.n = read->n_errors;
    input->faults.warnings.n = read->n_warnings;
}

static bool read_cluster(Input *input, const Options *options, Console *console)
{
    Faults *faults = &input->faults;
    ClusterRead read = {input, options, faults->errors.n, faults->warnings.n};
    g_autoptr(GError) error = NULL;
    Gaps gaps;
    faults->file = CLUSTER_NAME;
    bool is_read =
        live_read(options->live, (LiveSink){take_from_cluster, start_over, &read}, &console->err, &gaps, &error);
    faults->file = NULL;
    if (is_read)
        gaps_warn(gaps, faults);
    else
        fault_error_at_line(faults, 0, "%s", error->message);
    return is_read;
}

static void read_files(Input *input, const Options *options, Console *console)
{
    Progress progress = progress_start(&console->err);
    FileOptions files = {
        .paths = options->files.items,
        .n_paths = options->files.n,
        .recursive = options->recursive,
        .progress = progress_update,
        .progress_context = &progress,
        .likeness = &input->likeness,
        .shortcut = {take_lookalike, input},
    };
    files_read(&files, take_object, input, &input->faults);
    progress_erase(&progress);
}

static void read_objects(Input *input, const Options *options, Console *console)
{
    start_intake(input, options);
    if (options->live && !read_cluster(input, options, console))
        return;
    if (options->files.n > 0)
        read_files(input, options, console);
    memory_expect_growth();
    input->catalog = intake_finish(input->intake);
}

bool input_read(Input *input, const Options *options, Console *console)
{
    read_config(input, options->config);
    if (options->live || options->files.n > 0)
        read_objects(input, options, console);
    faults_sort(&input->faults);
    faults_print(&console->err, &input->faults);
    page_flush(&console->err);
    return input->faults.errors.n == 0;
}

Status input_fail_missing(Console *console)
{
    return console_fail(console, NO_INPUT);
}

bool input_load_world(Input *input, const Options *options, Console *console)
{
    if (!options->live && options->files.n == 0) {
        console_fail(console, NO_INPUT "; or read a cluster with --live");
        return false;
    }
    if (!input_read(input, options, console))
        return false;
    WorldOptions world = {input->config, intake_now(input->intake), options->seed, options->scheduler_only};
    input->world = world_new(g_steal_pointer(&input->catalog), &world);
    return true;
}

Story input_story(const Input *input, const Options *options, Page *page)
{
    return (Story){page,
                   input->world,
                   options->seed,
                   options_namespace(options),
                   options_repeat(options, &page->arena),
                   options_repeat_for_kubectl(options, &page->arena)};
}

void input_clear(Input *input)
{
    /* The process is about to end, and taking a large cluster apart would be a tenth of its time. */
    if (!BERTH_CHECKS_LEAKS)
        return;
    world_free(input->world);
    catalog_free(input->catalog);
    intake_free(input->intake);
    scheduler_config_free(input->config);
    faults_clear(&input->faults);
}
