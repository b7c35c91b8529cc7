/* `berth plan` for people. What needs attention comes last, where the prompt is. */
#pragma once
#include "report/story.h"

void plan_text_print(const Story *story, const Outcome *outcome);
