/* Remedies that lower a request. The amounts are read from the pod, which has what limits and LimitRanges gave it, and
 * written to the template. The largest containers give way first. */
#include "control/documents.h"
#include "plan/fixes/remedy.h"

enum { DEEPEST_CUT = 20, COST_OF_A_FULL_CUT = 40, COST_OF_DROPPING = 70 };

static const char *const container_lists[] = {"initContainers", "containers"};

static int64_t request_of(Arena *arena, const Value *holder, const char *resource)
{
    return amounts_get(amounts_read(arena, value_at(holder, "resources.requests")), resource);
}

static const char *exact_text(Arena *arena, const char *resource, int64_t amount)
{
    if (g_str_equal(resource, "cpu"))
        return quantity_format(arena, (Quantity){amount * NANOS_PER_MILLI, QUANTITY_DECIMAL});
    bool is_binary = amount % 1024 == 0 && !resource_is_extended(resource);
    return quantity_format(arena, (Quantity){amount * NANOS_PER_UNIT, is_binary ? QUANTITY_BINARY : QUANTITY_DECIMAL});
}

/* Rounds down by a tenth at most, or a fifth for a few millicores. */
static int64_t tidy(const char *resource, int64_t amount)
{
    int64_t step = 1;
    if (g_str_equal(resource, "cpu"))
        step = amount >= 2000 ? 100 : amount >= 500 ? 50 : amount >= 50 ? 10 : 1;
    else if (!resource_is_extended(resource))
        while (step <= amount / 32)
            step *= 2;
    return amount - amount % step;
}

static void set_request(Arena *arena, Value *holder, const char *resource, int64_t amount)
{
    const char *text = exact_text(arena, resource, amount);
    value_set_text(arena, document_map(arena, holder, "resources.requests"), resource, text);
    if (resource_is_scalar(resource)) /* These cannot be overcommitted. */
        value_set_text(arena, document_map(arena, holder, "resources.limits"), resource, text);
}

/* Sets a request of cap in target wherever the pod asks for more, and lists those places in names. */
static void apply_cap(Arena *arena, const Value *pod, Value *target, const char *resource, int64_t cap, GString *names)
{
    if (request_of(arena, pod, resource) > cap) {
        set_request(arena, target, resource, cap);
        g_string_append(names, "the whole pod");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(container_lists); i++) {
        VALUE_EACH (container, value_get(pod, container_lists[i])) {
            const char *name = value_text_at(container, "name");
            Value *edited = value_find(value_get(target, container_lists[i]), "name", name);
            if (!edited || request_of(arena, container, resource) <= cap)
                continue;
            set_request(arena, edited, resource, cap);
            g_string_append_printf(names, "%s%scontainer %s", names->len ? " and " : "", i ? "" : "init ", name);
        }
    }
}

/* The pod's request under a cap. */
static int64_t total_under(const Pod *pod, const char *resource, int64_t cap)
{
    g_auto(Arena) arena = {0};
    g_autoptr(GString) names = g_string_new(NULL);
    Value *capped = packed_open(&arena, pod->spec->document);
    apply_cap(&arena, packed_open(&arena, pod->spec->document), capped, resource, cap, names);
    int64_t of_pod = amounts_get(resources_of_pod(&arena, capped, "requests", NULL), resource);
    value_remove(capped, "resources"); /* The containers may not ask for more than the whole pod does. */
    return MAX(of_pod, amounts_get(resources_of_pod(&arena, capped, "requests", NULL), resource));
}

