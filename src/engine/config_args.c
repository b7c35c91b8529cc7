/* The arguments of each plugin: their defaults and their limits. */
#include "api/validation/areas.h"
#include "doc/decode.h"
#include "engine/config_parts.h"

typedef struct {
    Arena *arena;
    Profile *profile;
    Faults *faults;
    Checker checker;
} Reader;

typedef void ArgsReader(const Reader *reader, const Field *args);

/* The index of the field's text among choices, which end in NULL. 0 after an error. */
static size_t read_choice(const Reader *reader, const Field *field, const char *const *choices)
{
    for (size_t i = 0; choices[i]; i++) {
        if (value_text_is(field->value, choices[i]))
            return i;
    }
    check_choice(&reader->checker, field, choices);
    return 0;
}

static Amounts read_weights(const Reader *reader, const Field *resources, int64_t heaviest)
{
    Arena *arena = reader->arena;
    Amounts weights = {0};
    FIELD_EACH (item, resources) {
        int64_t weight = config_number(FIELD(&item, "weight"), 1, 1, heaviest, reader->faults);
        span_append(arena, weights, (Amount){symbol_in(arena, value_text_at(item.value, "name")), weight});
    }
    if (weights.n == 0) {
        span_append(arena, weights, (Amount){symbol_in(arena, "cpu"), 1});
        span_append(arena, weights, (Amount){symbol_in(arena, "memory"), 1});
    }
    return weights;
}

static void read_curve(const Reader *reader, const Field *shape)
{
    if (!shape->value)
        fault_error(reader->faults, shape, "needs at least one point");
    int64_t before = -1;
    FIELD_EACH (item, shape) {
        const Field *utilization = FIELD(&item, "utilization");
        CurvePoint point = {config_number(utilization, 0, 0, 100, reader->faults),
                            10 * config_number(FIELD(&item, "score"), 0, 0, 10, reader->faults)};
        if (point.utilization <= before)
            fault_error(reader->faults, utilization, "must be greater than the one before");
        before = point.utilization;
        span_append(reader->arena, reader->profile->fit.curve, point);
    }
}

static Symbols read_names(const Reader *reader, const Field *list, bool are_groups)
{
    Symbols names = {0};
    FIELD_EACH (item, list) {
        if (are_groups && strchr(value_text(item.value), '/'))
            fault_error(reader->faults, &item, "a group is the part of a resource's name before the `/`");
        else
            check_syntax(&reader->checker, &item, syntax_label_key);
        span_append(reader->arena, names, symbol_in(reader->arena, value_text(item.value)));
    }
    return names;
}

static void read_fit(const Reader *reader, const Field *args)
{
    static const char *const strategies[] = {[STRATEGY_LEAST_ALLOCATED] = "LeastAllocated",
                                             [STRATEGY_MOST_ALLOCATED] = "MostAllocated",
                                             [STRATEGY_RATIO] = "RequestedToCapacityRatio",
                                             NULL};
    Profile *profile = reader->profile;
    const Field *scoring = FIELD(args, "scoringStrategy"), *ratio = FIELD(scoring, "requestedToCapacityRatio");
    if (scoring->value)
        profile->fit.strategy = read_choice(reader, FIELD(scoring, "type"), strategies);
    profile->fit.weights = read_weights(reader, FIELD(scoring, "resources"), 100);
    if (ratio->value || profile->fit.strategy == STRATEGY_RATIO)
        read_curve(reader, FIELD(ratio, "shape"));
    profile->fit.ignored_resources = read_names(reader, FIELD(args, "ignoredResources"), false);
    profile->fit.ignored_groups = read_names(reader, FIELD(args, "ignoredResourceGroups"), true);
}

static void read_balanced_allocation(const Reader *reader, const Field *args)
{
    const Field *resources = FIELD(args, "resources");
    Amounts weights = read_weights(reader, resources, 1);
    SPAN_EACH (weight, weights) {
        if (symbols_contain(reader->profile->balanced_resources, weight->name))
            fault_error(reader->faults, resources, "names %s twice", weight->name);
        span_append(reader->arena, reader->profile->balanced_resources, weight->name);
    }
}

