/* `berth plan` for people. What needs attention comes last, where the prompt is. */
#pragma once
#include "report/story.h"

void plan_text_print(const Story *story, const Outcome *outcome);

/* "2 pods Pending and 1 pod lost" */
const char *plan_text_headline(Arena *arena, const Outcome *outcome);
