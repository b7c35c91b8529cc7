/* A KubeSchedulerConfiguration, reduced to what decides. */
#pragma once
#include "api/pod_spec.h"
#include "doc/fault.h"

/* kube-scheduler's default plugins, in its order. */
typedef enum {
    PLUGIN_SCHEDULING_GATES,
    PLUGIN_PRIORITY_SORT,
    PLUGIN_NODE_UNSCHEDULABLE,
    PLUGIN_NODE_NAME,
    PLUGIN_TAINT_TOLERATION,
    PLUGIN_NODE_AFFINITY,
    PLUGIN_NODE_PORTS,
    PLUGIN_NODE_RESOURCES_FIT,
    PLUGIN_VOLUME_RESTRICTIONS,
    PLUGIN_NODE_VOLUME_LIMITS,
    PLUGIN_VOLUME_BINDING,
    PLUGIN_VOLUME_ZONE,
    PLUGIN_POD_TOPOLOGY_SPREAD,
    PLUGIN_INTER_POD_AFFINITY,
    PLUGIN_DYNAMIC_RESOURCES,
    PLUGIN_DEFAULT_PREEMPTION,
    PLUGIN_BALANCED_ALLOCATION,
    PLUGIN_IMAGE_LOCALITY,
    PLUGIN_DEFAULT_BINDER,
    PLUGIN_COUNT,
} PluginId;

const char *plugin_name(PluginId id);

typedef SPAN(PluginId) PluginIds;
typedef uint32_t PluginSet;

static inline PluginSet plugin_bit(PluginId id)
{
    return 1U << id;
}

typedef enum { STRATEGY_LEAST_ALLOCATED, STRATEGY_MOST_ALLOCATED, STRATEGY_RATIO } Strategy;

typedef struct {
    int64_t utilization; /* 0 to 100, rising. */
    int64_t score;       /* 0 to 100: ten times the figure in the file. */
} CurvePoint;

typedef struct {
    Symbol name;
    PluginIds prefilters, filters; /* In the order in which they run, which decides a node's first reason. */
    int32_t weights[PLUGIN_COUNT]; /* 0 for a plugin that does not score. */
    bool honors_gates, preempts;
    bool parses_preferences; /* NodeAffinity runs at preScore. */

    struct {
        Strategy strategy;
        Amounts weights; /* The scored resources. */
        SPAN(CurvePoint) curve;
        Symbols ignored_resources, ignored_groups;
    } fit;
    Symbols balanced_resources;
    NodeAffinity added_affinity;
    int32_t hard_affinity_weight;
    bool ignores_existing_preferences;
    SpreadConstraints default_spread;
    bool default_spread_is_system; /* Then a node need not have every topology key to be scored. */
    Duration volume_timeout;       /* How long a placed pod waits for its claims to be bound. */
} Profile;

typedef struct {
    SPAN(Profile) profiles;
    Duration first_backoff, longest_backoff; /* Between the attempts at one pod. */
    bool has_extenders;
    /* One with no managedResources is asked about every pod; any other, about the pods that ask for one of its own. */
    bool extends_every_pod;
    Symbols extended_resources;
    Arena arena;
} SchedulerConfig;

/* document is NULL for kube-scheduler's defaults. Returns NULL after adding every error to faults. */
SchedulerConfig *scheduler_config_new(const Value *document, Faults *faults);
void scheduler_config_free(SchedulerConfig *config); /* Accepts NULL. */

/* NULL when another scheduler has that name. */
const Profile *scheduler_config_profile(const SchedulerConfig *config, Symbol scheduler_name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SchedulerConfig, scheduler_config_free)
