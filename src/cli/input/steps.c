#include "cli/input/steps.h"

#include "cli/input/files.h"

bool steps_parse(Steps *steps, Input *input, const Options *options, Console *console, Arena *arena)
{
    if (options->steps.n > 0 && options->scheduler_only) {
        console_fail(console, "--do cannot go with --scheduler-only: a step takes effect through the controllers");
        return false;
    }
    *steps = (Steps){0};
    SPAN_EACH (text, options->steps) {
        g_autoptr(GError) error = NULL;
        const Step *step = step_parse(arena, *text, options->namespace, &error);
        if (!step) {
            console_fail(console, "--do %s: %s", step_quote(arena, *text), error->message);
            continue;
        }
        span_append(arena, *steps, step);
        input->keeps_manifests |= step_applies_manifests(step);
    }
    return steps->n == options->steps.n;
}

static bool read_path(G_GNUC_UNUSED void *context, const char *path, bool recursive, ObjectSink *sink,
                      void *sink_context, Faults *faults)
{
    return files_read(&(FileOptions){&path, 1, recursive}, sink, sink_context, faults);
}

const Rehearsal *steps_rehearse(World *world, Steps steps, Arena *arena, GError **error)
{
    return rehearsal_run(world, steps, &(StepFiles){read_path}, arena, error);
}
