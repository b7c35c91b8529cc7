/* What --do names. */
#pragma once
#include "cli/input/input.h"
#include "plan/rehearsal.h"

/* Call before input is read, so that a typo costs no wait. False after printing what is wrong with each. */
bool steps_parse(Steps *steps, Input *input, const Options *options, Console *console, Arena *arena);

/* world is settled. */
const Rehearsal *steps_rehearse(World *world, Steps steps, Arena *arena, GError **error);