static int64_t largest_cap(const Pod *pod, const char *resource, int64_t total)
{
    int64_t low = 0, high = total;
    if (total_under(pod, resource, high) <= total)
        return high;
    while (low < high) {
        int64_t middle = high - (high - low) / 2;
        if (total_under(pod, resource, middle) <= total)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static const char *quality_caveat(const Value *pod_spec, const char *resource)
{
    bool counts = g_str_equal(resource, "cpu") || g_str_equal(resource, "memory");
    return counts && g_str_equal(resources_qos_class(pod_spec), "Guaranteed")
               ? "The limit stays, so the QoS class falls from Guaranteed to Burstable."
               : NULL;
}

static bool lower_to(Proposal *proposal, const Scene *scene, const char *resource, int64_t total)
{
    Arena *arena = scene->arena;
    const Pod *pod = scene->subject->pod;
    int64_t request = amounts_get(pod->spec->requests, resource);
    if (total <= 0 || total < request / DEEPEST_CUT || total >= amounts_get(scene->pod->spec->requests, resource))
        return false;
    int64_t cap = tidy(resource, largest_cap(pod, resource, total));
    const Value *spec = packed_open(arena, pod->spec->document);
    g_autoptr(GString) names = g_string_new(NULL);
    apply_cap(arena, spec, scene_spec(scene, proposal), resource, cap, names);
    Clause clause = {
        CHANGE_LOWER,
        resource,
        arena_printf(arena, "lower the %s request of %s in %s to %s", resource, names->str, scene_name(scene),
                     exact_text(arena, resource, cap)),
        (int)(COST_OF_A_FULL_CUT * (1 - (double)total / (double)MAX(request, 1))),
        quality_caveat(spec, resource),
    };
    return cap > 0 && names->len > 0 && proposal_add(arena, proposal, clause);
}

/* The largest request of which count pods fit on the nodes like the scene's. With reclaims, the subject's own pods are
 * taken to be gone. */
static int64_t largest_share(const Scene *scene, Symbol resource, int64_t count, bool reclaims)
{
    g_auto(Arena) arena = {0};
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    int64_t *rooms = arena_new(&arena, int64_t, scene->alike.n);
    for (size_t i = 0; i < scene->alike.n; i++) {
        const Node *node = scene->alike.items[i];
        rooms[i] =
            amounts_get(node->allocatable, resource) - engine_requested(world_engine(scene->world), node, resource);
        g_hash_table_insert(by_name, (void *)node->meta.name, &rooms[i]);
    }
    SPAN_EACH (own, scene->standing->pods) {
        int64_t *room = reclaims ? g_hash_table_lookup(by_name, (*own)->node) : NULL;
        if (room)
            *room += amounts_get((*own)->spec->requests, resource);
    }
    int64_t low = 0, high = amounts_get(scene->pod->spec->requests, resource);
    while (low < high) {
        int64_t middle = high - (high - low) / 2, fitting = 0;
        for (size_t i = 0; i < scene->alike.n && fitting < count; i++)
            fitting += CLAMP(rooms[i] / middle, 0, count);
        if (fitting >= count)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* To what is free now: for all that wait if that leaves each enough, and else for one. */
bool remedy_lower_to_room(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    int64_t share = largest_share(scene, culprit->key, standing_shortfall(scene->standing), false);
    if (subject_is(scene->subject, KIND_DAEMON_SET) ||
        share < amounts_get(scene->pod->spec->requests, culprit->key) / DEEPEST_CUT || share == 0)
        share = culprit->amount;
    return lower_to(proposal, scene, culprit->key, MIN(share, culprit->amount));
}

/* To what every replica can have once all are replaced. */
bool remedy_lower_for_all(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    return scene->subject->workload && !subject_is(scene->subject, KIND_DAEMON_SET) && scene->standing->placed > 0 &&
           lower_to(proposal, scene, culprit->key, largest_share(scene, culprit->key, scene->standing->desired, true));
}

/* For a device that no node has. */
bool remedy_drop_request(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    if (!resource_is_extended(culprit->key))
        return false;
    CATALOG_EACH (Node, node, catalog_all(scene->catalog, KIND_NODE)) {
        if (amounts_get(node->allocatable, culprit->key) > 0)
            return false;
    }
    const Value *spec = scene_spec(scene, proposal);
    for (size_t i = 0; i < G_N_ELEMENTS(container_lists); i++) {
        VALUE_EACH (container, value_get(spec, container_lists[i])) {
            VALUE_EACH (side, value_get(container, "resources")) {
                if (side->type == VALUE_MAP)
                    value_remove(side, culprit->key);
            }
        }
    }
    const char *text = arena_printf(scene->arena, "drop the request for %s in %s", culprit->key, scene_name(scene));
    return proposal_add(scene->arena, proposal,
                        (Clause){CHANGE_LOWER, culprit->key, text, COST_OF_DROPPING, "The pod then runs without it."});
}
