/* What the parts of the audit that look at a running world share. */
#pragma once
#include "plan/audit/scenarios.h"
#include "plan/difference.h"

typedef struct {
    World *world;
    Ledger *ledger;
    GHashTable *troubled;   /* The subjects that are short of pods before anything happens. */
    size_t nodes_explained; /* So far, over all pods. */
    Arena scratch;          /* For one scenario. */
} Auditor;

/* present.c: what is wrong once the world has settled. */
void present_check(Auditor *auditor, const Outcome *outcome);

/* harm.c: what a scenario has done. The world is as the scenario left it. */
void harm_check(Auditor *auditor, const Scenario *scenario, const Difference *difference);

/* cause.c: why a pod fits no node, leaving out those that scenario (which may be NULL) takes. */
const char *cause_of_pending(Auditor *auditor, const Pod *pod, const Scenario *scenario);

/* Why nothing takes the place of a pod on a lost node. */
const char *cause_of_stranding(Auditor *auditor, const Pod *pod);
