/* NodeName keeps a pod to the node that it names. Such a pod counts as bound and is not queued, so this speaks only
 * when the engine is asked about one directly. */
#include "engine/plugin.h"

static void describe(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    objection->rule = arena_printf(cycle->arena, "the pod names the node %s", cycle->pod->node);
}

static const Reason other_name = {.text = "node(s) didn't match the requested node name", .describe = describe};

static const void *prepare(Cycle *cycle, const void *notes)
{
    return *cycle->pod->node ? cycle->pod->node : NULL;
}

static void filter(Cycle *cycle, const void *name, const Site *site)
{
    if (site->host->node->meta.name != name)
        cycle_object(cycle, (Finding){.reason = &other_name});
}

const Plugin node_name_plugin = {
    .basis = BASIS_CLUSTER, /* The name is the pod's own, so nothing can be kept for its spec. */
    .prepare_filter = prepare,
    .filter = filter,
    .has_one_reason = true,
};
