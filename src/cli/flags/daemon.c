#include "cli/flags/daemon.h"

#include <math.h>

#include "base/error.h"
#include "net/log.h"

enum { DEBUG_VERBOSITY = 2 };

const Setting log_settings[] = {
    {"v", "LEVEL", "How much to log: from 2, debug lines too (default: 0).", SETTING_NUMBER, 0, INT32_MAX, 'v'},
    {"logging-format", "FORMAT", "text (default) or json.", .choices = CHOICES("text", "json")},
    {0},
};

bool log_settings_apply(Settings settings, GError **error)
{
    const char *format = settings_text(settings, "logging-format", "text");
    if (!g_str_equal(format, "text") && !g_str_equal(format, "json"))
        return error_set(error, BERTH_ERROR_USAGE, "--logging-format takes text or json, not \"%s\"", format);
    log_configure(settings_number(settings, "v", 0) >= DEBUG_VERBOSITY ? LOG_DEBUG : LOG_INFO,
                  g_str_equal(format, "json") ? LOG_JSON : LOG_TEXT);
    return true;
}

const Setting connection_settings[] = {
    {"kubeconfig", "FILE", "How to reach the cluster (default: $KUBECONFIG, ~/.kube/config or the pod's account)."},
    {"master", "URL", "The API server, in place of the kubeconfig's."},
    {"kube-api-qps", "NUMBER", "Requests a second to the API server; negative for no limit."},
    {"kube-api-burst", "NUMBER", "How many may go at once after a pause.", SETTING_NUMBER, 0, INT32_MAX},
    {"kube-api-content-type", "TYPE", "application/json, to ask for no protobuf."},
    {0},
};

/* Zero stands for the default, as in a configuration file. */
static bool read_rate(Settings settings, ClientOptions *options, GError **error)
{
    const char *text = settings_text(settings, "kube-api-qps", "0");
    char *end;
    double qps = g_ascii_strtod(text, &end);
    if (*end || !*text || !isfinite(qps))
        return error_set(error, BERTH_ERROR_USAGE, "--kube-api-qps takes a number, not \"%s\"", text);
    int burst = settings_number(settings, "kube-api-burst", 0);
    options->qps = qps == 0 ? options->qps : MAX(qps, 0);
    options->burst = burst ? burst : MAX(options->burst, 1);
    return true;
}

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

Client *connection_settings_open(Settings settings, Loop *loop, ClientOptions options, GError **error)
{
    if (!read_rate(settings, &options, error))
        return NULL;
    options.wants_json |= g_str_equal(settings_text(settings, "kube-api-content-type", ""), "application/json");
    AccessOptions where = {
        .path = unless_empty(settings_text(settings, "kubeconfig", "")),
        .server = unless_empty(settings_text(settings, "master", "")),
    };
    g_auto(Arena) arena = {0};
    SettingList servers = settings_list(settings, "server", &arena);
    if (servers.n > 0) {
        span_append(&arena, servers, NULL);
        where.server = servers.items[0];
        where.spares = servers.items + 1;
    }
    Access *access = access_load(&where, error);
    return access ? client_new(loop, access, &options, error) : NULL;
}

const Setting election_settings[] = {
    {"leader-elect", NULL, "Act only while holding a Lease (default: true).", SETTING_SWITCH},
    {"leader-elect-resource-name", "NAME", "The Lease."},
    {"leader-elect-resource-namespace", "NAME", "Its namespace (default: kube-system)."},
    {"leader-elect-lease-duration", "TIME", "How long others wait for a silent leader (default: 15s).",
     SETTING_DURATION},
    {"leader-elect-renew-deadline", "TIME", "How long a leader tries to renew before it exits (default: 10s).",
     SETTING_DURATION},
    {"leader-elect-retry-period", "TIME", "The time between tries (default: 2s).", SETTING_DURATION},
    {"leader-elect-resource-lock", "KIND", "Only leases."},
    {0},
};

bool election_settings_read(Settings settings, const char *usual_lease, ElectionOptions *options, GError **error)
{
    /* How much later than its period a try may come. */
    const double jitter = 1.2;
    *options = (ElectionOptions){0};
    if (!settings_switch(settings, "leader-elect", true))
        return true;
    options->name = settings_text(settings, "leader-elect-resource-name", usual_lease);
    options->namespace = settings_text(settings, "leader-elect-resource-namespace", "kube-system");
    options->lease_duration = settings_number(settings, "leader-elect-lease-duration", 15 * INSTANT_SECOND);
    options->renew_deadline = settings_number(settings, "leader-elect-renew-deadline", 10 * INSTANT_SECOND);
    options->retry_period = settings_number(settings, "leader-elect-retry-period", 2 * INSTANT_SECOND);
    const char *lock = settings_text(settings, "leader-elect-resource-lock", "leases");
    if (!g_str_equal(lock, "leases"))
        return error_set(error, BERTH_ERROR_USAGE, "leader election: the lock must be leases, not \"%s\"", lock);
    if (!*options->name || !*options->namespace)
        return error_set(error, BERTH_ERROR_USAGE, "leader election: the Lease needs a name and a namespace");
    /* A Lease holds whole seconds. */
    if (options->lease_duration / INSTANT_SECOND * INSTANT_SECOND <= options->renew_deadline)
        return error_set(error, BERTH_ERROR_USAGE,
                         "leader election: the lease duration, in whole seconds, must be above the renew deadline");
    if (options->renew_deadline <= jitter * options->retry_period)
        return error_set(error, BERTH_ERROR_USAGE,
                         "leader election: the renew deadline must be above %g times the retry period", jitter);
    return true;
}
