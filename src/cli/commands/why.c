/* berth why */
#include "cli/command.h"
#include "cli/input/steps.h"
#include "report/why_record.h"
#include "report/why_text.h"

static Status run(const Options *options, Console *console)
{
    g_auto(Arena) arena = {0};
    const char *name = options_name(options, &arena);
    g_auto(Input) input = {.asked_pod = name && strchr(name, '/') ? strrchr(name, '/') + 1 : name};
    Steps steps;
    if (!steps_parse(&steps, &input, options, console, &arena) || !input_load_world(&input, options, console))
        return STATUS_ERROR;
    g_autoptr(GError) error = NULL;
    if (steps.n > 0) {
        world_settle(input.world);
        if (!steps_rehearse(input.world, steps, &arena, &error))
            return console_fail(console, "%s", error->message);
    }
    Question question;
    if (!question_pose(input.world, name, options->namespace, &arena, &question, &error))
        return console_fail(console, "%s", error->message);

    Counsel counsel = fixes_search(input.world, &question, &arena);

    bool all_fit;
    if (options_want_record(options)) {
        Record record = options_record(options, &console->out);
        all_fit = why_record_write(&record, input.world, &question, counsel, options->seed);
    } else {
        Story story = input_story(&input, options, &console->out);
        all_fit = why_text_print(&story, &question, counsel);
    }
    return all_fit && !question.has_bad_news ? STATUS_OK : STATUS_BAD_NEWS;
}

static const Example examples[] = {
    {"Explain every Pending pod", "berth why -f dump.json"},
    {"Explain one pod of a real cluster", "berth why web-7d4b9c-x2x9z -n shop --live"},
    {"Explain a workload before it is deployed", "berth why sts/zk -f nodes.yaml -f zookeeper.yaml"},
    {"See every node's score for a pod that runs", "berth why shop/db-0 -f dump.json -o wide"},
    {0},
};

const Command why_command = {
    .name = "why",
    .usage = "[NAME | TYPE/NAME] (-f PATH... | --live) [flags]",
    .summary = "Explain why a pod is Pending, or why it goes where it does",
    .description =
        "Judges a pod against every node and every rule of the scheduler, and tries changes that "
        "would make it fit.\n"
        "A pod of the input is judged on the cluster exactly as given; one that has a node, as if it were "
        "created now. For a workload (deploy/web, sts/zk), a pod that does not exist yet, or no name at "
        "all, the cluster settles first and the Pending pods are explained, replicas once. A namespace "
        "may go in front: shop/web-0, shop/deploy/web.\n"
        "Exit status: 0 when all fits; 1 when a pod fits no node, cannot be created or is lost; 2 for bad input or "
        "usage.",
    .examples = examples,
    .flags = FLAGS_INPUT | FLAGS_CLUSTER | FLAGS_LIVE | FLAGS_SETTLING | FLAGS_STEPS | FLAGS_OUTPUT,
    .most_arguments = 2,
    .run = run,
};
