#include "cli/flags/timing.h"

#include <math.h>

#include "base/error.h"

const Setting timing_settings[] = {
    {"node-monitor-grace-period", "TIME", "How long a node may be silent before it counts as lost (default: 50s).",
     SETTING_DURATION},
    {"node-monitor-period", "TIME", "From a node's failure to its NoExecute taint (default: a tenth of that).",
     SETTING_DURATION},
    {"node-startup-grace-period", "TIME", "The grace period of a node that has never reported (default: 1m).",
     SETTING_DURATION},
    {"missing-node-grace-period", "TIME", "Until the pods of a node that does not exist are deleted (default: 1m).",
     SETTING_DURATION},
    {"namespace-deletion-delay", "TIME", "Until a deleted namespace is emptied (default: 5s; in `up`, at once).",
     SETTING_DURATION},
    {"node-eviction-rate", "NUMBER", "Failed nodes a second, in each zone, whose pods are evicted (default: 0.1)."},
    {"secondary-node-eviction-rate", "NUMBER", "The same in a zone that is unhealthy and large (default: 0.01)."},
    {"unhealthy-zone-threshold", "NUMBER", "The share of unready nodes that makes a zone unhealthy (default: 0.55)."},
    {"large-cluster-size-threshold", "NUMBER", "A zone with more nodes is large (default: 50).", SETTING_NUMBER, 0,
     INT32_MAX},
    {"terminated-pod-gc-threshold", "NUMBER", "How many finished pods are kept; 0 for all (default: 12500).",
     SETTING_NUMBER, INT32_MIN, INT32_MAX},
    {"cluster-cidr", "CIDR", "The addresses of pods on real nodes (default: 10.42.0.0/16)."},
    {"node-cidr-mask-size", "NUMBER", "The prefix of each node's share of them (default: 24).", SETTING_NUMBER, 8, 30},
    {"allocate-node-cidrs", NULL, "Give every node a share, and not only those of berth's agents.", SETTING_SWITCH},
    {0},
};

static void read_duration(Settings settings, const char *name, Duration *place)
{
    *place = settings_number(settings, name, *place);
}

/* In Timings, 0 stands for the default, and a negative number for zero. */
static int64_t read_threshold(Settings settings, const char *name)
{
    int64_t given = settings_number(settings, name, 0);
    return given == 0 && settings_have(settings, name) ? -1 : given;
}

static bool read_real(Settings settings, const char *name, double *place, GError **error)
{
    const char *text = settings_text(settings, name, NULL);
    if (!text)
        return true;
    char *end;
    double given = g_ascii_strtod(text, &end);
    if (*end || !*text || !isfinite(given) || given < 0)
        return error_set(error, BERTH_ERROR_USAGE, "--%s takes a number that is not negative, not \"%s\"", name, text);
    *place = given == 0 ? -1 : given;
    return true;
}

static bool read_subnets(Settings settings, Timings *timings, GError **error)
{
    const char *range = settings_text(settings, "cluster-cidr", NULL);
    if (range && (!subnet_parse(range, &timings->cluster_cidr) || timings->cluster_cidr.prefix < 8))
        return error_set(error, BERTH_ERROR_USAGE, "--cluster-cidr takes one IPv4 range of /8 or less, not \"%s\"",
                         range);
    timings->node_cidr_mask_size = (int)settings_number(settings, "node-cidr-mask-size", 0);
    timings->allocate_node_cidrs = settings_switch(settings, "allocate-node-cidrs", false);
    Timings whole = timings_with_defaults(*timings);
    return whole.node_cidr_mask_size >= whole.cluster_cidr.prefix ||
           error_set(error, BERTH_ERROR_USAGE, "--cluster-cidr %s has no room for a /%d: raise --node-cidr-mask-size",
                     SUBNET_TEXT(whole.cluster_cidr), whole.node_cidr_mask_size);
}

bool timing_settings_read(Settings settings, Timings *timings, GError **error)
{
    read_duration(settings, "node-monitor-grace-period", &timings->node_monitor_grace_period);
    read_duration(settings, "node-monitor-period", &timings->node_monitor_period);
    read_duration(settings, "node-startup-grace-period", &timings->node_startup_grace_period);
    read_duration(settings, "missing-node-grace-period", &timings->missing_node_grace_period);
    read_duration(settings, "namespace-deletion-delay", &timings->namespace_deletion_delay);
    timings->large_cluster_size_threshold = read_threshold(settings, "large-cluster-size-threshold");
    timings->terminated_pod_gc_threshold = read_threshold(settings, "terminated-pod-gc-threshold");
    return read_subnets(settings, timings, error) &&
           read_real(settings, "node-eviction-rate", &timings->node_eviction_rate, error) &&
           read_real(settings, "secondary-node-eviction-rate", &timings->secondary_node_eviction_rate, error) &&
           read_real(settings, "unhealthy-zone-threshold", &timings->unhealthy_zone_threshold, error);
}
