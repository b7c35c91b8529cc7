/* Works out which plugins run at each extension point, in what order and with what weight. */
#include "base/spelling.h"
#include "engine/config_parts.h"

typedef enum {
    PRE_ENQUEUE,
    QUEUE_SORT,
    PRE_FILTER,
    FILTER,
    POST_FILTER,
    PRE_SCORE,
    SCORE,
    RESERVE,
    PERMIT,
    PRE_BIND,
    BIND,
    POST_BIND,
    POINT_COUNT,
} Point;

static const char *const point_names[] = {"preEnqueue", "queueSort", "preFilter", "filter",  "postFilter", "preScore",
                                          "score",      "reserve",   "permit",    "preBind", "bind",       "postBind"};

#define AT(point) (1U << (point))
#define FILTERS (AT(PRE_FILTER) | AT(FILTER))
#define SCORES (AT(PRE_SCORE) | AT(SCORE))
#define BINDS (AT(RESERVE) | AT(PRE_BIND))

static const struct {
    const char *name;
    unsigned points;
    unsigned needs_prelude; /* The points at which it fails for every pod unless it also runs at the one before. */
    int32_t weight;
} plugins[PLUGIN_COUNT] = {
    [PLUGIN_SCHEDULING_GATES] = {"SchedulingGates", AT(PRE_ENQUEUE)},
    [PLUGIN_PRIORITY_SORT] = {"PrioritySort", AT(QUEUE_SORT)},
    [PLUGIN_NODE_UNSCHEDULABLE] = {"NodeUnschedulable", AT(FILTER)},
    [PLUGIN_NODE_NAME] = {"NodeName", AT(FILTER)},
    [PLUGIN_TAINT_TOLERATION] = {"TaintToleration", AT(FILTER) | SCORES, AT(SCORE), 3},
    [PLUGIN_NODE_AFFINITY] = {"NodeAffinity", FILTERS | SCORES, 0, 2},
    [PLUGIN_NODE_PORTS] = {"NodePorts", FILTERS, AT(FILTER)},
    [PLUGIN_NODE_RESOURCES_FIT] = {"NodeResourcesFit", FILTERS | SCORES, AT(FILTER), 1},
    [PLUGIN_VOLUME_RESTRICTIONS] = {"VolumeRestrictions", FILTERS, AT(FILTER)},
    [PLUGIN_NODE_VOLUME_LIMITS] = {"NodeVolumeLimits", FILTERS},
    [PLUGIN_VOLUME_BINDING] = {"VolumeBinding", FILTERS | SCORES | BINDS, AT(FILTER)},
    [PLUGIN_VOLUME_ZONE] = {"VolumeZone", FILTERS},
    [PLUGIN_POD_TOPOLOGY_SPREAD] = {"PodTopologySpread", FILTERS | SCORES, AT(FILTER) | AT(SCORE), 2},
    [PLUGIN_INTER_POD_AFFINITY] = {"InterPodAffinity", FILTERS | SCORES, AT(FILTER) | AT(SCORE), 2},
    [PLUGIN_DYNAMIC_RESOURCES] = {"DynamicResources", AT(PRE_ENQUEUE) | FILTERS | AT(POST_FILTER) | BINDS, AT(FILTER)},
    [PLUGIN_DEFAULT_PREEMPTION] = {"DefaultPreemption", AT(PRE_ENQUEUE) | AT(POST_FILTER)},
    [PLUGIN_BALANCED_ALLOCATION] = {"NodeResourcesBalancedAllocation", SCORES, 0, 1},
    [PLUGIN_IMAGE_LOCALITY] = {"ImageLocality", AT(SCORE), 0, 1},
    [PLUGIN_DEFAULT_BINDER] = {"DefaultBinder", AT(BIND)},
};

/* Plugins in order, each at most once. */
typedef struct {
    size_t n;
    PluginId items[PLUGIN_COUNT];
    int32_t weights[PLUGIN_COUNT]; /* By plugin; 0 for one that is not here. */
} Lineup;

