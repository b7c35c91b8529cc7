/* What-if steps, carried out one after another. It lives in its arena, and borrows from the world. */
#pragma once
#include "plan/difference.h"
#include "plan/step.h"

typedef SPAN(const Step *) Steps;

typedef struct {
    const char *step;
    const Difference *difference;
    const char **messages; /* Why each of the difference's Pending pods was, when the step ended. */
} StepOutcome;

typedef struct {
    SPAN(StepOutcome) steps;
    const Difference *whole; /* Of all the steps together. */
    const Outcome *outcome;  /* Of the whole run, with the settling before the first step. */
} Rehearsal;

/* world is settled. It is left after the last step, with one more mark: world_undo returns to before the first.
 * NULL with an error that names the step. */
const Rehearsal *rehearsal_run(World *world, Steps steps, const StepFiles *files, Arena *arena, GError **error);
