/* NodeVolumeLimits keeps a pod off nodes where a CSI driver cannot attach its volumes beside those already there. */
#include "engine/plugins/claims.h"

typedef struct {
    Symbol driver;
    const void *identity; /* The volume's handle, or the claim that has no volume yet. */
} Attachable;

typedef SPAN(Attachable) Attachables;

static void describe(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    const Amount *limit = finding->culprit;
    objection->rule = arena_printf(cycle->arena, "too many volumes of the driver %s", limit->name);
    objection->fact =
        arena_printf(cycle->arena, "it would have %d, and takes %d", (int)finding->amount, (int)limit->value);
}

static const Reason too_many = {
    .text = "node(s) exceed max volume count", .preemption_helps = true, .describe = describe};

static bool has(Attachables list, Attachable wanted)
{
    SPAN_EACH (item, list) {
        if (item->driver == wanted.driver && item->identity == wanted.identity)
            return true;
    }
    return false;
}

static void add(Attachables *list, Attachable item, Arena *arena)
{
    if (item.driver && *item.driver && !has(*list, item))
        span_append(arena, *list, item);
}

static Attachable attachable_of(const Cycle *cycle, const Claim *claim)
{
    const Volume *volume = volume_named(cycle, claim->volume_name);
    if (volume)
        return (Attachable){volume->driver, volume->handle};
    const StorageClass *class = class_of(cycle, claim);
    return (Attachable){class ? symbol_find(storage_provisioner_driver(class->provisioner)) : NULL, claim};
}

static void add_volumes_of(const Cycle *cycle, const Pod *pod, Attachables *list, Arena *arena)
{
    SPAN_EACH (use, pod->spec->claims) {
        const Claim *claim = claim_of(cycle, pod, use);
        if (claim)
            add(list, attachable_of(cycle, claim), arena);
    }
    SPAN_EACH (disk, pod->spec->disks)
        add(list, (Attachable){disk->driver, disk->id}, arena);
}

static const void *prepare(Cycle *cycle, const void *notes)
{
    Attachables wanted = {0};
    add_volumes_of(cycle, cycle->pod, &wanted, cycle->arena);
    bool has_limits = wanted.n > 0 && catalog_all(cycle->cluster->catalog, KIND_CSI_NODE)->n > 0;
    return has_limits ? arena_copy(cycle->arena, &wanted, sizeof wanted) : NULL;
}

static const CatalogList *attachments_on(const Cycle *cycle, const Host *host)
{
    return catalog_on_node(cycle->cluster->catalog, KIND_VOLUME_ATTACHMENT, host->node->meta.name);
}

static void filter(Cycle *cycle, const void *state, const Site *site)
{
    const Attachables *wanted = state;
    if (!site->host->csi_node)
        return;
    g_auto(Arena) scratch = {0};
    Attachables used = {0}, fresh = {0};
    SPAN_EACH (resident, site->residents)
        add_volumes_of(cycle, (*resident)->pod, &used, &scratch);
    SPAN_EACH (volume, *wanted) {
        if (!has(used, *volume))
            span_append(&scratch, fresh, *volume);
    }
    /* A volume can stay attached after its pod has gone. Upstream counts it even if it is one that this pod wants. */
    CATALOG_EACH (Attachment, attachment, attachments_on(cycle, site->host)) {
        const Volume *volume = volume_named(cycle, attachment->volume_name);
        if (volume && *volume->driver)
            add(&used, (Attachable){attachment->attacher, volume->handle}, &scratch);
    }
    SPAN_EACH (limit, site->host->csi_node->volume_limits) {
        int64_t added = 0, attached = 0;
        SPAN_EACH (volume, fresh)
            added += volume->driver == limit->name;
        SPAN_EACH (volume, used)
            attached += volume->driver == limit->name;
        if (added > 0 && attached + added > limit->value)
            cycle_object(cycle, (Finding){&too_many, limit, attached + added});
    }
}

static bool is_far_from_limits(const Cycle *cycle, const Attachables *wanted, const Host *host)
{
    int64_t at_most = (int64_t)(host->n_volumes + attachments_on(cycle, host)->n + wanted->n);
    SPAN_EACH (limit, host->csi_node->volume_limits) {
        if (at_most > limit->value)
            return false;
    }
    return true;
}

static void narrow(Cycle *cycle, const void *state, Bitset nodes)
{
    BITSET_EACH (slot, nodes) {
        const Host *host = &cycle->cluster->hosts[slot];
        if (!host->csi_node || is_far_from_limits(cycle, state, host))
            continue;
        cycle->findings.n = 0;
        filter(cycle, state, &(Site){.host = host, .residents = host->residents});
        bitset_put(nodes, slot, cycle->findings.n == 0);
    }
}

static void add_swayed(Cycle *cycle, const void *state, Bitset nodes)
{
    BITSET_EACH (slot, cycle->cluster->present) {
        const Host *host = &cycle->cluster->hosts[slot];
        if (host->csi_node && !is_far_from_limits(cycle, state, host))
            bitset_put(nodes, slot, true);
    }
}

const Plugin node_volume_limits_plugin = {
    .basis = BASIS_CLUSTER,
    .study_filter = study_volumes,
    .prepare_filter = prepare,
    .filter = filter,
    .narrow = narrow,
    .has_one_reason = true,
    .add_swayed = add_swayed,
};
