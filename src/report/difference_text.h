/* What each what-if step changed, for people. */
#pragma once
#include "plan/rehearsal.h"
#include "report/story.h"

void difference_text_print(const Story *story, const StepOutcome *step, size_t number, size_t count);

/* A table. The pods that are lost for good come first. */
void difference_print_removals(Page *page, Removals removals, size_t indent);
