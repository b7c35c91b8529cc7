/* berth agent */
#include "cli/command.h"
#include "cli/daemon.h"
#include "cli/node_flags.h"
#include "cli/simulated_nodes.h"

static void *start(void *context, const Footing *footing, G_GNUC_UNUSED GError **error)
{
    SimulationOptions *options = context;
    options->recorder = footing->recorder;
    options->on_synced = footing->on_synced;
    options->context = footing->context;
    return simulation_new(footing->client, options);
}

static void release(void *simulation)
{
    simulation_free(simulation);
}

static Status run(const Options *options, Console *console)
{
    if (!settings_have(options->settings, FLAG_SIMULATED_NODES))
        return console_fail(console, "real containers are not supported; give --simulated-nodes NUMBER to run "
                                     "simulated nodes, or 0 to run only those that exist");
    g_auto(Arena) arena = {0};
    g_autoptr(GError) error = NULL;
    SimulationOptions simulation = {0};
    if (!simulated_nodes_read(options->settings, 0, &arena, &simulation, &error))
        return console_fail(console, "%s", error->message);
    Component component = {
        .client = {"agent"},
        .sync_check = "nodes-ready",
        .start = start,
        .free = release,
        .context = &simulation,
    };
    return daemon_run(&component, options->settings, console);
}

static const Example examples[] = {
    {"Give a control plane three simulated nodes", "berth agent --simulated-nodes 3 --kubeconfig admin.conf"},
    {"Simulate a pool of GPU nodes",
     "berth agent --simulated-nodes 2 --simulated-capacity cpu=16,nvidia.com/gpu=4 --simulated-taints gpu:NoSchedule"},
    {0},
};

const Command agent_command = {
    .name = "agent",
    .usage = "--simulated-nodes NUMBER [flags]",
    .summary = "Run simulated nodes for any API server",
    .description = "Does the kubelet's work for every node with the label berth/simulated=true, and starts no "
                   "container. Pods that are bound to such a node turn Running, and annotations make them or the node "
                   "fail. Run one for a cluster, and never for one whose real pods could land on these nodes.\n"
                   "The exit status is 0 after SIGTERM, and 2 if it cannot start.",
    .examples = examples,
    .settings = (const Setting *const[]){simulated_node_settings, node_timing_settings, connection_settings,
                                         health_port_settings, log_settings, NULL},
    .keeps_running = true,
    .run = run,
};
