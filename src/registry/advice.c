#include "registry/advice.h"

#include "doc/quantity.h"

#define REQUIRED_TERMS "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED_TERMS "preferredDuringSchedulingIgnoredDuringExecution"

typedef struct {
    Arena *arena;
    Advice advice;
} Adviser;

static const Field *lasting_member(Arena *arena, const Field *parent, const char *key)
{
    Field *member = arena_new(arena, Field, 1);
    *member = *FIELD(parent, key);
    return member;
}

const Field *advice_pod_spec(Arena *arena, const Value *object)
{
    static const char *const steps[] = {"spec", "jobTemplate", "spec", "template", "spec"};
    Field *root = arena_new(arena, Field, 1);
    root->value = object;
    const Field *place = root;
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        if (value_get(place->value, steps[i]))
            place = lasting_member(arena, place, steps[i]);
    }
    return value_get(place->value, "containers") ? place : NULL;
}

#define advise(adviser, field, format, ...) \
    span_append((adviser)->arena, (adviser)->advice, \
                arena_printf((adviser)->arena, "%s" format, field_path((adviser)->arena, field), __VA_ARGS__))

/* NULL for a label that nodes still carry. */
static const char *deprecation_of(const char *label)
{
    static const char *const deprecations[][2] = {
        {"beta.kubernetes.io/arch", "deprecated since v1.14; use \"kubernetes.io/arch\" instead"},
        {"beta.kubernetes.io/os", "deprecated since v1.14; use \"kubernetes.io/os\" instead"},
        {"beta.kubernetes.io/instance-type",
         "deprecated since v1.17; use \"node.kubernetes.io/instance-type\" instead"},
        {"failure-domain.beta.kubernetes.io/region",
         "deprecated since v1.17; use \"topology.kubernetes.io/region\" instead"},
        {"failure-domain.beta.kubernetes.io/zone",
         "deprecated since v1.17; use \"topology.kubernetes.io/zone\" instead"},
        {"node-role.kubernetes.io/master", "use \"node-role.kubernetes.io/control-plane\" instead"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(deprecations); i++) {
        if (g_str_equal(deprecations[i][0], label))
            return deprecations[i][1];
    }
    return NULL;
}

static void judge_node_label(Adviser *adviser, const Field *key)
{
    const char *deprecation = deprecation_of(value_text(key->value));
    if (deprecation)
        advise(adviser, key, ": %s is %s", value_text(key->value), deprecation);
}

static void judge_node_term(Adviser *adviser, const Field *term)
{
    const Field *expressions = FIELD(term, "matchExpressions");
    FIELD_EACH (expression, expressions)
        judge_node_label(adviser, FIELD(&expression, "key"));
}

static void judge_node_choice(Adviser *adviser, const Field *spec)
{
    const Field *selector = FIELD(spec, "nodeSelector"), *affinity = FIELD(FIELD(spec, "affinity"), "nodeAffinity");
    VALUE_EACH (label, selector->value) {
        if (deprecation_of(label->key))
            advise(adviser, selector, "[%s]: %s", label->key, deprecation_of(label->key));
    }
    const Field *required = FIELD(FIELD(affinity, REQUIRED_TERMS), "nodeSelectorTerms");
    FIELD_EACH (term, required)
        judge_node_term(adviser, &term);
    const Field *preferred = FIELD(affinity, PREFERRED_TERMS);
    FIELD_EACH (weighted, preferred)
        judge_node_term(adviser, FIELD(&weighted, "preference"));
}

static void judge_pod_term(Adviser *adviser, const Field *term)
{
    if (!value_get(term->value, "labelSelector"))
        advise(adviser, term, ".labelSelector: %s", "a null labelSelector results in matching no pod");
}

static void judge_pod_affinity(Adviser *adviser, const Field *affinity)
{
    const Field *required = FIELD(affinity, REQUIRED_TERMS), *preferred = FIELD(affinity, PREFERRED_TERMS);
    FIELD_EACH (term, required)
        judge_pod_term(adviser, &term);
    FIELD_EACH (weighted, preferred)
        judge_pod_term(adviser, FIELD(&weighted, "podAffinityTerm"));
}

/* 512m of memory is half a byte. */
static void judge_bytes(Adviser *adviser, const Field *amounts)
{
    VALUE_EACH (amount, amounts->value) {
        bool is_bytes = g_str_equal(amount->key, "memory") || g_str_equal(amount->key, "ephemeral-storage");
        if (is_bytes && quantity_of(amount).nanos % NANOS_PER_UNIT != 0)
            advise(adviser, amounts, "[%s]: fractional byte value \"%s\" is invalid, must be an integer", amount->key,
                   value_text(amount));
    }
}

/* A variable may be set again in order to add to it. */
static void judge_environment(Adviser *adviser, const Field *variables)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    FIELD_EACH (variable, variables) {
        const char *name = value_text_at(variable.value, "name"), *text = value_text_at(variable.value, "value");
        if (g_hash_table_add(names, (char *)name))
            continue;
        const char *reference = arena_printf(adviser->arena, "$(%s)", name);
        if (!strstr(text, reference) || g_str_equal(text, reference))
            advise(adviser, &variable, ": hides previous definition of \"%s\", which may be dropped when using apply",
                   name);
    }
}

static void judge_containers(Adviser *adviser, const Field *containers)
{
    FIELD_EACH (container, containers) {
        judge_bytes(adviser, FIELD(FIELD(&container, "resources"), "limits"));
        judge_bytes(adviser, FIELD(FIELD(&container, "resources"), "requests"));
        if (value_get(container.value, "env"))
            judge_environment(adviser, FIELD(&container, "env"));
    }
}

Advice advice_for(Arena *arena, const Value *object)
{
    Adviser adviser = {arena};
    const Field *spec = advice_pod_spec(arena, object);
    if (!spec)
        return adviser.advice;
    judge_node_choice(&adviser, spec);
    const Field *constraints = FIELD(spec, "topologySpreadConstraints");
    FIELD_EACH (constraint, constraints) {
        judge_node_label(&adviser, FIELD(&constraint, "topologyKey"));
        judge_pod_term(&adviser, &constraint);
    }
    judge_containers(&adviser, FIELD(spec, "initContainers"));
    judge_containers(&adviser, FIELD(spec, "containers"));
    judge_pod_affinity(&adviser, FIELD(FIELD(spec, "affinity"), "podAffinity"));
    judge_pod_affinity(&adviser, FIELD(FIELD(spec, "affinity"), "podAntiAffinity"));
    return adviser.advice;
}
