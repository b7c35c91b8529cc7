#include "client/client_state.h"

/* After this much silence under open watches, the server is asked whether it is still there. If the question times out
 * too, the transport gives the connection up, and the watches start anew. */
#define SILENCE (30 * INSTANT_SECOND)
#define PROBE_TIMEOUT (15 * INSTANT_SECOND)

/* With the watches, the first fit the hundred streams that one HTTP/2 connection is sure to have. */
enum { NETWORK_IN_FLIGHT = 64, LOCAL_IN_FLIGHT = 512 };

static void probe_if_silent(void *context)
{
    Client *client = context;
    if (!client->n_watches)
        return;
    Duration left = client->last_heard + SILENCE - loop_uptime();
    const Call probe = {"GET", .path = "/version", .urgency = URGENCY_URGENT, .timeout = PROBE_TIMEOUT};
    if (left <= 0)
        client_call(client, &probe, NULL, NULL);
    timer_start(client->probe, left <= 0 ? SILENCE : left);
}

void client_count_watch(Client *client)
{
    if (client->n_watches++ == 0)
        timer_start(client->probe, SILENCE);
}

static Client *make_client(Loop *loop, Transport *transport, const ClientOptions *options, size_t usual_in_flight)
{
    Client *client = g_new(Client, 1);
    *client = (Client){
        .loop = loop,
        .transport = transport,
        .metrics = options->metrics,
        .user_agent = g_strjoin(" ", "berth/" BERTH_VERSION, options->agent, NULL),
        .wants_json = options->wants_json,
        .is_read_only = options->is_read_only,
        .dispatch = timer_new(loop, lanes_dispatch, client),
        .probe = timer_new(loop, probe_if_silent, client),
        .fence = INSTANT_NEVER,
    };
    lanes_init(client, options, usual_in_flight);
    return client;
}

static Transport *open_transport(Loop *loop, Access *access, GError **error)
{
    if (access->spares.n == 0)
        return transport_to_server(loop, &access->endpoint, error);
    SPAN(Endpoint) endpoints = {0};
    span_append(&access->arena, endpoints, access->endpoint);
    SPAN_EACH (spare, access->spares) {
        span_append(&access->arena, endpoints, access->endpoint);
        endpoints.items[endpoints.n - 1].server = *spare;
    }
    return transport_failover(loop, endpoints.items, endpoints.n, transport_to_server, 0, error);
}

Client *client_new(Loop *loop, Access *access, const ClientOptions *options, GError **error)
{
    Transport *transport = open_transport(loop, access, error);
    if (!transport) {
        access_free(access);
        return NULL;
    }
    Client *client = make_client(loop, transport, options, NETWORK_IN_FLIGHT);
    const char *host = strstr(access->endpoint.server, "//") + 2;
    client->host = g_strndup(host, strcspn(host, "/"));
    client->wants_compression = options->wants_compression && !access->disables_compression;
    client->access = access;
    client->credentials = credentials_new(loop, access, transport, lanes_dispatch, client);
    return client;
}

Client *client_new_over(Loop *loop, Transport *transport, const ClientOptions *options)
{
    Client *client = make_client(loop, transport, options, LOCAL_IN_FLIGHT);
    client->host = g_strdup("local");
    return client;
}

static void cancel_all(Client *client, GQueue *queue)
{
    while (queue->head)
        client_cancel(client, g_queue_peek_head(queue));
}

void client_free(Client *client)
{
    if (!client)
        return;
    cancel_all(client, &client->sent);
    cancel_all(client, &client->resting);
    for (size_t i = 0; i < N_URGENCIES; i++)
        cancel_all(client, &client->lanes[i].waiting);
    credentials_free(client->credentials);
    client->transport->free(client->transport);
    timer_free(client->dispatch);
    timer_free(client->probe);
    g_free(client->user_agent);
    g_free(client->host);
    g_free(client);
}

Loop *client_loop(const Client *client)
{
    return client->loop;
}

const Access *client_access(const Client *client)
{
    return client->access;
}

void client_fence_writes(Client *client, Duration uptime, Duration grace)
{
    client->fence_grace = grace;
    client->fence = uptime;
}

GQueue *client_feeds(Client *client)
{
    return &client->feeds;
}
