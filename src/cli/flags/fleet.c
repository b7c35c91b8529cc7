#include "cli/flags/fleet.h"

#include "base/error.h"
#include "cli/flags/daemon.h"
#include "cli/flags/node.h"
#include "fleet/needs.h"
#include "server/server.h"

const Setting fleet_settings[] = {
    {"nodes", "NUMBER", "Run this many nodes with real containers (default: as many as last time).", SETTING_NUMBER, 0,
     MOST_REAL_NODES},
    {"local-registry", "PORT", "Let them pull from localhost:PORT of this machine. Repeatable.", SETTING_NUMBER, 1,
     UINT16_MAX},
    {"agent-flag", "FLAG", "Give each of their agents a flag: --agent-flag=--max-pods=20. Repeatable."},
    {0},
};

static bool is_among(const Setting *setting, const Setting *table)
{
    while (table->name && table != setting)
        table++;
    return table->name;
}

static void pass_on(const GivenSetting *given, Arena *arena, FleetOptions *options)
{
    const char *name = given->setting->name;
    if (g_str_equal(name, "local-registry"))
        span_append(arena, options->registry_ports, (int)given->number);
    else if (g_str_equal(name, "agent-flag"))
        span_append(arena, options->agent_flags, given->text);
    else if (is_among(given->setting, node_timing_settings) || is_among(given->setting, log_settings))
        span_append(arena, options->agent_flags, arena_printf(arena, "--%s=%s", name, given->text));
}

bool fleet_settings_read(Settings settings, Arena *arena, FleetOptions *options, GError **error)
{
    options->n_nodes = (size_t)settings_number(settings, "nodes", (int64_t)fleet_recall(options->data_folder));
    if (options->n_nodes == 0)
        return !(settings_have(settings, "local-registry") || settings_have(settings, "agent-flag")) ||
               error_set(error, BERTH_ERROR_USAGE, "--local-registry and --agent-flag have no effect without --nodes");
    if (settings_have(settings, "advertise-address"))
        return error_set(
            error, BERTH_ERROR_USAGE,
            "--advertise-address cannot go with --nodes, whose pods reach the server on the nodes' own link");
    /* The disk is the user's own, and may well be fuller than a node's should be. */
    span_append(arena, options->agent_flags, "--eviction-hard=memory.available<100Mi");
    span_append(arena, options->agent_flags, "--image-gc-high-threshold=100");
    SPAN_EACH (given, settings)
        pass_on(given, arena, options);
    const char *range = settings_text(settings, "service-cluster-ip-range", DEFAULT_SERVICE_RANGE);
    if (!subnet_parse(range, &options->services) || subnets_overlap(options->services, options->pods))
        return error_set(error, BERTH_ERROR_USAGE,
                         "--service-cluster-ip-range %s must be an IPv4 range apart from --cluster-cidr %s", range,
                         SUBNET_TEXT(options->pods));
    return nodes_check_needs(error);
}
