/* `berth why` for people. */
#pragma once
#include "plan/fixes/fixes.h"
#include "report/story.h"

/* Returns whether each pod has a feasible node. */
bool why_text_print(const Story *story, const Question *question, Counsel counsel);
