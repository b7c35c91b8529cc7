/* Why nodes turn a pod away: like nodes together, under every rule that they fail. */
#pragma once
#include "engine/explain.h"
#include "report/page.h"

/* Nodes that have some text in common: their rules, or a fact. */
typedef struct {
    const char *text;
    SPAN(const NodeReport *) nodes;
} NodeGroup;

typedef SPAN(NodeGroup) NodeGroups;

/* The nodes that fail the same rules, each group by name. Those that come closest to fitting come first. */
NodeGroups objections_group(Arena *arena, const Explanation *explanation);

typedef enum { DETAIL_BRIEF, DETAIL_FULL } Detail;

/* The nodes that come closest to fitting come first. Past some number of groups, the rules are only counted. */
void objections_print(Page *page, const Explanation *explanation, size_t indent, Detail detail);
