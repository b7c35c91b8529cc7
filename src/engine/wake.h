/* Which changes to a cluster can help a pod that did not fit. A pod is tried again when what a change offers meets
 * what the pod needs. */
#pragma once
#include "api/pod.h"
#include "engine/config.h"

/* A set of these. */
typedef enum {
    HELP_NODES = 1,      /* A node came, or changed in what the filters read. Every pod needs that. */
    HELP_ROOM = 2,       /* A pod no longer stands where it stood. */
    HELP_NEIGHBOURS = 4, /* What affinity or spread counts has changed. */
    HELP_STORAGE = 8,
    HELP_SETS = 16, /* How many sets there are. */
} Help;

/* before is NULL for a new object, after for a removed one. Heartbeats and other news of status offer nothing. */
Help wake_offer(const Object *before, const Object *after);

Help wake_needs(const SchedulerConfig *config, const PodSpec *spec);

/* The same, or less, where it is known which plugins turned the pod away. */
Help wake_needs_after(const SchedulerConfig *config, const PodSpec *spec, PluginSet objectors);

/* Whether two pods, or two versions of one, agree in all that the plugins read of them. */
static inline bool pods_ask_the_same(const Pod *a, const Pod *b)
{
    return a->spec == b->spec && a->meta.labels == b->meta.labels;
}
