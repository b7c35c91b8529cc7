/* VolumeZone keeps a pod to the zones and regions that its volumes are labelled with. */
#include "engine/plugins/claims.h"

static const struct {
    const char *key, *successor;
} zone_labels[] = {
    {LABEL_BETA_ZONE, LABEL_ZONE},
    {LABEL_BETA_REGION, LABEL_REGION},
    {LABEL_ZONE, LABEL_ZONE},
    {LABEL_REGION, LABEL_REGION},
};

enum { ZONE_LABELS = G_N_ELEMENTS(zone_labels) };

typedef struct {
    const Volume *volume;
    Symbol key, successor;
    Symbols values;
} Placement;

typedef struct {
    SPAN(Placement) placements;
    Symbol keys[ZONE_LABELS];
} State;

static Symbol value_on(const Placement *placement, const Node *node)
{
    Symbol value = labels_get(node->meta.labels, placement->key);
    return value ? value : labels_get(node->meta.labels, placement->successor);
}

static void describe(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    const Placement *placement = finding->culprit;
    Symbol value = value_on(placement, host->node);
    objection->rule = arena_printf(cycle->arena, "volume %s is in %s=%s", placement->volume->meta.name, placement->key,
                                   labels_get(placement->volume->meta.labels, placement->key));
    objection->fact = value ? arena_printf(cycle->arena, "the node is in %s", value) : "the node has no such label";
}

static const Reason elsewhere = {.text = "node(s) had no available volume zone", .describe = describe};

/* A volume that spans zones lists them as a__b. Upstream passes over a list with an empty item. */
static Symbols split_zones(Arena *arena, const char *label)
{
    Symbols values = {0};
    g_auto(GStrv) parts = g_strsplit(label, "__", -1);
    for (char **part = parts; *part; part++) {
        if (!**part)
            return (Symbols){0};
        span_append(arena, values, symbol_in(arena, *part));
    }
    return values;
}

static void add_placements(Arena *arena, State *state, const Volume *volume)
{
    for (size_t i = 0; i < ZONE_LABELS; i++) {
        Symbol label = labels_find(volume->meta.labels, zone_labels[i].key);
        Symbols values = label ? split_zones(arena, label) : (Symbols){0};
        if (values.n > 0)
            span_append(arena, state->placements,
                        (Placement){volume, symbol_in(arena, zone_labels[i].key),
                                    symbol_in(arena, zone_labels[i].successor), values});
    }
}

static const char *fault_of_unbound(Cycle *cycle, const Claim *claim)
{
    const StorageClass *class = class_of(cycle, claim);
    if (!*claim->terms.class_name)
        return "PersistentVolumeClaim had no pv name and storageClass name";
    if (!class)
        return arena_printf(cycle->arena, "storageclass.storage.k8s.io \"%s\" not found", claim->terms.class_name);
    return class->waits_for_consumer ? NULL : "PersistentVolume had no name";
}

static const void *prepare(Cycle *cycle, const void *notes)
{
    State state = {0};
    SPAN_EACH (use, cycle->spec->claims) {
        if (use->is_ephemeral)
            continue;
        const Claim *claim = claim_of(cycle, cycle->pod, use);
        if (!claim)
            return refuse_missing_claim(cycle, PLUGIN_VOLUME_ZONE, use);
        const Volume *volume = volume_named(cycle, claim->volume_name);
        const char *fault = NULL;
        if (volume)
            add_placements(cycle->arena, &state, volume);
        else if (*claim->volume_name)
            fault = arena_printf(cycle->arena, "persistentvolume \"%s\" not found", claim->volume_name);
        else
            fault = fault_of_unbound(cycle, claim);
        if (fault)
            return cycle_refuse(cycle, PLUGIN_VOLUME_ZONE, fault,
                                arena_printf(cycle->arena, "claim %s: %s", use->name, fault));
    }
    if (state.placements.n == 0)
        return NULL;
    for (size_t i = 0; i < ZONE_LABELS; i++)
        state.keys[i] = symbol_in(cycle->arena, zone_labels[i].key);
    return arena_copy(cycle->arena, &state, sizeof state);
}

static void filter(Cycle *cycle, const void *untyped, const Site *site)
{
    const State *state = untyped;
    const Node *node = site->host->node;
    bool is_zoned = false; /* A node with none of the labels is taken to be in a cluster of one zone. */
    for (size_t i = 0; i < ZONE_LABELS; i++)
        is_zoned |= labels_get(node->meta.labels, state->keys[i]) != NULL;
    SPAN_EACH (placement, state->placements) {
        if (is_zoned && !symbols_contain(placement->values, value_on(placement, node)))
            cycle_object(cycle, (Finding){&elsewhere, placement});
    }
}

static Bitset nodes_with(Cycle *cycle, Symbol key, Symbols values)
{
    Bitset nodes = bitset_new(cycle->arena, cycle->cluster->width);
    const Topology *topology = topology_get(cycle->cluster, key, DIVIDE_BY_VALUE);
    SPAN_EACH (value, values)
        group_add_to(topology_group(topology, *value), nodes);
    return nodes;
}

static void narrow(Cycle *cycle, const void *untyped, Bitset nodes)
{
    const State *state = untyped;
    Bitset unzoned = bitset_clone(cycle->arena, nodes);
    for (size_t i = 0; i < ZONE_LABELS; i++)
        bitset_subtract(unzoned, topology_get(cycle->cluster, state->keys[i], DIVIDE_BY_VALUE)->labelled);
    SPAN_EACH (placement, state->placements) {
        Bitset passing = nodes_with(cycle, placement->successor, placement->values);
        bitset_subtract(passing, topology_get(cycle->cluster, placement->key, DIVIDE_BY_VALUE)->labelled);
        bitset_unite(passing, nodes_with(cycle, placement->key, placement->values));
        bitset_unite(passing, unzoned);
        bitset_intersect(nodes, passing);
    }
}

const Plugin volume_zone_plugin = {
    .basis = BASIS_CLUSTER,
    .study_filter = study_volumes,
    .prepare_filter = prepare,
    .filter = filter,
    .narrow = narrow,
    .ignores_residents = true,
};
