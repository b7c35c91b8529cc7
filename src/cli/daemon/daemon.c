#include "cli/daemon/daemon.h"

#include "net/log.h"

/* Together these stay within the 30 seconds that a pod has to end. */
static const Duration finish_limit = 15 * INSTANT_SECOND, flush_limit = 2 * INSTANT_SECOND,
                      resign_limit = 5 * INSTANT_SECOND;
static const Duration flush_poll = INSTANT_SECOND / 100;

const Metric leader_metric = {
    "leader_election_master_status", "1 while this instance holds the lease, else 0.", METRIC_GAUGE, {"name"}};

typedef struct {
    const Component *component;
    void *self;
    Loop *loop;
    Footing footing;
    HealthCheck checks[5];
    HealthPort *port;
    ElectionOptions standing;
    Election *election;
    Series *leader_status;
    bool is_synced, has_won, has_lost, is_stopping;
    /* Set by whatever the daemon waits for. */
    bool is_awake, has_finished;
} Daemon;

static void daemon_clear(Daemon *daemon)
{
    health_port_free(daemon->port);
    if (daemon->self)
        daemon->component->free(daemon->self);
    election_free(daemon->election);
    recorder_free(daemon->footing.recorder);
    client_free(daemon->footing.client);
    metrics_free(daemon->footing.metrics);
    loop_free(daemon->loop);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Daemon, daemon_clear)

static void wake(void *daemon)
{
    ((Daemon *)daemon)->is_awake = true;
}

static void on_finished(void *daemon)
{
    ((Daemon *)daemon)->has_finished = true;
    wake(daemon);
}

static void on_signal(void *daemon)
{
    ((Daemon *)daemon)->is_stopping = true;
    wake(daemon);
}

static void lead(Daemon *daemon)
{
    if (!daemon->is_stopping && daemon->component->lead)
        daemon->component->lead(daemon->self, daemon->election);
}

static void announce_leader(const Daemon *daemon)
{
    g_autofree char *note = g_strconcat(election_identity(daemon->election), " became leader", NULL);
    Event event = {
        .regarding = {schema_resource("coordination.k8s.io/v1", "Lease"), daemon->standing.namespace,
                      daemon->standing.name, election_lease_uid(daemon->election)},
        .source = "berth",
        .action = "Leading",
        .reason = "LeaderElection",
        .note = note,
    };
    recorder_add(daemon->footing.recorder, &event);
}

static void on_won(void *context)
{
    Daemon *daemon = context;
    daemon->has_won = true;
    announce_leader(daemon);
    series_set(daemon->leader_status, 1);
    lead(daemon);
}

static void on_lost(void *daemon)
{
    ((Daemon *)daemon)->has_lost = true;
    wake(daemon);
}

/* Only now does it stand for election: an instance that cannot read the cluster must not keep the others out. */
static void on_synced(void *context)
{
    Daemon *daemon = context;
    daemon->is_synced = true;
    log_info("ready");
    if (!daemon->standing.name)
        lead(daemon);
    else if (!daemon->is_stopping)
        daemon->election = election_new(daemon->footing.client, &daemon->standing);
}

static bool keeps_its_lease(void *context)
{
    const Daemon *daemon = context;
    return !daemon->has_won || daemon->is_stopping || election_is_leading(daemon->election);
}

static bool is_synced(void *daemon)
{
    return ((Daemon *)daemon)->is_synced;
}

static bool is_running(void *daemon)
{
    return !((Daemon *)daemon)->is_stopping;
}

static bool open_port(Daemon *daemon, Settings settings, GError **error)
{
    const char *sync_check = daemon->component->sync_check;
    HealthCheck *check = daemon->checks;
    *check++ = (HealthCheck){"ping", daemon->standing.name ? PROBE_LIVEZ : PROBE_LIVEZ | PROBE_HEALTHZ};
    if (daemon->standing.name)
        *check++ = (HealthCheck){"leaderElection", PROBE_HEALTHZ | PROBE_READYZ, keeps_its_lease};
    *check++ = (HealthCheck){"shutdown", PROBE_READYZ, is_running};
    *check = (HealthCheck){sync_check ? sync_check : "informer-sync", PROBE_READYZ, is_synced};
    HealthPortOptions options = {
        .port = settings_number(settings, "secure-port", daemon->component->port),
        .client = daemon->footing.client,
        .metrics = daemon->footing.metrics,
        .checks = daemon->checks,
        .context = daemon,
    };
    return !options.port || (daemon->port = health_port_new(settings, &options, error));
}

static bool prepare_election(Daemon *daemon, Settings settings, GError **error)
{
    ElectionOptions *standing = &daemon->standing;
    if (daemon->component->lease && !election_settings_read(settings, daemon->component->lease, standing, error))
        return false;
    standing->on_won = on_won;
    standing->on_lost = on_lost;
    standing->context = daemon;
    if (standing->name)
        daemon->leader_status = metrics_series(daemon->footing.metrics, &leader_metric, standing->name);
    return true;
}

static bool start(Daemon *daemon, Settings settings, GError **error)
{
    Footing *footing = &daemon->footing;
    *footing = (Footing){.metrics = metrics_new(), .on_synced = on_synced, .context = daemon};
    loop_on_stop_signal(daemon->loop, on_signal, daemon);
    if (!log_settings_apply(settings, error) || !prepare_election(daemon, settings, error))
        return false;
    ClientOptions client = daemon->component->client;
    client.metrics = footing->metrics;
    footing->client = connection_settings_open(settings, daemon->loop, client, error);
    if (!footing->client || !open_port(daemon, settings, error))
        return false;
    footing->recorder = recorder_new(footing->client);
    log_info("starting", "component", client.agent, "version", BERTH_VERSION);
    daemon->self = daemon->component->start(daemon->component->context, footing, error);
    return daemon->self;
}

static void sleep_until_woken(Daemon *daemon, Duration limit)
{
    g_autoptr(Timer) alarm = timer_new(daemon->loop, wake, daemon);
    timer_start(alarm, limit);
    loop_run(daemon->loop, &daemon->is_awake);
    daemon->is_awake = false;
}

static void flush_events(Daemon *daemon)
{
    Duration end = loop_uptime() + flush_limit;
    while (!recorder_is_idle(daemon->footing.recorder) && loop_uptime() < end)
        sleep_until_woken(daemon, flush_poll);
}

static void stop(Daemon *daemon)
{
    log_info("stopping");
    if (daemon->component->stop) {
        daemon->component->stop(daemon->self, on_finished, daemon);
        sleep_until_woken(daemon, finish_limit);
        /* A write may yet land, so a successor should not start early: the lease is left to run out. */
        if (!daemon->has_finished) {
            log_warning("gave up waiting for the requests under way");
            return;
        }
    }
    flush_events(daemon);
    if (daemon->election && !daemon->has_lost) {
        election_resign(daemon->election, wake, daemon);
        sleep_until_woken(daemon, resign_limit);
    }
}

Status daemon_run(const Component *component, Settings settings, Console *console)
{
    g_auto(Daemon) daemon = {.component = component, .loop = loop_new()};
    g_autoptr(GError) error = NULL;
    if (!start(&daemon, settings, &error))
        return console_fail(console, "%s", error->message);
    sleep_until_woken(&daemon, INSTANT_NEVER);
    if (daemon.has_lost) {
        log_error("exiting, because the lease is lost");
        return STATUS_BAD_NEWS;
    }
    stop(&daemon);
    return STATUS_OK;
}
