#include "cli/input.h"

#include "cli/files.h"
#include "cli/progress.h"
#include "report/faults.h"

static const char *namespace_of(const Options *options)
{
    return options->namespace ? options->namespace : "default";
}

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
    if (input->on_read)
        input->on_read(input->context, object);
    return intake_add(input->intake, object, arena);
}

static void read_objects(Input *input, const Options *options, Console *console)
{
    IntakeOptions intake = {
        .namespace = namespace_of(options),
        .asked_pod = input->asked_pod,
        .seed = options->seed,
        .on_stored = input->on_stored,
        .context = input->context,
        .keeps_manifests = input->keeps_manifests,
    };
    input->intake = intake_new(&intake, &input->faults);
    Progress progress = progress_start(&console->err);
    FileOptions files = {options->files.items, options->files.n, options->recursive, progress_update, &progress};
    files_read(&files, take_object, input, &input->faults);
    progress_erase(&progress);
    input->catalog = intake_finish(input->intake);
}

bool input_read(Input *input, const Options *options, Console *console)
{
    read_config(input, options->config);
    if (options->files.n > 0)
        read_objects(input, options, console);
    faults_sort(&input->faults);
    faults_print(&console->err, &input->faults);
    page_flush(&console->err);
    return input->faults.errors.n == 0;
}

Status input_fail_missing(Console *console)
{
    return console_fail(console, "no input: name a file or folder with -f, or standard input with -f -");
}

bool input_load_world(Input *input, const Options *options, Console *console)
{
    if (options->files.n == 0) {
        input_fail_missing(console);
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
    return (Story){page, input->world, options->seed, namespace_of(options), options_repeat(options, &page->arena)};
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
