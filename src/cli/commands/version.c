/* berth version */
#include "cli/command.h"

static Status run(const Options *options, Console *console)
{
    Page *page = &console->out;
    if (!options_want_record(options)) {
        page_line(page, 0, TONE_PLAIN, "berth " BERTH_VERSION " (Kubernetes " KUBERNETES_VERSION ")");
        return STATUS_OK;
    }
    Record record = options_record(options, page);
    record_member(&record, "version", value_new_text(&page->arena, BERTH_VERSION));
    record_member(&record, "kubernetesVersion", value_new_text(&page->arena, KUBERNETES_VERSION));
    record_end(&record);
    return STATUS_OK;
}

static const Example examples[] = {
    {"Read the versions in a script", "berth version -o json"},
    {0},
};

const Command version_command = {
    .name = "version",
    .usage = "[flags]",
    .summary = "Print the version",
    .description = "Prints berth's version, and that of the Kubernetes whose decisions it follows.",
    .examples = examples,
    .flags = FLAGS_OUTPUT,
    .run = run,
};
