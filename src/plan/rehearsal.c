#include "plan/rehearsal.h"

#include "plan/outcome_parts.h"

static StepOutcome conclude_step(World *world, const Step *step, Arena *arena)
{
    const Difference *difference = difference_since_mark(world, arena);
    const char **messages = arena_new(arena, const char *, difference->pending.n);
    for (size_t i = 0; i < difference->pending.n; i++)
        messages[i] = engine_message(world->engine, difference->pending.items[i], arena);
    return (StepOutcome){step_text(step), difference, messages};
}

/* A later step may move a replacement, or bring the first. */
static void trace_removals(const Rehearsal *rehearsal, const Catalog *catalog)
{
    Removals all = rehearsal->outcome->removed, of_steps = rehearsal->whole->removed;
    size_t i = 0;
    SPAN_EACH (step, rehearsal->steps) {
        SPAN_EACH (then, step->difference->removed) {
            Removal *removal = &all.items[all.n - of_steps.n + i];
            const Pod *now = then->replacement ? outcome_pod_now(catalog, then->replacement) : NULL;
            removal->step = step->step;
            removal->replacement = !then->replaced ? of_steps.items[i].replacement : now ? now : then->replacement;
            i++;
        }
    }
}

const Rehearsal *rehearsal_run(World *world, Steps steps, const StepFiles *files, Arena *arena, GError **error)
{
    if (!outcome_check_size(world, arena, error))
        return NULL;
    Rehearsal *rehearsal = arena_new(arena, Rehearsal, 1);
    world_mark(world);
    SPAN_EACH (step, steps) {
        world_mark(world);
        bool is_sound = step_run(world, *step, files, error);
        if (is_sound)
            span_append(arena, rehearsal->steps, conclude_step(world, *step, arena));
        world_keep(world);
        if (!is_sound) {
            g_prefix_error(error, "--do %s: ", step_quote(arena, step_text(*step)));
            return NULL;
        }
    }
    rehearsal->whole = difference_since_mark(world, arena);
    rehearsal->outcome = outcome_new(world, arena, error);
    trace_removals(rehearsal, world->catalog);
    return rehearsal;
}