/* What the file says about one point. */
typedef struct {
    Lineup enabled;
    bool disabled[PLUGIN_COUNT];
} Wishes;

const char *plugin_name(PluginId id)
{
    return plugins[id].name;
}

PluginId config_plugin_named(const char *name)
{
    PluginId id = 0;
    while (id < PLUGIN_COUNT && !g_str_equal(plugins[id].name, name))
        id++;
    return id;
}

const char *config_unknown_plugin(Arena *arena, const char *name)
{
    Spelling spelling = {.typed = name};
    for (PluginId id = 0; id < PLUGIN_COUNT; id++)
        spelling_consider(&spelling, plugins[id].name);
    if (spelling.best)
        return arena_printf(arena, "unknown plugin `%s`: did you mean `%s`?", name, spelling.best);
    return arena_printf(arena, "unknown plugin `%s`: berth has only those of kube-scheduler 1.34", name);
}

static bool has(const Lineup *lineup, PluginId id)
{
    return lineup->weights[id] != 0;
}

static void add(Lineup *lineup, PluginId id, int32_t weight)
{
    if (has(lineup, id))
        return;
    lineup->items[lineup->n++] = id;
    lineup->weights[id] = MAX(weight, 1);
}

/* points are those at which the set applies. */
static Wishes read_wishes(Arena *arena, const Field *set, unsigned points, Faults *faults)
{
    Wishes wishes = {0};
    const Field *enabled = FIELD(set, "enabled"), *disabled = FIELD(set, "disabled");
    FIELD_EACH (item, enabled) {
        const Field *name = FIELD(&item, "name");
        PluginId id = config_plugin_named(value_text(name->value));
        if (id == PLUGIN_COUNT)
            fault_error(faults, name, "%s", config_unknown_plugin(arena, value_text(name->value)));
        else if (!(plugins[id].points & points))
            fault_error(faults, name, "%s does not run at %s", plugins[id].name, set->key);
        else if (has(&wishes.enabled, id))
            fault_error(faults, name, "%s is enabled twice", plugins[id].name);
        else if (plugins[id].points & points & AT(SCORE))
            add(&wishes.enabled, id, (int32_t)config_number(FIELD(&item, "weight"), 1, 0, INT32_MAX, faults));
        else
            add(&wishes.enabled, id, 1);
    }
    FIELD_EACH (item, disabled) {
        const Field *name = FIELD(&item, "name");
        PluginId id = config_plugin_named(value_text(name->value));
        if (value_text_is(name->value, "*"))
            memset(wishes.disabled, true, sizeof wishes.disabled);
        else if (id == PLUGIN_COUNT)
            fault_warning(faults, name, "has no effect: %s", config_unknown_plugin(arena, value_text(name->value)));
        else
            wishes.disabled[id] = true;
    }
    return wishes;
}

static void add_all(Lineup *lineup, const Lineup *more)
{
    for (size_t i = 0; i < more->n; i++)
        add(lineup, more->items[i], more->weights[more->items[i]]);
}

/* A default plugin that the file names keeps its place, but not its weight. */
static Lineup line_up_everywhere(const Wishes *wishes)
{
    Lineup lineup = {0};
    for (PluginId id = 0; id < PLUGIN_COUNT; id++) {
        if (!wishes->disabled[id])
            add(&lineup, id, has(&wishes->enabled, id) ? wishes->enabled.weights[id] : plugins[id].weight);
    }
    add_all(&lineup, &wishes->enabled);
    return lineup;
}

