/* How the nodes that fit a pod rank, and why the winner won. */
#pragma once
#include "engine/explain.h"
#include "report/page.h"

/* For a decision to place. current is the node that the pod is on, or empty; its row is never left out. */
void scores_print(Page *page, const Explanation *explanation, Symbol current, size_t indent);
