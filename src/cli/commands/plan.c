/* berth plan */
#include "cli/command.h"
#include "cli/input/steps.h"
#include "report/html/html.h"
#include "report/plan_record.h"
#include "report/plan_text.h"

static Status run(const Options *options, Console *console)
{
    g_auto(Input) input = {0};
    g_auto(Arena) arena = {0};
    Steps steps;
    if (!steps_parse(&steps, &input, options, console, &arena) || !input_load_world(&input, options, console))
        return STATUS_ERROR;
    if (steps.n > 0)
        world_settle(input.world);
    Snapshot before = options->format == FORMAT_HTML ? snapshot_take(input.world, &arena) : (Snapshot){0};
    if (steps.n == 0)
        world_settle(input.world);
    g_autoptr(GError) error = NULL;
    const Rehearsal *rehearsal = steps.n > 0 ? steps_rehearse(input.world, steps, &arena, &error) : NULL;
    const Outcome *outcome = rehearsal ? rehearsal->outcome : error ? NULL : outcome_new(input.world, &arena, &error);
    if (!outcome)
        return console_fail(console, "%s", error->message);

    Story story = input_story(&input, options, &console->out);
    if (options_want_record(options)) {
        Record record = options_record(options, &console->out);
        plan_record_write(&record, outcome, rehearsal);
    } else if (options->format == FORMAT_HTML) {
        html_write_plan(&story, outcome, rehearsal, before);
    } else {
        plan_text_print(&story, outcome, rehearsal);
    }
    return outcome_is_bad_news(outcome) ? STATUS_BAD_NEWS : STATUS_OK;
}

static const Example examples[] = {
    {"See where a folder of manifests would run", "berth plan -f nodes.yaml -f manifests/"},
    {"Preview a deployment on a real cluster", "berth plan --live -f new/"},
    {"Preview a Helm chart", "helm template shop ./chart | berth plan -f dump.json -f - -n shop"},
    {"Try a drain before you start it", "berth plan --live --do 'drain n1 --ignore-daemonsets'"},
    {"Lose a zone", "berth plan -f dump.json --do 'fail nodes -l topology.kubernetes.io/zone=a'"},
    {"Fail a pipeline when a pod would stay Pending", "berth plan -f dump.json -f new/ -o json >plan.json"},
    {0},
};

const Command plan_command = {
    .name = "plan",
    .usage = "(-f PATH... | --live) [flags]",
    .summary = "Show where every pod would run, and what would stay Pending",
    .description = "Runs the controllers and the scheduler on the input until the cluster settles, and reports the "
                   "result. A placed pod becomes Ready and keeps running. With --do, it then carries out each step, "
                   "settles again and reports the difference.\n"
                   "Exit status: 0 when all is well; 1 when a pod is Pending, is lost or cannot be created, or a step "
                   "is blocked; 2 for bad "
                   "input or usage.",
    .examples = examples,
    .flags = FLAGS_INPUT | FLAGS_CLUSTER | FLAGS_LIVE | FLAGS_SETTLING | FLAGS_STEPS | FLAGS_OUTPUT | FLAGS_HTML,
    .run = run,
};
