/* NodeResourcesBalancedAllocation favours nodes whose resources would be used in equal shares. */
#include "engine/plugins/loads.h"

static const void *study(Cycle *cycle)
{
    Loads *loads = loads_new(cycle, cycle->profile->balanced_resources.n);
    SPAN_EACH (resource, cycle->profile->balanced_resources)
        loads_add(cycle, loads, *resource, 1, false);
    /* Pods that ask for nothing change no balance, and would all pile onto the most balanced node. */
    SPAN_EACH (load, *loads) {
        if (load->request != 0)
            return loads;
    }
    return NULL;
}

static int64_t score(Cycle *cycle, const void *state, const Host *host)
{
    const Loads *loads = state;
    return load_balance_score(loads->items, loads->n, host->slot);
}

static bool score_all(Cycle *cycle, const void *state, int32_t *column, int32_t factor)
{
    const Loads *loads = state;
    if (loads->n != 2 || loads->beyond_kernels)
        return false;
    cycle->cluster->kernels->balance(column, cycle->cluster->width, factor, loads->items[0], loads->items[1]);
    return true;
}

static bool add_to_formula(Cycle *cycle, const void *state, Formula *formula, int32_t factor)
{
    const Loads *loads = state;
    if (loads->n != AXES || !loads_suit_tree(cycle->cluster, loads))
        return false;
    formula->balance_factor = factor;
    SPAN_EACH (load, *loads)
        formula->requests[loads_axis(cycle->cluster, load)] = load->request;
    return loads->items[0].allocatable != loads->items[1].allocatable;
}

const Plugin balanced_allocation_plugin = {
    .basis = BASIS_REQUESTS,
    .study_score = study,
    .score = score,
    .score_all = score_all,
    .add_to_formula = add_to_formula,
};
