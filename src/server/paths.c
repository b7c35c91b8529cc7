/* The paths that name no resource: health, version, metrics, discovery and OpenAPI. */
#include "api/names.h"
#include "net/health.h"
#include "server/discovery.h"
#include "server/openapi.h"
#include "server/status.h"
#include "server/support.h"
#include "server/tokens.h"
#include "server/verbs.h"

#define KUBERNETES_MINOR "34"

static const Metric stored_objects = {"apiserver_storage_objects", "Stored objects.", METRIC_GAUGE, {"resource"}};
static const Metric open_watches = {"apiserver_longrunning_requests", "Open watches.", METRIC_GAUGE, {"verb"}};

static bool has_store(void *context)
{
    const Server *server = context;
    return server->is_current && !server->is_cut_off;
}

static bool has_started(void *server)
{
    return ((const Server *)server)->is_ready;
}

/* Scripts know the check on the store by Kubernetes' name for it. */
static const HealthCheck health_checks[] = {
    {"ping", PROBE_HEALTHZ | PROBE_LIVEZ | PROBE_READYZ},
    {"etcd", PROBE_HEALTHZ | PROBE_READYZ, has_store},
    {"start", PROBE_HEALTHZ | PROBE_READYZ, has_started},
    {0},
};

static bool answer_probe(Call *call)
{
    const Health health = {health_checks, call->server, call->server->options.metrics};
    if (!route_is(&call->route, "get") || !health_answer(&health, call->exchange, &call->target))
        return false;
    call->exchange = NULL; /* The answer has ended it. */
    return true;
}

/* Generated clients insist on every member. */
static void answer_version(Call *call)
{
    static const char *const members[][2] = {
        {"major", "1"},
        {"minor", KUBERNETES_MINOR},
        {"gitVersion", "v" KUBERNETES_VERSION "+berth"},
        {"gitCommit", ""},
        {"gitTreeState", ""},
        {"buildDate", ""},
        {"goVersion", ""},
        {"compiler", ""},
        {"platform", "linux"},
    };
    Value *version = value_new(call->scratch, VALUE_MAP);
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        value_set_text(call->scratch, version, members[i][0], members[i][1]);
    call_answer_value(call, 200, version);
}

static void answer_metrics(Call *call)
{
    Server *server = call->server;
    Metrics *metrics = server->options.metrics;
    for (size_t i = 0; i < schema_n_resources; i++) {
        const Collection *collection = server->collections[i];
        if (collection)
            series_set(
                metrics_series(metrics, &stored_objects, resource_full_name(call->scratch, collection->resource)),
                g_tree_nnodes(collection->by_path));
    }
    series_set(metrics_series(metrics, &open_watches, "WATCH"), server->watchers.length);
    call->content_type = "text/plain; version=0.0.4; charset=utf-8";
    GString *out = call_answer(call, 200);
    if (metrics)
        metrics_print(metrics, out);
}

static const struct {
    const char *path;
    Step *answer;
} fixed_paths[] = {
    {"/version", answer_version},
    {"/metrics", answer_metrics},
    {"/.well-known/openid-configuration", tokens_answer_issuer},
    {"/openid/v1/jwks", tokens_answer_keys},
};

static bool is_served(const Resource *resource, const Subresource *subresource, const char *verb)
{
    /* kubectl finds a kind by discovery, and could not show why its creation is refused if that left it out. */
    return !subresource || !support_refusal(resource, subresource, verb);
}

static bool answer_get(Call *call)
{
    const char *path = call->route.path;
    for (size_t i = 0; i < G_N_ELEMENTS(fixed_paths); i++) {
        if (g_str_equal(fixed_paths[i].path, path)) {
            fixed_paths[i].answer(call);
            return true;
        }
    }
    const Discovery discovery = {call->server->options.address, is_served};
    const char *content_type = NULL;
    Value *found = discovery_answer(call->scratch, &discovery, path, call_header(call, "Accept"), &content_type);
    if (found)
        call_answer_value(call, 200, found);
    call->content_type = found ? content_type : openapi_answer(call_answer(call, 200), path);
    return call->content_type;
}

void answer_path(Call *call)
{
    if (answer_probe(call))
        return;
    bool is_known = answer_get(call);
    if (is_known && route_is(&call->route, "get"))
        return;
    call->content_type = NULL;
    (is_known ? call_refuse_method : call_refuse_path)(call);
}
