#include "control/nodes/condition_taints.h"

/* Stands in a rule for spec.unschedulable. */
#define CORDON NODE_CONDITION_COUNT

typedef struct {
    const char *key;
    Effect effect;
    NodeCondition condition;
    Truth when;
} Rule;

static const Rule rules[] = {
    {TAINT_NOT_READY, EFFECT_NO_SCHEDULE, NODE_READY, TRUTH_FALSE},
    {TAINT_UNREACHABLE, EFFECT_NO_SCHEDULE, NODE_READY, TRUTH_UNKNOWN},
    {TAINT_MEMORY_PRESSURE, EFFECT_NO_SCHEDULE, NODE_MEMORY_PRESSURE, TRUTH_TRUE},
    {TAINT_DISK_PRESSURE, EFFECT_NO_SCHEDULE, NODE_DISK_PRESSURE, TRUTH_TRUE},
    {TAINT_PID_PRESSURE, EFFECT_NO_SCHEDULE, NODE_PID_PRESSURE, TRUTH_TRUE},
    {TAINT_NETWORK_UNAVAILABLE, EFFECT_NO_SCHEDULE, NODE_NETWORK_UNAVAILABLE, TRUTH_TRUE},
    {TAINT_UNSCHEDULABLE, EFFECT_NO_SCHEDULE, CORDON, TRUTH_TRUE},
    {TAINT_NOT_READY, EFFECT_NO_EXECUTE, NODE_READY, TRUTH_FALSE},
    {TAINT_UNREACHABLE, EFFECT_NO_EXECUTE, NODE_READY, TRUTH_UNKNOWN},
};

static const Rule *rule_for(const Taint *taint)
{
    for (const Rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
        if (rule->effect == taint->effect && g_str_equal(rule->key, taint->key))
            return rule;
    }
    return NULL;
}

static Truth truth_of(const Node *node, const Rule *rule)
{
    if (rule->condition == CORDON)
        return node->unschedulable ? TRUTH_TRUE : TRUTH_FALSE;
    return node->conditions[rule->condition];
}

static Mandate mandate_of(const Node *node, const Rule *rule)
{
    Truth truth = rule ? truth_of(node, rule) : TRUTH_UNSTATED;
    if (truth == TRUTH_UNSTATED)
        return MANDATE_NONE;
    return truth == rule->when ? MANDATE_DUE : MANDATE_STRAY;
}

Mandate condition_taints_mandate(const Node *node, const Taint *taint)
{
    return mandate_of(node, rule_for(taint));
}

const char *condition_taints_ground(Arena *arena, const Node *node, const Taint *taint)
{
    const Rule *rule = rule_for(taint);
    if (rule->condition == CORDON)
        return node->unschedulable ? "the node is cordoned" : "the node is not cordoned";
    return arena_printf(arena, "its %s condition is %s", node_condition_name(rule->condition),
                        truth_name(truth_of(node, rule)));
}

static bool must_go(const Node *node, const Taint *taint, Shedding shedding, bool is_live)
{
    const Rule *rule = rule_for(taint);
    Mandate mandate = mandate_of(node, rule);
    if (is_live && rule && mandate == MANDATE_NONE)
        return taint->effect == EFFECT_NO_SCHEDULE;
    return mandate == MANDATE_STRAY ||
           (mandate == MANDATE_DUE && taint->effect == EFFECT_NO_EXECUTE && shedding == SHEDDING_OFF);
}

/* A node that goes from not-ready to unreachable, or back, has had its turn, and swaps one taint for the other. */
static bool must_come(const Node *node, const Rule *rule, Shedding shedding)
{
    if (mandate_of(node, rule) != MANDATE_DUE || taints_find(node->taints, rule->key, rule->effect))
        return false;
    if (rule->effect != EFFECT_NO_EXECUTE || shedding == SHEDDING_ON)
        return true;
    return shedding == SHEDDING_AS_IS && node_sheds_pods(node);
}

bool condition_taints_are_right(const Node *node, Shedding shedding, bool is_live)
{
    SPAN_EACH (taint, node->taints) {
        if (must_go(node, taint, shedding, is_live))
            return false;
    }
    for (const Rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
        if (must_come(node, rule, shedding))
            return false;
    }
    return true;
}

Value *condition_taints_list(Arena *arena, const Node *node, Shedding shedding, bool is_live, Instant now)
{
    Value *list = value_new(arena, VALUE_LIST);
    const Value *written =
        node->taints.n ? value_first(value_at(object_document(arena, &node->meta), "spec.taints")) : NULL;
    for (const Taint *taint = node->taints.items; written; taint++, written = written->next) {
        if (!must_go(node, taint, shedding, is_live))
            value_append(list, value_alias(arena, written));
    }
    for (const Rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
        if (!must_come(node, rule, shedding))
            continue;
        Value *taint = value_append(list, value_new(arena, VALUE_MAP));
        value_set_text(arena, taint, "key", rule->key);
        value_set_text(arena, taint, "effect", effect_name(rule->effect));
        value_set_text(arena, taint, "timeAdded", instant_format(arena, now));
    }
    return list;
}

NodeCondition condition_taints_cause(const char *key)
{
    const Rule *rule = rule_for(&(Taint){key, .effect = EFFECT_NO_SCHEDULE});
    return rule ? rule->condition : NODE_CONDITION_COUNT;
}

bool taint_is_transient(const char *key)
{
    static const char *const of_autoscalers[] = {
        "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler",
        "karpenter.sh/disrupted",         "karpenter.sh/disruption",
        "karpenter.sh/unregistered",      NULL,
    };
    return g_str_has_prefix(key, "node.kubernetes.io/") || g_str_has_prefix(key, "node.cloudprovider.kubernetes.io/") ||
           g_strv_contains(of_autoscalers, key);
}
