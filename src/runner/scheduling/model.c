#include "runner/scheduling/model.h"

/* They bound the time that the loop is held up, whatever the size of the cluster. */
enum { MOST_NODES = 64, ENOUGH_OBJECTS = 2000, MOST_OBJECTS = 4000 };

typedef SPAN(const NodeReport *) Reports;

typedef struct {
    const Catalog *from;
    Catalog *to;
    size_t n_objects;
    Arena arena;
} Copier;

/* Accepts NULL. Returns whether it is new to the copy. */
static bool copy(Copier *copier, const Object *object)
{
    if (!object || copier->n_objects > MOST_OBJECTS ||
        catalog_get(copier->to, object->kind, object->namespace, object->name))
        return false;
    object_unref(catalog_put(copier->to, object));
    copier->n_objects++;
    return true;
}

static const void *copy_named(Copier *copier, Kind kind, Symbol namespace, const char *name)
{
    const Object *object = catalog_find(copier->from, kind, namespace, name);
    copy(copier, object);
    return object;
}

static void copy_all(Copier *copier, const CatalogList *objects)
{
    CATALOG_EACH (Object, object, objects) {
        if (copier->n_objects > MOST_OBJECTS)
            return;
        copy(copier, object);
    }
}

/* Returns whether it has a claim that is not bound. */
static bool copy_pod(Copier *copier, const Pod *pod)
{
    Symbol namespace = pod->meta.namespace;
    copy(copier, &pod->meta);
    if (copy(copier, catalog_get(copier->from, KIND_NAMESPACE, SYMBOL_EMPTY, namespace)))
        copy_all(copier, catalog_in_namespace(copier->from, KIND_BUDGET, namespace));
    bool lacks_volume = false;
    SPAN_EACH (use, pod->spec->claims) {
        const Claim *claim = copy_named(copier, KIND_CLAIM, namespace, pod_claim_name(&copier->arena, pod, use));
        if (!claim)
            continue;
        copy_named(copier, KIND_VOLUME, SYMBOL_EMPTY, claim->volume_name);
        copy_all(copier, catalog_volumes_claimed_as(copier->from, claim->meta.name));
        lacks_volume |= !claim->is_bound;
    }
    return lacks_volume;
}

static void copy_node(Copier *copier, const Node *node)
{
    copy(copier, &node->meta);
    copy_named(copier, KIND_CSI_NODE, SYMBOL_EMPTY, node->meta.name);
    copy_all(copier, catalog_on_node(copier->from, KIND_VOLUME_ATTACHMENT, node->meta.name));
    CATALOG_EACH (Pod, pod, catalog_on_node(copier->from, KIND_POD, node->meta.name)) {
        if (!pod_is_finished(pod))
            copy_pod(copier, pod);
    }
}

/* The groups take turns, so that each of the nearest has a node in the copy. */
static Reports copy_nearest_nodes(Copier *copier, NodeGroups groups)
{
    Reports taken = {0};
    for (size_t place = 0; place < MOST_NODES; place++) {
        SPAN_EACH (group, groups) {
            if (taken.n == MOST_NODES || (taken.n > 0 && copier->n_objects > ENOUGH_OBJECTS))
                return taken;
            if (place >= group->nodes.n)
                continue;
            copy_node(copier, group->nodes.items[place]->node);
            span_append(&copier->arena, taken, group->nodes.items[place]);
        }
    }
    return taken;
}

static bool object_alike(Objections a, Objections b)
{
    for (size_t i = 0; i < a.n && a.n == b.n; i++) {
        if (!g_str_equal(a.items[i].rule, b.items[i].rule) || a.items[i].culprit.amount != b.items[i].culprit.amount)
            return false;
    }
    return a.n == b.n;
}

static bool is_faithful(World *world, const Pod *pod, Reports real, Arena *arena)
{
    Explanation modelled = engine_explain_discreetly(world_engine(world), pod, arena);
    SPAN_EACH (report, modelled.nodes) {
        SPAN_EACH (original, real) {
            if ((*original)->node == report->node && !object_alike((*original)->objections, report->objections))
                return false;
        }
    }
    return true;
}

Model model_new(const Patient *patient, NodeGroups groups, Instant now)
{
    const Catalog *catalog = patient->catalog;
    Copier copier = {catalog, catalog_new()};
    copy_all(&copier, catalog_all(catalog, KIND_STORAGE_CLASS));
    copy_all(&copier, catalog_all(catalog, KIND_CSI_DRIVER));
    if (copy_pod(&copier, patient->pod)) {
        copy_all(&copier, catalog_volumes_claimed_as(catalog, SYMBOL_EMPTY));
        copy_all(&copier, catalog_all(catalog, KIND_CSI_STORAGE_CAPACITY));
    }
    Reports nodes = copy_nearest_nodes(&copier, groups);
    Model model = {world_new(copier.to, &(WorldOptions){patient->config, now}), nodes.n};
    if (copier.n_objects > MOST_OBJECTS || !is_faithful(model.world, patient->pod, nodes, &copier.arena))
        g_clear_pointer(&model.world, world_free);
    arena_clear(&copier.arena);
    return model;
}
