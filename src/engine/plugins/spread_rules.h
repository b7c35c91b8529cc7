/* The spread constraints that apply to a pod, its own or its profile's defaults, each with its counts. */
#pragma once
#include "engine/plugin.h"

typedef struct {
    SpreadConstraint constraint; /* Its selector is complete: matchLabelKeys and the default are in it. */
    Tally *tally;
    bool is_default;
} SpreadRule;

typedef struct {
    SpreadRule *items;
    size_t n;
    bool needs_every_key; /* A node that lacks one of the rules' keys takes no part. */
} SpreadRules;

/* The DoNotSchedule rules, or the ScheduleAnyway ones. */
SpreadRules spread_rules(Cycle *cycle, bool hard, Arena *arena);
