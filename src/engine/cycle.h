/* Runs a profile's plugins for one pod, node by node. */
#pragma once
#include "engine/plugin.h"

extern const Plugin *const engine_plugins[PLUGIN_COUNT];

/* Never NULL: a plugin that neither filters nor scores has no functions. */
static inline const Plugin *plugin_of(PluginId id)
{
    return engine_plugins[id];
}

/* Prepares the filters. */
void cycle_begin(Cycle *cycle, Cluster *cluster, const Profile *profile, const Pod *pod, Arena *arena);

typedef enum {
    VERDICT_FITS,
    VERDICT_BLOCKED,  /* Removing pods may help. */
    VERDICT_HOPELESS, /* It will not. */
} Verdict;

static inline Site site_of(const Host *host)
{
    return (Site){.host = host, .residents = host->residents};
}

/* A site that can take up to more_changes changes, and then its nominees. */
Site site_open(Arena *arena, const Host *host, size_t more_changes);
void site_add(Site *site, const Resident *resident);
void site_take_back(Site *site); /* Undoes the last site_add. */

/* Puts on the nominated pods that the cycle's pod has to leave room for, and returns how many. */
size_t site_add_nominees(Site *site, const Cycle *cycle);

/* Asks one plugin. Its findings replace cycle->findings. */
bool cycle_passes(Cycle *cycle, PluginId plugin, const Site *site);

/* kube-scheduler's verdict, with and without the nominees. cycle->findings gets what its message counts. */
Verdict cycle_judge(Cycle *cycle, Site *site);
Verdict cycle_judge_host(Cycle *cycle, const Host *host);

/* The finding's reason as kube-scheduler words it. */
const char *finding_text(const Finding *finding, Arena *arena);
