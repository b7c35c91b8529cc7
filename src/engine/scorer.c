#include "engine/scorer.h"

static bool prepare(Cycle *cycle, PluginId id, Bitset audience, Scorers *scorers)
{
    const void *state = cycle_prepare_score(cycle, id, audience);
    if (state)
        *span_next(*scorers) = (Scorer){id, plugin_of(id), state, audience, cycle->profile->weights[id]};
    return state != NULL;
}

void scorers_of_resources(Cycle *cycle, Scorers *scorers)
{
    scorers->n = 0;
    for (PluginId id = 0; id < PLUGIN_COUNT; id++) {
        if (plugin_of(id)->basis == BASIS_REQUESTS)
            prepare(cycle, id, cycle->cluster->present, scorers);
    }
}

void scorers_of_rules(Cycle *cycle, Bitset feasible, Scorers *scorers)
{
    Bitset audience = {0};
    scorers->n = 0;
    for (PluginId id = 0; id < PLUGIN_COUNT; id++) {
        const Plugin *plugin = plugin_of(id);
        if (!plugin->score || plugin->basis == BASIS_REQUESTS || (plugin->is_uniform && plugin->is_uniform(cycle)))
            continue;
        if (!audience.words)
            audience = bitset_clone(cycle->arena, feasible);
        if (prepare(cycle, id, audience, scorers))
            audience.words = NULL;
    }
}
