/* berth validate */
#include "cli/command.h"
#include "cli/input/input.h"
#include "report/census.h"
#include "report/faults.h"

static void write_object(void *record, const Value *object)
{
    record_item(record, object);
}

static bool validate_to_record(const Options *options, Console *console)
{
    Record record = options_record(options, &console->out);
    g_auto(Input) input = {.on_stored = write_object, .context = &record};
    record_begin_list(&record, "objects");
    bool is_valid = input_read(&input, options, console);
    record_end_list(&record);
    faults_write(&record, &input.faults);
    record_end(&record);
    return is_valid;
}

static bool validate_to_text(const Options *options, Console *console)
{
    g_autoptr(Census) census = census_new(&console->out);
    g_auto(Input) input = {.on_read = census_read, .on_stored = census_stored, .context = census};
    if (!input_read(&input, options, console))
        return false;
    census_print(census, options->config, input.faults.warnings.n);
    return true;
}

static Status run(const Options *options, Console *console)
{
    if (options->files.n == 0 && !options->config)
        return input_fail_missing(console);
    bool is_valid = (options_want_record(options) ? validate_to_record : validate_to_text)(options, console);
    return is_valid ? STATUS_OK : STATUS_ERROR;
}

static const Example examples[] = {
    {"Check a tree of manifests", "berth validate -R -f manifests/"},
    {"See a manifest with the API server's defaults filled in", "berth validate -f web.yaml -o yaml"},
    {"Check a change against a cluster's classes, limits and quotas", "berth validate -f dump.json -f new/"},
    {"Check a scheduler configuration", "berth validate --config scheduler.yaml"},
    {0},
};

const Command validate_command = {
    .name = "validate",
    .usage = "-f PATH... [flags]",
    .summary = "Check manifests as the API server would",
    .description = "Applies the API server's defaults, admission and validation, and reports every error with its "
                   "file, line and field. plan and why make the same checks.\n"
                   "Exit status: 0 when there is no error; 2 otherwise.",
    .examples = examples,
    .flags = FLAGS_INPUT | FLAGS_OUTPUT,
    .run = run,
};
