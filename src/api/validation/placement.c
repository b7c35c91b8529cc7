/* What a pod says about where it runs: affinity, tolerations and topology spread. */
#include "api/validation/areas.h"

#define NODE_OPERATORS CHOICES("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
#define WEIGHT BETWEEN(1, 100), .range = "must be in the range 1-100"

static void check_one_name(const Checker *checker, const Field *requirement)
{
    const Field *values = FIELD(requirement, "values");
    if (value_count(values->value) != 1)
        refuse(checker, values, "must be exactly one node name: give each node a term of its own");
}

static const Rule field_requirement[] = {
    {"key", REQUIRED, CHOICES("metadata.name")},
    {"operator", REQUIRED, CHOICES("In", "NotIn")},
    {"values", .syntax = syntax_subdomain},
    {ITSELF, .check = check_one_name},
    {0},
};

/* The values of a preference are not checked. */
static const Rule preferred_requirement[] = {
    {"key", REQUIRED, .syntax = syntax_label_key},
    {"operator", REQUIRED, NODE_OPERATORS},
    {ITSELF, .check = check_operands},
    {0},
};

static const Rule required_term[] = {
    {"matchExpressions", MEMBERS({"values", .syntax = syntax_label_value}, {ITSELF, .members = preferred_requirement})},
    {"matchFields", .members = field_requirement},
    {0},
};

const Rule node_preference_rules[] = {
    {"matchExpressions", .members = preferred_requirement},
    {"matchFields", .members = field_requirement},
    {0},
};

const Rule node_selector_rules[] = {{"nodeSelectorTerms", REQUIRED, .members = required_term}, {0}};

static const Rule node_affinity[] = {
    {"requiredDuringSchedulingIgnoredDuringExecution", .members = node_selector_rules},
    {"preferredDuringSchedulingIgnoredDuringExecution",
     MEMBERS({"weight", WEIGHT}, {"preference", .members = node_preference_rules})},
    {0},
};

static void check_label_keys(const Checker *checker, const Field *keys)
{
    if (!field_has(keys->parent, "labelSelector"))
        refuse(checker, keys, "needs a labelSelector beside it, even an empty one");
}

/* A pod's own value of each key has been merged into its selector by now, so a key clashes when it is there twice. */
static void check_match_keys(const Checker *checker, const Field *keys)
{
    check_label_keys(checker, keys);
    const Value *selector = value_get(keys->parent->value, "labelSelector");
    g_auto(Seen) wanted = {0}, selected = {0}, mismatched = {0};
    seen_add_all(&wanted, keys->value, ITSELF);
    seen_add_all(&mismatched, value_get(keys->parent->value, "mismatchLabelKeys"), ITSELF);
    VALUE_EACH (label, value_get(selector, "matchLabels"))
        seen_add(&selected, label->key, label);
    VALUE_EACH (requirement, value_get(selector, "matchExpressions")) {
        const char *key = value_text_at(requirement, "key");
        if (!seen_add(&selected, key, requirement) && seen_find(&wanted, key))
            refuse(checker, keys, "`%s` is in the labelSelector too: keep one of them", key);
    }
    FIELD_EACH (key, keys) {
        if (seen_find(&mismatched, value_text(key.value)))
            refuse(checker, &key, "`%s` is in mismatchLabelKeys too", value_text(key.value));
    }
}

static const Rule pod_term[] = {
    {"labelSelector", .members = label_selector_rules},
    {"topologyKey", REQUIRED, .syntax = syntax_label_key},
    {"namespaceSelector", .members = label_selector_rules},
    {"namespaces", .path = "namespace", .syntax = syntax_dns_label},
    {"matchLabelKeys", .syntax = syntax_label_key, .check = check_match_keys},
    {"mismatchLabelKeys", .syntax = syntax_label_key, .check = check_label_keys},
    {0},
};

static const Rule pod_affinity[] = {
    {"requiredDuringSchedulingIgnoredDuringExecution", .members = pod_term},
    {"preferredDuringSchedulingIgnoredDuringExecution",
     MEMBERS({"weight", WEIGHT}, {"podAffinityTerm", .members = pod_term})},
    {0},
};

const Rule affinity_rules[] = {
    {"nodeAffinity", .members = node_affinity},
    {"podAffinity", .members = pod_affinity},
    {"podAntiAffinity", .members = pod_affinity},
    {0},
};

static void check_toleration(const Checker *checker, const Field *toleration)
{
    const Field *op = FIELD(toleration, "operator"), *effect = FIELD(toleration, "effect");
    const Value *value = value_get(toleration->value, "value");
    if (value_text_is(op->value, "Exists")) {
        if (value)
            refuse_with(FAULT_INVALID, "value must be empty when `operator` is 'Exists'", checker, op,
                        "`Exists` takes no value: remove the value, or use `Equal`");
    } else if (!field_has(toleration, "key")) {
        refuse_with(FAULT_INVALID, "operator must be Exists when `key` is empty", checker, op,
                    "must be `Exists` in a toleration with no key, which tolerates every taint");
    } else if (value) {
        check_syntax(checker, &(Field){toleration, value, "operator", 0}, syntax_label_value);
    }
    if (field_has(toleration, "tolerationSeconds") && !value_text_is(effect->value, "NoExecute"))
        refuse_with(FAULT_INVALID, "effect must be 'NoExecute' when `tolerationSeconds` is set", checker, effect,
                    "must be `NoExecute` in a toleration with tolerationSeconds");
}

const Rule toleration_rules[] = {
    {"key", .syntax = syntax_label_key},
    {"operator", CHOICES("Exists", "Equal")},
    {"effect", TAINT_EFFECTS},
    {ITSELF, .check = check_toleration},
    {0},
};

const char *toleration_identity(Arena *arena, const Value *toleration)
{
    return arena_printf(arena, "%s %s %s %s", value_text_at(toleration, "key"), value_text_at(toleration, "operator"),
                        value_text_at(toleration, "value"), value_text_at(toleration, "effect"));
}

static void check_min_domains(const Checker *checker, const Field *min_domains)
{
    if (!field_is(min_domains->parent, "whenUnsatisfiable", "DoNotSchedule"))
        refuse(checker, min_domains, "can be used only with `whenUnsatisfiable: DoNotSchedule`");
}

static const Rule spread_constraint[] = {
    {"maxSkew", AT_LEAST(1)},
    {"topologyKey", REQUIRED},
    {"whenUnsatisfiable", REQUIRED, CHOICES("DoNotSchedule", "ScheduleAnyway")},
    {"labelSelector", .members = label_selector_rules},
    {"minDomains", AT_LEAST(1), .check = check_min_domains},
    {"nodeAffinityPolicy", CHOICES("Honor", "Ignore")},
    {"nodeTaintsPolicy", CHOICES("Honor", "Ignore")},
    {"matchLabelKeys", .syntax = syntax_label_key, .check = check_match_keys},
    {0},
};

void check_spread(const Checker *checker, const Field *constraints)
{
    g_auto(Seen) hard = {0}, soft = {0};
    FIELD_EACH (constraint, constraints) {
        check_members(checker, &constraint, spread_constraint);
        const char *key = value_text_at(constraint.value, "topologyKey");
        if (!seen_add(field_is(&constraint, "whenUnsatisfiable", "DoNotSchedule") ? &hard : &soft, key,
                      constraint.value))
            refuse(checker, &constraint,
                   "an earlier constraint has the topologyKey `%s` and the same whenUnsatisfiable", key);
    }
}