static void check_comparisons(const Reader *reader, const Field *affinity, const NodeTerm *term)
{
    SPAN_EACH (requirement, term->labels) {
        if (requirement->op == OP_MALFORMED)
            fault_error(reader->faults, affinity,
                        "the requirement on `%s` is malformed: Gt and Lt take a whole number, and In and NotIn take "
                        "label values",
                        requirement->key);
    }
}

static void read_node_affinity(const Reader *reader, const Field *args)
{
    /* Unlike a pod's, a weight here may be above 100. */
    static const Rule preference[] = {{"weight", COUNT}, {"preference", .members = node_preference_rules}, {0}};
    static const Rule rules[] = {
        {"requiredDuringSchedulingIgnoredDuringExecution", .members = node_selector_rules},
        {"preferredDuringSchedulingIgnoredDuringExecution", .members = preference},
        {0},
    };
    const Field *field = FIELD(args, "addedAffinity");
    size_t n_errors = reader->faults->errors.n;
    check_members(&reader->checker, field, rules);
    if (reader->faults->errors.n > n_errors)
        return;
    NodeAffinity *affinity = &reader->profile->added_affinity;
    *affinity = node_affinity_read(reader->arena, field->value);
    SPAN_EACH (term, affinity->required)
        check_comparisons(reader, field, term);
    SPAN_EACH (preferred, affinity->preferred)
        check_comparisons(reader, field, &preferred->term);
}

static void read_pod_affinity(const Reader *reader, const Field *args)
{
    reader->profile->hard_affinity_weight =
        (int32_t)config_number(FIELD(args, "hardPodAffinityWeight"), 1, 0, 100, reader->faults);
    reader->profile->ignores_existing_preferences =
        value_bool(value_get(args->value, "ignorePreferredTermsOfExistingPods"), false);
}

static void check_constraint(const Reader *reader, const Field *constraint)
{
    static const char *const actions[] = {"DoNotSchedule", "ScheduleAnyway", NULL};
    const Field *key = FIELD(constraint, "topologyKey"), *action = FIELD(constraint, "whenUnsatisfiable");
    const Field *selector = FIELD(constraint, "labelSelector");
    config_number(FIELD(constraint, "maxSkew"), 0, 1, INT32_MAX, reader->faults);
    if (check_required(&reader->checker, key))
        check_syntax(&reader->checker, key, syntax_label_key);
    read_choice(reader, action, actions);
    if (selector->value)
        fault_error(reader->faults, selector, "must not be set: it comes from each pod's Services and controller");
    for (const Value *other = constraint->parent->value->first; other != constraint->value; other = other->next) {
        if (value_equal(value_get(other, key->key), key->value) &&
            value_equal(value_get(other, action->key), action->value))
            fault_error(reader->faults, constraint, "repeats an earlier topologyKey and whenUnsatisfiable");
    }
}

static void add_soft_constraint(Arena *arena, Value *list, const char *topology_key, int64_t max_skew)
{
    Value *constraint = value_append(list, value_new(arena, VALUE_MAP));
    value_set_text(arena, constraint, "topologyKey", topology_key);
    value_set_int(arena, constraint, "maxSkew", max_skew);
}

static void read_spread(const Reader *reader, const Field *args)
{
    static const char *const types[] = {"System", "List", NULL};
    const Field *type = FIELD(args, "defaultingType"), *constraints = FIELD(args, "defaultConstraints");
    FIELD_EACH (constraint, constraints)
        check_constraint(reader, &constraint);
    if (constraints->value && (!type->value || value_text_is(type->value, "System")))
        fault_error(reader->faults, type, "must be `List` when defaultConstraints are given");
    reader->profile->default_spread_is_system = !type->value || read_choice(reader, type, types) == 0;
    Value *system = value_new(reader->arena, VALUE_LIST);
    add_soft_constraint(reader->arena, system, "kubernetes.io/hostname", 3);
    add_soft_constraint(reader->arena, system, "topology.kubernetes.io/zone", 5);
    reader->profile->default_spread =
        spread_constraints_read(reader->arena, reader->profile->default_spread_is_system ? system : constraints->value);
}

