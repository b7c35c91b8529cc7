#include "base/hash.h"
#include "client/client_state.h"
#include "client/wire.h"
#include "net/log.h"

static const double duration_bounds[] = {0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60};

static const Metric requests_total = {"rest_client_requests_total",
                                      "Requests to the API server, by their outcome.",
                                      METRIC_COUNTER,
                                      {"code", "host", "method"}};
static const Metric request_duration = {"rest_client_request_duration_seconds",
                                        "How long the API server took to answer.",
                                        METRIC_HISTOGRAM,
                                        {"host", "verb"},
                                        {.n = G_N_ELEMENTS(duration_bounds), .bounds = duration_bounds}};
static const Metric limiter_duration = {"rest_client_rate_limiter_duration_seconds",
                                        "How long requests waited their turn.",
                                        METRIC_HISTOGRAM,
                                        {"host", "verb"},
                                        {.n = G_N_ELEMENTS(duration_bounds), .bounds = duration_bounds}};

static void observe_since(const Pending *pending, const Metric *metric, Duration now)
{
    const Client *client = pending->client;
    if (client->metrics && !pending->on_data)
        series_observe(metrics_series(client->metrics, metric, client->host, pending->method),
                       (double)(now - pending->since) / INSTANT_SECOND);
}

void traffic_count_wait(const Pending *pending, Duration now)
{
    observe_since(pending, &limiter_duration, now);
}

void traffic_count_duration(const Pending *pending, Duration now)
{
    observe_since(pending, &request_duration, now);
}

void traffic_count_outcome(const Pending *pending)
{
    const Client *client = pending->client;
    if (client->metrics)
        series_add(metrics_series(client->metrics, &requests_total,
                                  pending->status ? LOG_NUMBER(pending->status) : "<error>", client->host,
                                  pending->method),
                   1);
}

void traffic_log_warning(Client *client, const char *header)
{
    uint64_t hash = hash_bytes(header, strlen(header));
    for (size_t i = 0; i < MIN(client->n_warnings, WARNINGS_REMEMBERED); i++) {
        if (client->warnings[i] == hash)
            return;
    }
    client->warnings[client->n_warnings++ % WARNINGS_REMEMBERED] = hash;
    g_auto(Arena) arena = {0};
    const char *text = wire_warning_text(&arena, header);
    if (text)
        log_warning("the API server warns", "warning", text);
}
