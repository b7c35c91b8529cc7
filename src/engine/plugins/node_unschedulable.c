/* NodeUnschedulable keeps a pod off cordoned nodes, unless it tolerates the taint that stands for a cordon. */
#include "engine/plugin.h"

static void describe(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    objection->rule = "the node is cordoned";
    objection->culprit.kind = CULPRIT_CORDON;
}

static const Reason cordoned = {.text = "node(s) were unschedulable", .describe = describe};

static const void *study(Cycle *cycle)
{
    if (cycle->cluster->n_cordoned == 0)
        return NULL;
    const Taint cordon = {symbol_in(cycle->arena, TAINT_UNSCHEDULABLE), SYMBOL_EMPTY, EFFECT_NO_SCHEDULE};
    return tolerations_match(cycle->spec->tolerations, &cordon) ? NULL : cycle->spec;
}

static void filter(Cycle *cycle, const void *state, const Site *site)
{
    if (site->host->node->unschedulable)
        cycle_object(cycle, (Finding){.reason = &cordoned});
}

static void narrow(Cycle *cycle, const void *state, Bitset nodes)
{
    bitset_subtract(nodes, cycle->cluster->cordoned);
}

const Plugin node_unschedulable_plugin = {
    .basis = BASIS_NODE,
    .study_filter = study,
    .filter = filter,
    .narrow = narrow,
    .has_one_reason = true,
};
