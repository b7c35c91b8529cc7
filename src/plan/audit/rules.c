#include "plan/audit/rules.h"

#include "base/error.h"
#include "base/spelling.h"

const AuditRule audit_rules[RULE_COUNT] = {
    [RULE_PENDING_NOW] = {"pending-now", "Pods are Pending already",
                          "berth why explains each one, and shows changes that make it fit."},
    [RULE_BROKEN_NOW] = {"broken-now", "Pods are already lost or cannot be created",
                         "berth plan shows what happens to them."},
    [RULE_MISSING_NODE] = {"missing-node", "A nodeName that does not exist",
                           "Correct the name, or let the scheduler choose by a nodeSelector."},
    [RULE_NOT_A_NUMBER] = {"not-a-number", "Gt or Lt on something that is no number",
                           "Compare whole numbers, or list the values with In."},
    [RULE_UNKNOWN_TOPOLOGY_KEY] = {"unknown-topology-key", "A topology key that no node has",
                                   "Correct the key, or give the nodes that label."},
    [RULE_TAINT_AS_LABEL] = {"taint-as-label", "A taint used as if it were a label",
                             "Selectors see only labels: label the tainted nodes too."},
    [RULE_TAINT_TYPO] = {"taint-typo", "A taint one typo from a known one",
                         "Remove the taint and add it with the right key."},
    [RULE_TOLERATION_TYPO] = {"toleration-typo", "A toleration one typo from a known taint",
                              "Correct it: keys and values must match exactly."},
    [RULE_DEAD_NODE_TOLERATION] = {"dead-node-toleration", "A toleration that keeps a pod on a dead node",
                                   "Name the keys that the pod needs, or set tolerationSeconds."},
    [RULE_BUDGET_NEVER_ALLOWS] = {"budget-never-allows", "A budget that can never allow an eviction",
                                  "Allow one pod to be unavailable, or run one more replica."},
    [RULE_BUDGET_OVERLAP] = {"budget-overlap", "Two budgets on one pod",
                             "Narrow the selectors so that each pod has one budget."},
    [RULE_EARLY_LIVENESS] = {"early-liveness", "A liveness probe that can fire while the container starts",
                             "Add a startupProbe: liveness waits for its first success."},
    [RULE_DRAIN_HANGS] = {"drain-hangs", "A drain would hang",
                          "Loosen the budget, or make room for a replacement on another node."},
    [RULE_ROLLOUT_STUCK] = {"rollout-stuck", "A rollout would be stuck",
                            "Make room for one more pod, or let an old pod go first with maxUnavailable."},
    [RULE_NEVER_SETTLES] = {"never-settles", "Pods would be created and removed without end",
                            "Let the scheduler choose the node: use a nodeSelector in place of nodeName."},
    [RULE_NO_SPARE_NODE] = {"no-spare-node", "Pods would stay Pending without one node",
                            "Add a node that the pods fit, or relax the rule that keeps them off the others."},
    [RULE_NO_SPARE_ZONE] = {"no-spare-zone", "Pods would stay Pending without one zone",
                            "Add room in the other zones, or relax the rule that keeps the pods out of them."},
    [RULE_NOT_REPLACED] = {"not-replaced", "Pods of a lost node would not be replaced",
                           "Have something delete a dead Node, and run enough replicas to last until then."},
    [RULE_POD_LOST] = {"pod-lost", "Pods would be lost for good",
                       "Run them under a Deployment, or under a Job that may retry."},
    [RULE_PREEMPTED] = {"preempted", "Pods would be preempted to make room for others",
                        "Add room, or raise their priority."},
    [RULE_ALL_ON_ONE_NODE] = {"all-on-one-node", "All replicas would go down with one node",
                              "Spread them with a topologySpreadConstraint on kubernetes.io/hostname."},
    [RULE_ALL_IN_ONE_ZONE] = {"all-in-one-zone", "All replicas would go down with one zone",
                              "Spread them with a topologySpreadConstraint on topology.kubernetes.io/zone."},
    [RULE_ROLLOUT_OUTAGE] = {"rollout-outage", "A rollout would take every replica down",
                             "Use RollingUpdate, with a maxUnavailable below the number of replicas."},
    [RULE_SINGLE_REPLICA] = {"single-replica", "The only replica would go down",
                             "Run two or more, if it has to stay up."},
};

const char *severity_name(Severity severity)
{
    static const char *const names[SEVERITY_COUNT] = {"info", "warning", "error"};
    return names[severity];
}

bool rules_pattern_covers(const char *pattern, const Finding *finding)
{
    g_autofree char *keyless = g_strconcat(finding->rule->id, ":", finding->subject, NULL);
    return g_pattern_match_simple(pattern, finding->rule->id) || g_pattern_match_simple(pattern, keyless) ||
           g_pattern_match_simple(pattern, finding->id);
}

bool audit_check_ignore(const char *pattern, GError **error)
{
    g_autofree char *name = g_strndup(pattern, strcspn(pattern, ":"));
    Spelling spelling = {.typed = name};
    for (const AuditRule *rule = audit_rules; rule < audit_rules + RULE_COUNT; rule++) {
        if (g_pattern_match_simple(name, rule->id))
            return true;
        spelling_consider(&spelling, rule->id);
    }
    if (spelling.best)
        return error_set(error, BERTH_ERROR_USAGE, "there is no rule \"%s\"; did you mean %s?", name, spelling.best);
    g_autoptr(GString) ids = g_string_new(audit_rules[0].id);
    for (RuleId id = 1; id < RULE_COUNT; id++)
        g_string_append_printf(ids, ", %s", audit_rules[id].id);
    return error_set(error, BERTH_ERROR_USAGE, "there is no rule \"%s\"; the rules are %s", name, ids->str);
}
