/* What is wrong with a cluster although Kubernetes accepts it, and what each single failure or routine change would
 * break. The result lives in its arena and borrows nothing from the world. */
#pragma once
#include "plan/audit/pod_manifests.h"
#include "plan/outcome.h"

#define ANNOTATION_AUDIT_IGNORE "berth/audit-ignore"

typedef enum { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_ERROR, SEVERITY_COUNT } Severity;

const char *severity_name(Severity severity); /* "info", "warning", "error" */

typedef struct {
    const char *id;     /* "drain-hangs" */
    const char *title;  /* "A drain would hang" */
    const char *advice; /* What usually mends it, as a sentence. */
} AuditRule;

typedef SPAN(const char *) Words;

/* One subject and one cause, however many replicas or scenarios show it. */
typedef struct {
    const char *id; /* RULE:SUBJECT or RULE:SUBJECT:KEY. It depends on no seed, order or generated name. */
    const AuditRule *rule;
    Severity severity;
    const char *subject; /* "shop/Deployment/web", "Node/n1" */
    const char *message; /* What happens or is wrong. For a scenario, in the first of steps. */
    const char *cause;   /* Why, or "" where the message says it all. */
    Words steps;         /* For `berth plan --do`: each shows it on its own. None for a mistake that needs no trial. */
    Words nodes, zones;  /* Those whose loss or drain shows it, or that have the mistake. By name. */
} Finding;

typedef SPAN(Finding) Findings;

typedef enum {
    SCENARIO_NODE_LOSS,
    SCENARIO_ZONE_LOSS,
    SCENARIO_DRAIN,
    SCENARIO_ROLLOUT,
    SCENARIO_KIND_COUNT,
} ScenarioKind;

typedef struct {
    Findings findings; /* Gravest first; then by rule and id, so that those of one severity and rule stand together. */
    Findings ignored;
    size_t counts[SEVERITY_COUNT]; /* Of findings. */
    size_t scenarios, scenarios_of[SCENARIO_KIND_COUNT];
    SPAN(Note) notes; /* What the audit does not cover. */
} Audit;

typedef struct {
    Words ignore;                      /* Rule ids and finding ids, in which * stands for any text. */
    const PodManifests *pod_manifests; /* May be NULL. */
    /* If set, called after each scenario. */
    void (*on_progress)(void *context, size_t done, size_t total);
    void *context;
} AuditOptions;

/* Fails for a pattern of AuditOptions.ignore that names no rule. */
bool audit_check_ignore(const char *pattern, GError **error);

/* Settles world, in which nothing has run yet, and leaves it settled: every scenario is undone.
 * Fails only when settling ran into a limit. */
const Audit *audit_run(World *world, const AuditOptions *options, Arena *arena, GError **error);
