/* `berth plan` for people. What needs attention comes last, where the prompt is. */
#pragma once
#include "plan/rehearsal.h"
#include "report/story.h"

/* rehearsal is NULL when there were no steps. */
void plan_text_print(const Story *story, const Outcome *outcome, const Rehearsal *rehearsal);

/* "2 pods Pending and 1 pod lost" */
const char *plan_text_headline(Arena *arena, const Outcome *outcome);
