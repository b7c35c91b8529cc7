/* The rules of the audit. Their ids are stable: pipelines ignore findings by them. */
#pragma once
#include "plan/audit/audit.h"

/* In the order of a report. */
typedef enum {
    RULE_PENDING_NOW,
    RULE_BROKEN_NOW,

    RULE_MISSING_NODE,
    RULE_NOT_A_NUMBER,
    RULE_UNKNOWN_TOPOLOGY_KEY,
    RULE_TAINT_AS_LABEL,
    RULE_TAINT_TYPO,
    RULE_TOLERATION_TYPO,
    RULE_DEAD_NODE_TOLERATION,
    RULE_BUDGET_NEVER_ALLOWS,
    RULE_BUDGET_OVERLAP,
    RULE_EARLY_LIVENESS,

    RULE_DRAIN_HANGS,
    RULE_ROLLOUT_STUCK,
    RULE_NEVER_SETTLES,
    RULE_NO_SPARE_NODE,
    RULE_NO_SPARE_ZONE,
    RULE_NOT_REPLACED,
    RULE_POD_LOST,
    RULE_PREEMPTED,
    RULE_ALL_ON_ONE_NODE,
    RULE_ALL_IN_ONE_ZONE,
    RULE_ROLLOUT_OUTAGE,
    RULE_SINGLE_REPLICA,
    RULE_COUNT,
} RuleId;

extern const AuditRule audit_rules[RULE_COUNT];

/* Whether pattern is the finding's rule, its id, or its id less the key. In a pattern, * stands for any text. */
bool rules_pattern_covers(const char *pattern, const Finding *finding);
