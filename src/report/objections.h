/* Why nodes turn a pod away: like nodes together, under every rule that they fail. */
#pragma once
#include "engine/explain.h"
#include "report/page.h"

typedef enum { DETAIL_BRIEF, DETAIL_FULL } Detail;

/* The nodes that come closest to fitting come first. Past some number of groups, the rules are only counted. */
void objections_print(Page *page, const Explanation *explanation, size_t indent, Detail detail);
