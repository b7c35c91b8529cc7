#include "agent/machine/victims.h"

#define STORAGE "ephemeral-storage"

static int64_t container_amount(const ContainerUse *container, Scarcity scarcity)
{
    return scarcity == SCARCE_MEMORY ? container->memory : container->bytes;
}

static int64_t pod_amount(const PodUse *use, Scarcity scarcity)
{
    if (scarcity == SCARCE_INODES || scarcity == SCARCE_PIDS)
        return scarcity == SCARCE_INODES ? use->inodes : use->processes;
    int64_t sum = 0;
    SPAN_EACH (container, use->containers)
        sum += container_amount(container, scarcity);
    SPAN_EACH (volume, use->volumes)
        sum += scarcity == SCARCE_BYTES ? volume->bytes : 0;
    return sum;
}

static int64_t excess(const PodUse *use, Scarcity scarcity)
{
    return pod_amount(use, scarcity) - amounts_get(use->pod->spec->requests, scarcity_name(scarcity));
}

static bool goes_before(const PodUse *a, const PodUse *b, Scarcity scarcity)
{
    /* A pod of which nothing is known has not started, so little is lost with it. */
    if (scarcity != SCARCE_PIDS && a->is_measured != b->is_measured)
        return b->is_measured;
    if (scarcity != SCARCE_PIDS && (excess(a, scarcity) > 0) != (excess(b, scarcity) > 0))
        return excess(a, scarcity) > 0;
    if (a->pod->spec->priority != b->pod->spec->priority)
        return a->pod->spec->priority < b->pod->spec->priority;
    if (a->is_measured != b->is_measured)
        return b->is_measured;
    return excess(a, scarcity) > excess(b, scarcity);
}

const PodUse *victim_choose(PodUses uses, Scarcity scarcity)
{
    const PodUse *first = NULL;
    SPAN_EACH (use, uses) {
        if (!pod_is_critical(use->pod) && (!first || goes_before(use, first, scarcity)))
            first = use;
    }
    return first;
}

/* side is "resources.requests" or "resources.limits". */
static Quantity stated(const Value *spec, const char *container, const char *side, const char *resource)
{
    const Value *found = value_find(value_get(spec, "containers"), "name", container)
                             ?: value_find(value_get(spec, "initContainers"), "name", container);
    return quantity_of(value_get(value_at(found, side), resource));
}

static void name_excess(Arena *arena, GString *message, const char *kind, const char *name, int64_t used,
                        Quantity request, const char *resource)
{
    Quantity use = {used * NANOS_PER_UNIT, QUANTITY_BINARY};
    if (use.nanos > request.nanos)
        g_string_append_printf(message, "%s %s was using %s, request is %s, has larger consumption of %s. ", kind, name,
                               quantity_format(arena, use), quantity_format(arena, request), resource);
}

const char *victim_message(Arena *arena, const PodUse *victim, const Shortage *shortage)
{
    const char *resource = scarcity_name(shortage->scarcity);
    const Value *spec = packed_open(arena, victim->pod->spec->document);
    g_autoptr(GString) message = g_string_new(NULL);
    g_string_printf(message, "The node was low on resource: %s. Threshold quantity: %s, available: %s. ", resource,
                    quantity_format(arena, shortage->threshold), quantity_format(arena, shortage->available));
    if (shortage->scarcity != SCARCE_MEMORY && shortage->scarcity != SCARCE_BYTES)
        return arena_strdup(arena, message->str);
    const Value *of_pod = value_get(value_at(spec, "resources.requests"), resource);
    if (of_pod)
        name_excess(arena, message, "Pod", victim->pod->meta.name, pod_amount(victim, shortage->scarcity),
                    quantity_of(of_pod), resource);
    SPAN_EACH (container, victim->containers)
        name_excess(arena, message, "Container", container->name, container_amount(container, shortage->scarcity),
                    stated(spec, container->name, "resources.requests", resource), resource);
    return arena_strdup(arena, message->str);
}

bool victim_has_storage_limit(const Pod *pod)
{
    if (amounts_get(pod->spec->limits, STORAGE) > 0)
        return true;
    g_auto(Arena) arena = {0};
    VALUE_EACH (volume,
                pod->spec->has_empty_dir ? value_get(packed_open(&arena, pod->spec->document), "volumes") : NULL) {
        if (value_at(volume, "emptyDir.sizeLimit") && !*value_text_at(volume, "emptyDir.medium"))
            return true;
    }
    return false;
}

static bool breaks(int64_t used, Quantity limit)
{
    return limit.nanos > 0 && used * NANOS_PER_UNIT > limit.nanos;
}

const char *victim_broken_limit(Arena *arena, const PodUse *use)
{
    if (pod_is_critical(use->pod))
        return NULL;
    const Value *spec = packed_open(arena, use->pod->spec->document);
    SPAN_EACH (volume, use->volumes) {
        Quantity limit =
            quantity_of(value_at(value_find(value_get(spec, "volumes"), "name", volume->name), "emptyDir.sizeLimit"));
        if (breaks(volume->bytes, limit))
            return arena_printf(arena, "Usage of EmptyDir volume \"%s\" exceeds the limit \"%s\". ", volume->name,
                                quantity_format(arena, limit));
    }
    Totals limits = resources_total_of_pod(arena, spec, "limits", NULL);
    SPAN_EACH (limit, limits) {
        if (g_str_equal(limit->name, STORAGE) && breaks(pod_amount(use, SCARCE_BYTES), limit->quantity))
            return arena_printf(arena, "Pod ephemeral local storage usage exceeds the total limit of containers %s. ",
                                quantity_format(arena, limit->quantity));
    }
    SPAN_EACH (container, use->containers) {
        Quantity limit = stated(spec, container->name, "resources.limits", STORAGE);
        if (breaks(container->bytes, limit))
            return arena_printf(arena, "Container %s exceeded its local ephemeral storage limit \"%s\". ",
                                container->name, quantity_format(arena, limit));
    }
    return NULL;
}
