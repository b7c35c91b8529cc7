/* Every single failure and routine change that can happen to a cluster, each as the step that a user would give. */
#pragma once
#include "plan/audit/ledger.h"

/* Its text lives in the audit's arena. */
typedef struct {
    ScenarioKind kind;
    const char *step;
    const char *target;   /* The name of the node or the zone, or the subject that is rolled out. */
    const char *zone_key; /* The label that names the zone. */
} Scenario;

typedef SPAN(Scenario) Scenarios;

/* Nodes first, then zones, then rollouts; each by name. */
Scenarios scenarios_list(const Catalog *catalog, Ledger *ledger);

/* Whether the scenario loses or drains the node. */
bool scenario_takes(const Scenario *scenario, const Node *node);

/* "losing node n1" */
const char *scenario_event(Arena *arena, const Scenario *scenario);
