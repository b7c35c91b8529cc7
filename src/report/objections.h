/* Why nodes turn a pod away: like nodes together, under every rule that they fail. */
#pragma once
#include "engine/explain.h"
#include "report/page.h"

/* The nodes that come closest to fitting come first. Past most_groups, the rules are only counted. */
void objections_print(Page *page, const Explanation *explanation, size_t indent, size_t most_groups);
