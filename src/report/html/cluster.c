/* Each node and pod is one row, with its state before and after. */
#include "plan/outcome_parts.h"
#include "report/html/island.h"

/* One object at two moments. Either may be NULL. */
typedef struct {
    const Object *before, *after;
} Pair;

typedef SPAN(Pair) Pairs;

static void release(void *objects)
{
    SPAN_EACH (object, *(Objects *)objects)
        object_unref(*object);
}

static Objects hold_all(const Catalog *catalog, Kind kind, Arena *arena)
{
    Objects all = catalog_by_arrival(catalog_all(catalog, kind), arena), *held = arena_new(arena, Objects, 1);
    span_reserve(arena, *held, all.n);
    SPAN_EACH (object, all) {
        if (kind != KIND_POD || !pod_is_finished((const Pod *)*object))
            *span_next(*held) = object_ref(*object);
    }
    arena_defer(arena, release, held);
    return *held;
}

Snapshot snapshot_take(const World *world, Arena *arena)
{
    const Catalog *catalog = world_catalog(world);
    return (Snapshot){hold_all(catalog, KIND_NODE, arena), hold_all(catalog, KIND_POD, arena)};
}

/* By serial, so a StatefulSet's new pod is not taken for the one whose name it has. */
static Pairs pair_up(Objects before, Objects after, Arena *arena)
{
    Pairs pairs;
    span_reserve(arena, pairs, before.n + after.n);
    for (size_t b = 0, a = 0; b < before.n || a < after.n;) {
        uint64_t earlier = b < before.n ? before.items[b]->serial : UINT64_MAX;
        uint64_t later = a < after.n ? after.items[a]->serial : UINT64_MAX;
        Pair *pair = span_next(pairs);
        pair->before = b < before.n && earlier <= later ? before.items[b++] : NULL;
        pair->after = a < after.n && later <= earlier ? after.items[a++] : NULL;
    }
    return pairs;
}

static const Object *latest(const Pair *pair)
{
    return pair->after ? pair->after : pair->before;
}

static Value *shared_amounts(Island *island, Amounts amounts)
{
    Value *list = value_new(&island->arena, VALUE_LIST);
    SPAN_EACH (amount, amounts) {
        Value *entry = island_add(island, list, NULL, VALUE_LIST);
        island_add_text(island, entry, NULL, amount->name);
        value_append(entry, value_new_int(&island->arena, amount->value));
    }
    return island_share(island, list);
}

static Value *node_state(Island *island, const Node *node)
{
    Arena *arena = &island->arena;
    if (!node)
        return value_new(arena, VALUE_NULL);
    const LabelSet *labels = node->meta.labels;
    Symbol zone = labels_find(labels, LABEL_ZONE);
    zone = zone ? zone : labels_find(labels, LABEL_BETA_ZONE);
    Value *row = value_new(arena, VALUE_LIST);
    value_append(row, island_share_text(island, zone ? zone : ""));
    value_append(row, shared_amounts(island, node->allocatable));
    value_append(row, value_new_bool(arena, node->unschedulable));
    Value *list = island_add(island, row, NULL, VALUE_LIST);
    SPAN_EACH (taint, node->taints)
        value_append(list, island_share_text(island, taint_format(arena, taint)));
    list = island_add(island, row, NULL, VALUE_LIST);
    SPAN_EACH (label, *labels)
        value_append(list, island_share_text(island, arena_printf(arena, "%s=%s", label->key, label->value)));
    return island_share(island, row);
}

static int compare_names(const void *a, const void *b)
{
    const Object *x = latest(a), *y = latest(b);
    int order = text_compare_naturally(x->name, y->name);
    return order ? order : (x->serial > y->serial) - (x->serial < y->serial);
}

static void add_nodes(Island *island, Pairs pairs)
{
    qsort(pairs.items, pairs.n, sizeof(Pair), compare_names);
    Value *rows = island_add(island, island->root, "nodes", VALUE_LIST);
    for (size_t i = 0; i < pairs.n; i++) {
        Pair pair = pairs.items[i];
        if (!pair.after && i + 1 < pairs.n && latest(&pairs.items[i + 1])->name == pair.before->name)
            pair.after = pairs.items[++i].after; /* Deleted and made again. */
        Value *row = island_add(island, rows, NULL, VALUE_LIST);
        value_append(row, island_share_text(island, latest(&pair)->name));
        Value *before = value_append(row, node_state(island, (const Node *)pair.before));
        value_append(row, pair.after == pair.before ? value_alias(&island->arena, before)
                                                    : node_state(island, (const Node *)pair.after));
    }
}

static const char *status_of(const Pod *pod)
{
    if (pod->meta.deleted)
        return "Terminating";
    return !*pod->node ? "Pending" : pod->ready ? "Ready" : pod->unready ? "Not Ready" : "Bound";
}

static Value *pod_state(Island *island, const Pod *pod)
{
    if (!pod)
        return value_new(&island->arena, VALUE_NULL);
    Value *row = value_new(&island->arena, VALUE_LIST);
    value_append(row, island_share_text(island, pod->node));
    value_append(row, shared_amounts(island, pod->spec->requests));
    value_append(row, island_share_text(island, status_of(pod)));
    return row;
}

/* "Deployment web", or "". */
static const char *workload_of(const Catalog *catalog, const Object *pod, Arena *arena)
{
    if (!*pod->owner.name)
        return "";
    Key top = outcome_top_owner(catalog, key_of_owner(pod));
    return arena_printf(arena, "%s %s", top.kind == KIND_OTHER ? pod->owner.kind_name : kind_name(top.kind), top.name);
}

static void add_pods(Island *island, const Catalog *catalog, Pairs pairs)
{
    Value *rows = island_add(island, island->root, "pods", VALUE_LIST);
    SPAN_EACH (pair, pairs) {
        const Object *pod = latest(pair);
        Value *row = island_add(island, rows, NULL, VALUE_LIST);
        value_append(row, island_share_text(island, pod->namespace));
        island_add_text(island, row, NULL, pod->name);
        value_append(row, island_share_text(island, workload_of(catalog, pod, &island->arena)));
        Value *before = value_append(row, pod_state(island, (const Pod *)pair->before));
        value_append(row, pair->after == pair->before ? value_alias(&island->arena, before)
                                                      : pod_state(island, (const Pod *)pair->after));
    }
}

void island_add_cluster(Island *island, const World *world, Snapshot before)
{
    g_auto(Arena) arena = {0};
    Snapshot after = snapshot_take(world, &arena);
    add_nodes(island, pair_up(before.nodes, after.nodes, &arena));
    add_pods(island, world_catalog(world), pair_up(before.pods, after.pods, &arena));
}
