/* Namespaces, nodes, and the classes that pods name. */
#include "api/policy.h"
#include "api/validation/areas.h"

enum { HIGHEST_USER_PRIORITY = 1000000000 };

#define SECURITY_LEVELS CHOICES("privileged", "baseline", "restricted")

static const Rule security_labels[] = {
    {"pod-security.kubernetes.io/enforce", SECURITY_LEVELS},
    {"pod-security.kubernetes.io/audit", SECURITY_LEVELS},
    {"pod-security.kubernetes.io/warn", SECURITY_LEVELS},
    {0},
};

const Rule namespace_rules[] = {
    {"metadata", MEMBERS({"labels", .members = security_labels})},
    {"spec", MEMBERS({"finalizers", .syntax = syntax_label_key},
                     {ITSELF, MEMBERS({"finalizers", .syntax = syntax_finalizer})})},
    {0},
};

static const Rule taint_rules[] = {
    {"key", REQUIRED, .syntax = syntax_label_key},
    {"value", .syntax = syntax_label_value},
    {"effect", REQUIRED, TAINT_EFFECTS},
    {0},
};

static void check_taints_differ(const Checker *checker, const Field *taints)
{
    if (value_count(taints->value) < 2)
        return;
    g_auto(Seen) seen = {0};
    FIELD_EACH (taint, taints) {
        const char *pair = arena_printf(checker->arena, "%s:%s", value_text_at(taint.value, "key"),
                                        value_text_at(taint.value, "effect"));
        if (!seen_add(&seen, pair, taint.value))
            refuse_as(FAULT_DUPLICATE, checker, &taint, "an earlier taint has the same key and effect, %s", pair);
    }
}

static void check_one_of_each_family(const Checker *checker, const Field *ranges)
{
    const Value *first = value_first(ranges->value);
    if (first && first->next && syntax_is_ipv6(value_text(first)) == syntax_is_ipv6(value_text(first->next)))
        refuse(checker, ranges, "may have only one range of each IP family");
}

static const Rule node_spec[] = {
    {"taints", .members = taint_rules, .check = check_taints_differ},
    {"podCIDRs", .syntax = syntax_cidr, .most_items = 2, .check = check_one_of_each_family},
    {0},
};

const Rule node_rules[] = {
    {"spec", .members = node_spec},
    {"status", MEMBERS({"capacity", .check = check_amounts}, {"allocatable", .check = check_amounts})},
    {0},
};

static void check_priority(const Checker *checker, const Field *class)
{
    const Field *name = FIELD(FIELD(class, "metadata"), "name"), *value = FIELD(class, "value");
    const PriorityClass *system = priority_class_built_in(value_text(name->value));
    if (system && (value_int(value->value, 0) != system->value || field_is_true(class, "globalDefault")))
        refuse(checker, name, "this built-in class has the value %d, and is not the default", system->value);
    else if (!system && g_str_has_prefix(value_text(name->value), "system-"))
        refuse(checker, name, "names that start with `system-` are reserved");
    else if (!system && value_int(value->value, 0) > HIGHEST_USER_PRIORITY)
        refuse_with(FAULT_FORBIDDEN, "maximum allowed value of a user defined priority is 1000000000", checker, value,
                    "must not be more than %d: higher values are reserved", HIGHEST_USER_PRIORITY);
}

const Rule priority_class_rules[] = {{"preemptionPolicy", PREEMPTION_POLICIES}, {ITSELF, .check = check_priority}, {0}};

static void check_fixed_overhead(const Checker *checker, const Field *overhead)
{
    check_overhead(checker, &(Field){overhead->parent, value_get(overhead->value, "podFixed"), overhead->key, 0});
}

static void check_own_tolerations(const Checker *checker, const Field *tolerations)
{
    /* The server's path has this step twice. */
    check_rule(checker, MOVED(tolerations, tolerations), &(Rule){.members = toleration_rules});
    g_auto(Seen) seen = {0};
    FIELD_EACH (toleration, tolerations) {
        if (!seen_add(&seen, toleration_identity(checker->arena, toleration.value), toleration.value))
            refuse(checker, &toleration, "an earlier toleration is the same");
    }
}

static const Rule scheduling[] = {
    {"nodeSelector", .check = check_labels},
    {"tolerations", .check = check_own_tolerations},
    {0},
};

const Rule runtime_class_rules[] = {
    {"handler", REQUIRED, .syntax = syntax_dns_label},
    {"overhead", .check = check_fixed_overhead},
    {"scheduling", .members = scheduling},
    {0},
};