/* berth looks at every candidate, so these are only checked. */
static void read_preemption(const Reader *reader, const Field *args)
{
    int64_t percentage = config_number(FIELD(args, "minCandidateNodesPercentage"), 10, 0, 100, reader->faults);
    int64_t absolute = config_number(FIELD(args, "minCandidateNodesAbsolute"), 100, 0, INT32_MAX, reader->faults);
    if (percentage == 0 && absolute == 0)
        fault_error(reader->faults, args, "minCandidateNodesPercentage and minCandidateNodesAbsolute cannot both be 0");
}

static void read_volume_binding(const Reader *reader, const Field *args)
{
    const Field *shape = FIELD(args, "shape");
    reader->profile->volume_timeout =
        config_seconds(config_number(FIELD(args, "bindTimeoutSeconds"), 600, 0, INT64_MAX, reader->faults));
    if (shape->value)
        fault_error(reader->faults, shape, "needs the feature gate StorageCapacityScoring, which berth does not model");
}

static ArgsReader *const readers[PLUGIN_COUNT] = {
    [PLUGIN_NODE_AFFINITY] = read_node_affinity,
    [PLUGIN_NODE_RESOURCES_FIT] = read_fit,
    [PLUGIN_VOLUME_BINDING] = read_volume_binding,
    [PLUGIN_POD_TOPOLOGY_SPREAD] = read_spread,
    [PLUGIN_INTER_POD_AFFINITY] = read_pod_affinity,
    [PLUGIN_DEFAULT_PREEMPTION] = read_preemption,
    [PLUGIN_BALANCED_ALLOCATION] = read_balanced_allocation,
};

static void check_type_name(const Reader *reader, const Field *field, const char *expected)
{
    if (field->value && !value_text_is(field->value, expected))
        fault_error(reader->faults, field, "must be `%s`", expected);
}

static void read_args(const Reader *reader, PluginId id, const Field *args)
{
    const char *kind = arena_printf(reader->arena, "%sArgs", plugin_name(id));
    const Message *message = schema_message(arena_printf(reader->arena, "scheduler.v1.%s", kind));
    if (args->value && !message)
        fault_warning(reader->faults, args, "has no effect: %s takes no arguments", plugin_name(id));
    if (!message || (args->value && !decode_part(reader->arena, message, args, DECODE_STRICT, reader->faults)))
        return;
    check_type_name(reader, FIELD(args, "apiVersion"), CONFIG_API_VERSION);
    check_type_name(reader, FIELD(args, "kind"), kind);
    if (readers[id])
        readers[id](reader, args);
}

void config_read_args(Arena *arena, Profile *profile, const Field *plugin_config, Faults *faults)
{
    const Reader reader = {arena, profile, faults, {arena, faults}};
    bool is_read[PLUGIN_COUNT] = {0};
    FIELD_EACH (item, plugin_config) {
        const Field *name = FIELD(&item, "name");
        PluginId id = config_plugin_named(value_text(name->value));
        if (id == PLUGIN_COUNT) {
            fault_warning(faults, name, "has no effect: %s", config_unknown_plugin(arena, value_text(name->value)));
        } else if (is_read[id]) {
            fault_error(faults, name, "%s is configured twice", plugin_name(id));
        } else {
            read_args(&reader, id, FIELD(&item, "args"));
            is_read[id] = true;
        }
    }
    for (PluginId id = 0; id < PLUGIN_COUNT; id++) {
        if (!is_read[id])
            read_args(&reader, id, &(Field){0});
    }
}
