#include "engine/plugins/claims.h"

const void *study_volumes(Cycle *cycle)
{
    return cycle->spec->claims.n + cycle->spec->disks.n > 0 ? cycle->spec : NULL;
}

const Claim *claim_of(const Cycle *cycle, const Pod *pod, const ClaimUse *use)
{
    Symbol name = use->is_ephemeral ? symbol_find(pod_claim_name(cycle->arena, pod, use)) : use->name;
    return catalog_get(cycle->cluster->catalog, KIND_CLAIM, pod->meta.namespace, name);
}

const Volume *volume_named(const Cycle *cycle, Symbol name)
{
    return catalog_get(cycle->cluster->catalog, KIND_VOLUME, SYMBOL_EMPTY, name);
}

const StorageClass *class_of(const Cycle *cycle, const Claim *claim)
{
    return catalog_get(cycle->cluster->catalog, KIND_STORAGE_CLASS, SYMBOL_EMPTY, claim->terms.class_name);
}

const void *refuse_missing_claim(Cycle *cycle, PluginId plugin, const ClaimUse *use)
{
    Arena *arena = cycle->arena;
    const char *name = pod_claim_name(arena, cycle->pod, use);
    const char *message =
        use->is_ephemeral
            ? arena_printf(arena, "waiting for ephemeral volume controller to create the persistentvolumeclaim \"%s\"",
                           name)
            : arena_printf(arena, "persistentvolumeclaim \"%s\" not found", name);
    return cycle_refuse(
        cycle, plugin, message,
        arena_printf(arena, "claim %s does not exist in namespace %s", name, cycle->pod->meta.namespace));
}
