/* How much of each node its pods request, as bars. */
#pragma once
#include "report/story.h"

/* A large cluster gets its totals and its fullest nodes, unless the page is wide. */
void node_use_print(const Story *story, const Outcome *outcome);
