/* berth controllers */
#include "runner/controllers.h"
#include "cli/command.h"
#include "cli/daemon/daemon.h"
#include "cli/flags/timing.h"

/* kube-controller-manager allows 20 requests a second to each of its controllers. Here they share one limit. */
enum { USUAL_PORT = 10257, USUAL_QPS = 200, USUAL_BURST = 300 };

static const Setting own_settings[] = {
    {"root-ca-file", "FILE", "The certificates to publish as kube-root-ca.crt in each namespace."},
    {0},
};

static void *start(void *timings, const Footing *footing, G_GNUC_UNUSED GError **error)
{
    ControllersOptions options = {*(const Timings *)timings, footing->recorder, footing->on_synced, footing->context};
    return controllers_new(footing->client, &options);
}

static void lead(void *controllers, const Election *election)
{
    controllers_lead(controllers, election);
}

static void stop(void *controllers, Callback *on_done, void *context)
{
    controllers_finish(controllers, on_done, context);
}

static void release(void *controllers)
{
    controllers_free(controllers);
}

static Status run(const Options *options, Console *console)
{
    g_autoptr(GError) error = NULL;
    g_auto(Arena) arena = {0};
    const char *root_ca = NULL;
    if (!settings_read_file(options->settings, "root-ca-file", &arena, &root_ca, &error))
        return console_fail(console, "%s", error->message);
    if (root_ca && (!strstr(root_ca, "-----BEGIN CERTIFICATE-----") || strstr(root_ca, "PRIVATE KEY")))
        return console_fail(console, "--root-ca-file: %s must hold certificates in PEM, and no key",
                            settings_text(options->settings, "root-ca-file", ""));
    Timings timings = {.root_ca = root_ca};
    if (!timing_settings_read(options->settings, &timings, &error))
        return console_fail(console, "%s", error->message);
    Component component = {
        .client = {"controllers", USUAL_QPS, USUAL_BURST},
        .lease = "kube-controller-manager",
        .port = USUAL_PORT,
        .start = start,
        .lead = lead,
        .stop = stop,
        .free = release,
        .context = &timings,
    };
    return daemon_run(&component, options->settings, console);
}

static const Example examples[] = {
    {"Run the controllers of a berth server", "berth controllers --kubeconfig data/kubeconfig"},
    {"Notice a lost node sooner", "berth controllers --node-monitor-grace-period 10s"},
    {0},
};

const Command controllers_command = {
    .name = "controllers",
    .usage = "[flags]",
    .summary = "Run the controllers of a live cluster",
    .description = "Keeps workloads, nodes, endpoints, volumes and namespaces as kube-controller-manager does, under "
                   "its Lease, so that only one of the two acts at a time. It signs no certificates, attaches no "
                   "volumes and scales nothing by metrics. Health and metrics are on port 10257.\n"
                   "The exit status is 0 after SIGTERM, 1 after a lost lease, and 2 if it cannot start.",
    .examples = examples,
    .settings = (const Setting *const[]){connection_settings, election_settings, timing_settings, own_settings,
                                         health_port_settings, log_settings, NULL},
    .keeps_running = true,
    .run = run,
};
