/* berth agent */
#include "base/error.h"
#include "cli/command.h"
#include "cli/daemon/daemon.h"
#include "cli/flags/eviction.h"
#include "cli/flags/join.h"
#include "cli/flags/machine.h"
#include "cli/flags/node.h"
#include "cli/flags/simulated_nodes.h"

/* Each is a connection of its own, and the node is to stay small. */
enum { MACHINE_CALLS_IN_FLIGHT = 4 };

/* Names the first flag of table that was given. */
static bool refuse_flags(Settings settings, const Setting *table, const char *why, GError **error)
{
    for (const Setting *setting = table; setting->name; setting++) {
        if (settings_have(settings, setting->name))
            return error_set(error, BERTH_ERROR_USAGE, "--%s %s", setting->name, why);
    }
    return true;
}

static void *start_simulation(void *context, const Footing *footing, G_GNUC_UNUSED GError **error)
{
    SimulationOptions *options = context;
    options->recorder = footing->recorder;
    options->on_synced = footing->on_synced;
    options->context = footing->context;
    return simulation_new(footing->client, options);
}

static void free_simulation(void *simulation)
{
    simulation_free(simulation);
}

static Status run_simulation(Settings settings, Console *console)
{
    const char *why = "is for a real node, and has no effect with --" FLAG_SIMULATED_NODES;
    g_auto(Arena) arena = {0};
    g_autoptr(GError) error = NULL;
    SimulationOptions simulation = {0};
    if (!refuse_flags(settings, machine_settings, why, &error) ||
        !refuse_flags(settings, eviction_settings, why, &error) ||
        !refuse_flags(settings, join_settings, why, &error) ||
        !simulated_nodes_read(settings, 0, &arena, &simulation, &error))
        return console_fail(console, "%s", error->message);
    Component component = {
        .client = {"agent"},
        .sync_check = "nodes-ready",
        .start = start_simulation,
        .free = free_simulation,
        .context = &simulation,
    };
    return daemon_run(&component, settings, console);
}

typedef struct {
    MachineOptions options;
    Membership *membership; /* NULL for a node that brings its own credentials. */
    Machine *machine;
} RealNode;

static void on_renewed(void *machine)
{
    machine_reload_keys(machine);
}

static void *start_machine(void *context, const Footing *footing, GError **error)
{
    RealNode *node = context;
    node->options.recorder = footing->recorder;
    node->options.on_synced = footing->on_synced;
    node->options.context = footing->context;
    node->machine = machine_new(footing->client, &node->options, error);
    if (node->machine && node->membership)
        membership_keep(node->membership, client_loop(footing->client), on_renewed, node->machine);
    return node->machine ? node : NULL;
}

static void free_machine(void *self)
{
    RealNode *node = self;
    membership_stop(node->membership);
    machine_free(node->machine);
}

static Status run_machine(Settings settings, Console *console)
{
    g_auto(Arena) arena = {0};
    g_autoptr(GError) error = NULL;
    RealNode node = {0};
    if (!refuse_flags(settings, simulated_node_settings, "has no effect without --" FLAG_SIMULATED_NODES, &error) ||
        !machine_settings_read(settings, &arena, &node.options, &error) || !log_settings_apply(settings, &error))
        return console_fail(console, "%s", error->message);
    const char *root = node.options.setup.root_dir;
    g_autoptr(Membership) membership = NULL;
    if (join_is_wanted(settings, root)) {
        MembershipOptions joining = {root, node.options.name};
        if (join_settings_read(settings, &arena, &joining, &error))
            node.membership = membership = membership_open(&joining, &error);
        if (!membership)
            return error ? console_fail(console, "%s", error->message) : STATUS_OK;
        Papers papers = membership_papers(membership);
        join_settings_complete(&settings, &arena, &papers);
        node.options.keys = papers.port_keys;
    }
    Component component = {
        .client = {"agent", .most_in_flight = MACHINE_CALLS_IN_FLIGHT},
        .sync_check = "node-registered",
        .start = start_machine,
        .free = free_machine,
        .context = &node,
    };
    return daemon_run(&component, settings, console);
}

static Status run(const Options *options, Console *console)
{
    return settings_have(options->settings, FLAG_SIMULATED_NODES) ? run_simulation(options->settings, console)
                                                                  : run_machine(options->settings, console);
}

static const Example examples[] = {
    {"Make this machine a node, on its containerd", "berth agent --kubeconfig node.conf --node-labels disk=ssd"},
    {"Join a cluster of berth servers", "berth agent --server https://10.0.0.1:6443 --token TOKEN"},
    {"Give a control plane three simulated nodes", "berth agent --simulated-nodes 3 --kubeconfig admin.conf"},
    {"Simulate a pool of GPU nodes",
     "berth agent --simulated-nodes 2 --simulated-capacity cpu=16,nvidia.com/gpu=4 --simulated-taints gpu:NoSchedule"},
    {0},
};

const Command agent_command = {
    .name = "agent",
    .usage = "[--simulated-nodes NUMBER] [flags]",
    .summary = "Run a real node, or simulated ones, for any API server",
    .description =
        "Makes this machine a node: does the work of the kubelet, kube-proxy and the cluster's DNS, on a "
        "containerd that runs already. This takes root. The containers outlive the agent, which adopts them "
        "when it starts again.\n"
        "With --simulated-nodes it starts no container, and does the kubelet's work for every node with the "
        "label berth/simulated=true. Pods that are bound to such a node turn Running, and annotations make "
        "them or the node fail. Run one for a cluster, and never for one whose real pods could land on these "
        "nodes.\n"
        "The exit status is 0 after SIGTERM, and 2 if it cannot start.",
    .examples = examples,
    .settings = (const Setting *const[]){machine_settings, join_settings, eviction_settings, node_timing_settings,
                                         simulated_node_settings, connection_settings, health_port_settings,
                                         log_settings, NULL},
    .keeps_running = true,
    .run = run,
};
