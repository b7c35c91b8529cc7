/* berth scheduler */
#include "runner/scheduler.h"
#include "cli/command.h"
#include "cli/daemon/daemon.h"
#include "cli/daemon/scheduler_setup.h"
#include "net/log.h"

enum { USUAL_PORT = 10259, USUAL_QPS = 50, USUAL_BURST = 100 };

static const Setting own_settings[] = {
    {"config", "FILE", "A KubeSchedulerConfiguration, whose profiles are served."},
    {"scheduler-name", "NAME", "With no --config, the schedulerName to serve (default: berth)."},
    {"explain-pending", NULL, "Add an event to a Pending pod that names what blocks it (default: true).",
     SETTING_SWITCH},
    {0},
};

/* kube-scheduler's flags that mean nothing here, taken so that its command line works. The help leaves them out. */
static const Setting idle_settings[] = {
    {"allow-metric-labels", "LIST"},
    {"allow-metric-labels-manifest", "FILE"},
    {"authentication-token-webhook-cache-ttl", "TIME"},
    {"authentication-tolerate-lookup-failure", .type = SETTING_SWITCH},
    {"cert-dir", "FOLDER"},
    {"contention-profiling", .type = SETTING_SWITCH},
    {"disable-http2-serving", .type = SETTING_SWITCH},
    {"disabled-metrics", "LIST"},
    {"emulated-version", "LIST"},
    {"feature-gates", "LIST"},
    {"http2-max-streams-per-connection", "NUMBER"},
    {"log-flush-frequency", "TIME"},
    {"log-json-info-buffer-size", "SIZE"},
    {"log-json-split-stream", .type = SETTING_SWITCH},
    {"log-text-info-buffer-size", "SIZE"},
    {"log-text-split-stream", .type = SETTING_SWITCH},
    {"permit-address-sharing", .type = SETTING_SWITCH},
    {"pod-max-in-unschedulable-pods-duration", "TIME"},
    {"profiling", .type = SETTING_SWITCH},
    {"requestheader-allowed-names", "LIST"},
    {"requestheader-client-ca-file", "FILE"},
    {"requestheader-extra-headers-prefix", "LIST"},
    {"requestheader-group-headers", "LIST"},
    {"requestheader-uid-headers", "LIST"},
    {"requestheader-username-headers", "LIST"},
    {"show-hidden-metrics-for-version", "VERSION"},
    {"tls-sni-cert-key", "FILES"},
    {"vmodule", "LIST"},
    {0},
};

static void *start(void *context, const Footing *footing, G_GNUC_UNUSED GError **error)
{
    const SchedulerSetup *setup = context;
    for (const Setting *setting = idle_settings; setting->name; setting++) {
        if (settings_have(setup->settings, setting->name))
            log_warning("a flag has no effect", "flag", setting->name);
    }
    SPAN_EACH (profile, setup->config->profiles)
        log_info("serving pods", "schedulerName", profile->name);
    SchedulerOptions options = {
        .config = setup->config,
        .recorder = footing->recorder,
        .metrics = footing->metrics,
        .omits_explanations = !settings_switch(setup->settings, "explain-pending", true),
        .on_synced = footing->on_synced,
        .context = footing->context,
    };
    return scheduler_new(footing->client, &options);
}

static void lead(void *scheduler, const Election *election)
{
    scheduler_lead(scheduler, election);
}

static void stop(void *scheduler, Callback *on_done, void *context)
{
    scheduler_stop(scheduler, on_done, context);
}

static void release(void *scheduler)
{
    scheduler_free(scheduler);
}

static Status run(const Options *options, Console *console)
{
    g_auto(SchedulerSetup) setup = {0};
    if (!scheduler_setup_read(&setup, options->settings, "berth", console))
        return STATUS_ERROR;
    Component component = {
        .client = {"scheduler", USUAL_QPS, USUAL_BURST},
        .lease = setup.usual_lease,
        .port = USUAL_PORT,
        .sync_check = "sched-handler-sync",
        .start = start,
        .lead = lead,
        .stop = stop,
        .free = release,
        .context = &setup,
    };
    return daemon_run(&component, setup.settings, console);
}

static const Example examples[] = {
    {"Run beside kube-scheduler, for pods with schedulerName: berth", "berth scheduler --secure-port 0"},
    {"Take kube-scheduler's place, and its lease", "berth scheduler --scheduler-name default-scheduler"},
    {"Serve the profiles of a kube-scheduler's configuration", "berth scheduler --config scheduler.yaml"},
    {0},
};

const Command scheduler_command = {
    .name = "scheduler",
    .usage = "[flags]",
    .summary = "Schedule the pods of a live cluster",
    .description = "Binds pods to nodes as kube-scheduler does, and takes its flags and its configuration file. Unless "
                   "told otherwise it serves only pods with schedulerName: berth, under a Lease of that name, so it "
                   "is safe beside kube-scheduler. Health and metrics are on port 10259.\n"
                   "The exit status is 0 after SIGTERM, 1 after a lost lease, and 2 if it cannot start.",
    .examples = examples,
    .settings = (const Setting *const[]){own_settings, connection_settings, election_settings, health_port_settings,
                                         log_settings, idle_settings, NULL},
    .keeps_running = true,
    .run = run,
};
