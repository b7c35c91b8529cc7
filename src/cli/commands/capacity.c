/* berth capacity */
#include "report/capacity.h"

#include "cli/command.h"
#include "cli/input/steps.h"

static Status run(const Options *options, Console *console)
{
    g_auto(Arena) arena = {0};
    CapacityQuestion question = {options_name(options, &arena), options->namespace,
                                 options->max ? options->max : DEFAULT_MAX_REPLICAS};
    if (!question.name)
        return console_fail(console, "name a workload or a pod: berth capacity deploy/web -f PATH");
    g_auto(Input) input = {0};
    Steps steps;
    if (!steps_parse(&steps, &input, options, console, &arena) || !input_load_world(&input, options, console))
        return STATUS_ERROR;
    g_autoptr(GError) error = NULL;
    if (steps.n > 0) {
        world_settle(input.world);
        steps_rehearse(input.world, steps, &arena, &error);
    }
    const Capacity *capacity = error ? NULL : capacity_measure(input.world, &question, &arena, &error);
    if (!capacity)
        return console_fail(console, "%s", error->message);

    if (options_want_record(options)) {
        Record record = options_record(options, &console->out);
        capacity_write(&record, capacity);
    } else {
        Story story = input_story(&input, options, &console->out);
        capacity_print(&story, capacity);
    }
    return capacity->more > 0 ? STATUS_OK : STATUS_BAD_NEWS;
}

static const Example examples[] = {
    {"See how far a Deployment can grow", "berth capacity deploy/web -n shop --live"},
    {"Count how many more of one pod would fit", "berth capacity trainer -f nodes.yaml -f trainer-pod.yaml"},
    {"Ask the same with one zone lost",
     "berth capacity deploy/web -f dump.json --do 'fail nodes -l topology.kubernetes.io/zone=a'"},
    {0},
};

const Command capacity_command = {
    .name = "capacity",
    .usage = "NAME | TYPE/NAME (-f PATH... | --live) [flags]",
    .summary = "Count how many more replicas fit, and show what runs out first",
    .description = "Settles the cluster, and then adds replicas of a workload or a pod until one does not run. Each "
                   "passes admission, quota and the scheduler, and gets its own claims. None takes another pod's "
                   "place: what preemption would add is told apart.\n"
                   "Exit status: 0 when at least one more fits; 1 when none does; 2 for bad input or usage.",
    .examples = examples,
    .flags = FLAGS_INPUT | FLAGS_CLUSTER | FLAGS_LIVE | FLAGS_STEPS | FLAGS_CAPACITY | FLAGS_OUTPUT,
    .most_arguments = 2,
    .run = run,
};
