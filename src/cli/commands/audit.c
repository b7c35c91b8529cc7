/* berth audit */
#include "cli/command.h"
#include "cli/input/input.h"
#include "cli/progress.h"
#include "report/audit_record.h"
#include "report/audit_text.h"
#include "report/html/html.h"

static Status run(const Options *options, Console *console)
{
    g_autoptr(PodManifests) manifests = pod_manifests_new(options_namespace(options));
    g_auto(Input) input = {.on_read = pod_manifests_see, .context = manifests};
    if (!input_load_world(&input, options, console))
        return STATUS_ERROR;
    g_auto(Arena) arena = {0};
    g_autoptr(GError) error = NULL;
    Progress progress = progress_start(&console->err);
    AuditOptions settings = {options->ignore, manifests, progress_count_scenarios, &progress};
    const Audit *audit = audit_run(input.world, &settings, &arena, &error);
    progress_erase(&progress);
    if (!audit)
        return console_fail(console, "%s", error->message);

    Story story = input_story(&input, options, &console->out);
    if (options_want_record(options)) {
        Record record = options_record(options, &console->out);
        audit_record_write(&record, audit);
    } else if (options->format == FORMAT_HTML) {
        html_write_audit(&story, audit);
    } else {
        audit_text_print(&story, audit);
    }
    bool fails = audit->findings.n > 0 && audit->findings.items[0].severity >= options->fail_on;
    return fails ? STATUS_BAD_NEWS : STATUS_OK;
}

static const Example examples[] = {
    {"Audit a real cluster", "berth audit --live"},
    {"Fail a pipeline on errors only", "berth audit -f dump.json -f new/ --fail-on error"},
    {"Accept one rule everywhere, and all findings in one namespace",
     "berth audit -f dump.json --ignore single-replica --ignore '*:dev/*'"},
    {0},
};

const Command audit_command = {
    .name = "audit",
    .usage = "(-f PATH... | --live) [flags]",
    .summary = "Try every single failure and routine change, and find silent mistakes",
    .description = "Loses each node and each zone, drains each node, and rolls out each Deployment, StatefulSet and "
                   "DaemonSet. Reports what would go down, stay Pending or hang, each with the command that shows it. "
                   "Also finds mistakes that Kubernetes accepts in silence, such as a misspelt toleration.\n"
                   "The annotation " ANNOTATION_AUDIT_IGNORE " on an object or a namespace takes what --ignore does.\n"
                   "Exit status: 0 with no finding; 1 with a finding at or above --fail-on; 2 for bad input or usage.",
    .examples = examples,
    .flags = FLAGS_INPUT | FLAGS_CLUSTER | FLAGS_LIVE | FLAGS_AUDIT | FLAGS_OUTPUT | FLAGS_HTML,
    .run = run,
};