/* First those that both the point and multiPoint name, then the rest of multiPoint's, then the rest of the point's. */
static Lineup line_up_at(Point point, const Wishes *wishes, const Lineup *everywhere)
{
    Lineup lineup = {0};
    for (size_t i = 0; i < wishes->enabled.n; i++) {
        PluginId id = wishes->enabled.items[i];
        if (has(everywhere, id) && !wishes->disabled[id])
            add(&lineup, id, wishes->enabled.weights[id]);
    }
    for (size_t i = 0; i < everywhere->n; i++) {
        PluginId id = everywhere->items[i];
        if (plugins[id].points & AT(point) && !wishes->disabled[id])
            add(&lineup, id, everywhere->weights[id]);
    }
    add_all(&lineup, &wishes->enabled);
    return lineup;
}

static void check_preludes(const Lineup *lineups, Point point, const Field *field, Faults *faults)
{
    for (PluginId id = 0; id < PLUGIN_COUNT; id++) {
        if (plugins[id].needs_prelude & AT(point) && has(&lineups[point], id) && !has(&lineups[point - 1], id))
            fault_error(faults, field, "%s runs at %s but not at %s, so kube-scheduler would fail on every pod",
                        plugins[id].name, point_names[point], point_names[point - 1]);
    }
}

static void check_lineups(const Lineup *lineups, const Field *field, Faults *faults)
{
    if (lineups[QUEUE_SORT].n == 0)
        fault_error(faults, field, "a profile needs a queueSort plugin: enable PrioritySort");
    if (lineups[BIND].n == 0)
        fault_error(faults, field, "a profile needs a bind plugin: enable DefaultBinder");
    check_preludes(lineups, FILTER, field, faults);
    check_preludes(lineups, SCORE, field, faults);
    if (has(&lineups[SCORE], PLUGIN_BALANCED_ALLOCATION) && !has(&lineups[PRE_SCORE], PLUGIN_BALANCED_ALLOCATION))
        fault_warning(faults, field,
                      "berth scores as if %s ran at preScore too, where it skips pods that ask for nothing",
                      plugin_name(PLUGIN_BALANCED_ALLOCATION));
    bool filters = has(&lineups[FILTER], PLUGIN_VOLUME_BINDING);
    if (has(&lineups[RESERVE], PLUGIN_VOLUME_BINDING) != filters ||
        has(&lineups[PRE_BIND], PLUGIN_VOLUME_BINDING) != filters)
        fault_warning(faults, field, "berth takes VolumeBinding to be %s at reserve and preBind, as it is at filter",
                      filters ? "on" : "off");
}

static PluginIds keep(Arena *arena, const Lineup *lineup)
{
    return (PluginIds){arena_copy(arena, lineup->items, sizeof lineup->items), lineup->n};
}

void config_read_plugins(Arena *arena, Profile *profile, const Field *field, Faults *faults)
{
    size_t n_errors = faults->errors.n;
    Wishes wishes = read_wishes(arena, FIELD(field, "multiPoint"), ~0U, faults);
    Lineup everywhere = line_up_everywhere(&wishes), lineups[POINT_COUNT];
    for (Point point = 0; point < POINT_COUNT; point++) {
        wishes = read_wishes(arena, FIELD(field, point_names[point]), AT(point), faults);
        lineups[point] = line_up_at(point, &wishes, &everywhere);
    }
    if (faults->errors.n == n_errors)
        check_lineups(lineups, field, faults);
    profile->prefilters = keep(arena, &lineups[PRE_FILTER]);
    profile->filters = keep(arena, &lineups[FILTER]);
    memcpy(profile->weights, lineups[SCORE].weights, sizeof profile->weights);
    profile->weights[PLUGIN_VOLUME_BINDING] = 0; /* It scores only behind a feature gate that is off. */
    profile->honors_gates = has(&lineups[PRE_ENQUEUE], PLUGIN_SCHEDULING_GATES);
    profile->parses_preferences = has(&lineups[PRE_SCORE], PLUGIN_NODE_AFFINITY);
    profile->preempts = has(&lineups[POST_FILTER], PLUGIN_DEFAULT_PREEMPTION);
}
