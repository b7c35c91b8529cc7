#include "client/client.h"

#include <stdlib.h>

#include "base/hash.h"
#include "client/credentials.h"
#include "client/pace.h"
#include "client/wire.h"
#include "doc/protobuf.h"
#include "doc/writer.h"
#include "net/log.h"

#define USUAL_TIMEOUT (30 * INSTANT_SECOND)
#define SHORTEST_TRY (INSTANT_SECOND / 10)
/* After this much silence under open watches, the server is asked whether it is still there. If the question times out
 * too, the transport gives the connection up, and the watches start anew. */
#define SILENCE (30 * INSTANT_SECOND)
#define PROBE_TIMEOUT (15 * INSTANT_SECOND)
/* Under libcurl 7.88 a flood of data on a shared HTTP/2 connection now and then stops halfway, until more arrives. So a
 * request is sent when calls, or watches after a flood, have waited this long in silence. It gives up too soon to
 * condemn the connection. */
#define LULL INSTANT_SECOND
#define NUDGE_TIMEOUT (2 * INSTANT_SECOND)

enum {
    N_URGENCIES = URGENCY_BACKGROUND + 1,
    /* With the watches, these fit the hundred streams that one HTTP/2 connection is sure to have. */
    NETWORK_IN_FLIGHT = 64,
    LOCAL_IN_FLIGHT = 512,
    BACKGROUND_SHARE = 4,
    MOST_RETRIES = 10,
    LARGEST_ANSWER = 1 << 30,
    WARNINGS_REMEMBERED = 128,
    FLOOD = 32 * 1024, /* Bytes of watch events with no lull between them. */
};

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

/* The calls of one urgency. */
typedef struct {
    GQueue waiting;
    size_t in_flight, most_in_flight;
    Bucket bucket;
} Lane;

struct Client {
    Loop *loop;
    Transport *transport;
    Credentials *credentials; /* Or NULL. */
    const Access *access;     /* Theirs. */
    Metrics *metrics;
    char *user_agent, *host;
    bool wants_json, wants_compression, is_read_only;
    Lane lanes[N_URGENCIES];
    GQueue sent, resting;
    Timer *dispatch, *probe;
    Timer *nudge; /* NULL without libcurl. */
    Duration lull;
    size_t watched_bytes; /* Since the last lull. */
    Duration fence, fence_grace, last_heard;
    size_t n_watches;
    uint64_t warnings[WARNINGS_REMEMBERED]; /* A ring of hashes. */
    size_t n_warnings;
    GQueue feeds;
};

struct Pending {
    Client *client;
    Lane *lane;
    GQueue *queue; /* The one that it is in. */
    GList link;
    AnswerHandler *on_answer;
    void (*on_data)(void *context, Bytes data, bool is_protobuf);
    void *context;
    const char *content_type;
    char method[sizeof "OPTIONS"];
    GString *request; /* The target, a NUL, and the body. */
    Duration timeout, deadline, since;
    bool ignores_object, had_401, had_break;
    int n_retries;
    Timer *rest;
    char *failure; /* Why it fails unsent, once it has rested. */

    /* Of the present try. */
    Transfer *transfer;
    uint64_t generation;
    int status;
    Duration retry_after; /* Negative for none. */
    bool is_protobuf;
    GString *body;
};

static void move_to(Pending *pending, GQueue *queue)
{
    if (pending->queue)
        g_queue_unlink(pending->queue, &pending->link);
    pending->queue = queue;
    if (queue)
        g_queue_push_tail_link(queue, &pending->link);
}

static void pending_free(Pending *pending)
{
    move_to(pending, NULL);
    pending->client->n_watches -= pending->on_data != NULL;
    timer_free(pending->rest);
    g_string_free(pending->request, true);
    if (pending->body)
        g_string_free(pending->body, true);
    g_free(pending->failure);
    g_free(pending);
}

static bool is_get(const Pending *pending)
{
    return g_str_equal(pending->method, "GET");
}

static bool is_success(const Pending *pending)
{
    return pending->status >= 200 && pending->status < 300;
}

static Answer read_answer(const Pending *pending, Arena *arena, const char *failure)
{
    Answer answer = {
        pending->status, "", "", .arena = arena, .body = pending->body, .is_protobuf = pending->is_protobuf};
    if (failure && (!pending->status || is_success(pending)))
        return (Answer){0, "", failure, .arena = arena};
    if (!is_success(pending)) {
        wire_read_failure(&answer);
        const Credentials *credentials = pending->client->credentials;
        if (credentials && credentials_appear_in(credentials, answer.message))
            answer.message = arena_printf(arena, "the server answered with status %d", answer.status);
        return answer;
    }
    if (pending->ignores_object || !pending->body)
        return answer;
    g_autoptr(GError) error = NULL;
    answer.object = wire_read_body(arena, bytes_of_string(pending->body), pending->is_protobuf, &error);
    if (answer.object)
        return answer;
    return (Answer){0, "", arena_printf(arena, "the answer cannot be read: %s", error->message), .arena = arena};
}

static void finish(Pending *pending, const char *failure)
{
    move_to(pending, NULL);
    if (pending->on_answer) {
        g_auto(Arena) arena = {0};
        Answer answer = read_answer(pending, &arena, failure);
        pending->on_answer(pending->context, &answer);
    }
    pending_free(pending);
}

static void on_rested(void *context)
{
    Pending *pending = context;
    if (pending->failure) {
        finish(pending, pending->failure);
        return;
    }
    /* It has waited its turn once, so it goes first. */
    move_to(pending, NULL);
    pending->queue = &pending->lane->waiting;
    pending->since = loop_uptime();
    g_queue_push_head_link(pending->queue, &pending->link);
    timer_soon(pending->client->dispatch);
}

static void rest(Pending *pending, Duration delay)
{
    move_to(pending, &pending->client->resting);
    pending->status = 0;
    if (pending->body)
        g_string_free(g_steal_pointer(&pending->body), true);
    if (!pending->rest)
        pending->rest = timer_new(pending->client->loop, on_rested, pending);
    timer_start(pending->rest, delay);
}

static void fail_unsent(Pending *pending, const char *failure)
{
    pending->failure = g_strdup(failure);
    rest(pending, 0);
}

/* How long to wait before another try, or a negative time for none. */
static Duration delay_before_retry(Pending *pending, bool broke)
{
    Credentials *credentials = pending->client->credentials;
    if (pending->status == 401 && !pending->had_401) {
        pending->had_401 = true;
        return credentials && credentials_refused(credentials, pending->generation) ? 0 : -1;
    }
    if (pending->status == 429 && pending->retry_after < 0 && is_get(pending) && !pending->on_data)
        pending->retry_after = INSTANT_SECOND; /* A proxy's limit names no time. */
    if ((pending->status == 429 || pending->status >= 500) && pending->retry_after >= 0)
        return pending->n_retries++ < MOST_RETRIES ? jittered(pending->retry_after, 0.1) : -1;
    if (broke && is_get(pending) && !pending->on_data && !pending->had_break) {
        pending->had_break = true;
        return 0;
    }
    return -1;
}

static void observe_since(const Pending *pending, const Metric *metric, Duration now)
{
    const Client *client = pending->client;
    if (client->metrics && !pending->on_data)
        series_observe(metrics_series(client->metrics, metric, client->host, pending->method),
                       (double)(now - pending->since) / INSTANT_SECOND);
}

static void count_request(const Pending *pending)
{
    const Client *client = pending->client;
    if (client->metrics)
        series_add(metrics_series(client->metrics, &requests_total,
                                  pending->status ? LOG_NUMBER(pending->status) : "<error>", client->host,
                                  pending->method),
                   1);
}

static void land(Pending *pending)
{
    Client *client = pending->client;
    pending->transfer = NULL;
    pending->lane->in_flight--;
    if (pending->lane->waiting.head || client->lanes[URGENCY_BACKGROUND].waiting.head)
        timer_soon(client->dispatch);
}

static void on_end(void *context, const char *failure)
{
    Pending *pending = context;
    Duration now = loop_uptime();
    land(pending);
    observe_since(pending, &request_duration, now);
    if (!pending->status)
        count_request(pending);
    Duration delay = delay_before_retry(pending, failure != NULL);
    if (delay >= 0 && now + delay + SHORTEST_TRY < pending->deadline)
        rest(pending, delay);
    else
        finish(pending, failure);
}

static void log_once(Client *client, const char *header)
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

static void on_head(void *context, int status, Headers headers)
{
    Pending *pending = context;
    const char *type = headers_get(headers, "Content-Type"), *retry_after = headers_get(headers, "Retry-After");
    guint64 seconds;
    pending->client->last_heard = loop_uptime();
    pending->status = status;
    pending->is_protobuf = type && g_str_has_prefix(type, PROTOBUF_MEDIA_TYPE);
    if (retry_after && g_ascii_string_to_unsigned(retry_after, 10, 0, G_MAXINT32, &seconds, NULL))
        pending->retry_after = (Duration)seconds * INSTANT_SECOND;
    count_request(pending);
    SPAN_EACH (header, headers) {
        if (g_ascii_strcasecmp(header->name, "Warning") == 0)
            log_once(pending->client, header->value);
    }
}

static void abandon_transfer(Pending *pending)
{
    Transport *transport = pending->client->transport;
    transport->cancel(transport, pending->transfer);
    land(pending);
}

static void on_data(void *context, Bytes data)
{
    Pending *pending = context;
    Client *client = pending->client;
    client->last_heard = loop_uptime();
    if (pending->on_data && is_success(pending)) {
        client->watched_bytes += data.size;
        if (client->nudge && !timer_is_started(client->nudge))
            timer_start(client->nudge, client->lull = LULL);
        pending->on_data(pending->context, data, pending->is_protobuf);
    } else if (!pending->body) {
        pending->body = g_string_new_len(data.data, (gssize)data.size);
    } else if (pending->body->len < LARGEST_ANSWER) {
        g_string_append_len(pending->body, data.data, (gssize)data.size);
    } else {
        abandon_transfer(pending);
        finish(pending, "the answer is larger than a gibibyte");
    }
}

static bool is_fenced(const Pending *pending)
{
    const Client *client = pending->client;
    return client->fence != INSTANT_NEVER && pending->lane == &client->lanes[URGENCY_NORMAL] && !is_get(pending);
}

static const char *target_with_timeout(Arena *arena, const char *target, Duration timeout)
{
    return arena_printf(arena, "%s%ctimeout=%" G_GINT64_FORMAT "ms", target, strchr(target, '?') ? '&' : '?',
                        MAX(timeout / (INSTANT_SECOND / 1000), 1));
}

static void send_request(Pending *pending, Duration now)
{
    Client *client = pending->client;
    g_auto(Arena) arena = {0};
    const GString *text = pending->request;
    size_t start = strlen(text->str) + 1;
    HttpRequest request = {pending->method, text->str, .body = {text->str + start, text->len - start}};
    if (is_fenced(pending))
        request.target = target_with_timeout(&arena, request.target, client->fence + client->fence_grace - now);
    const char *accepted = client->wants_json ? "application/json" : PROTOBUF_MEDIA_TYPE ", application/json";
    span_append(&arena, request.headers, (Header){"Accept", accepted});
    span_append(&arena, request.headers, (Header){"User-Agent", client->user_agent});
    if (client->wants_compression)
        span_append(&arena, request.headers, (Header){"Accept-Encoding", "gzip"});
    if (request.body.size)
        span_append(&arena, request.headers, (Header){"Content-Type", pending->content_type});
    if (client->credentials) {
        credentials_add_headers(client->credentials, &arena, &request.headers);
        pending->generation = credentials_generation(client->credentials);
    }
    observe_since(pending, &limiter_duration, now);
    pending->since = now;
    pending->retry_after = -1;
    if (!pending->deadline)
        pending->deadline = now + pending->timeout;
    move_to(pending, &client->sent);
    pending->lane->in_flight++;
    if (client->nudge && pending->lane == &client->lanes[URGENCY_NORMAL] && is_get(pending))
        timer_start(client->nudge, client->lull = LULL);
    pending->transfer = client->transport->send(client->transport, &request, pending->deadline - now,
                                                (Receiver){on_head, on_data, on_end, pending});
}

static const char *obstacle(const Pending *pending, Duration now)
{
    const Client *client = pending->client;
    if (is_fenced(pending) && now >= client->fence)
        return "not sent, because this process no longer leads";
    if (pending->deadline && now >= pending->deadline)
        return "the time ran out before another try";
    return client->credentials ? credentials_failure(client->credentials) : NULL;
}

/* Returns how long the rate limit holds up the next call. */
static Duration dispatch_lane(Lane *lane)
{
    for (Pending *next; lane->in_flight < lane->most_in_flight && (next = g_queue_peek_head(&lane->waiting));) {
        Duration now = loop_uptime();
        const char *failure = obstacle(next, now);
        Duration wait = failure ? 0 : bucket_take(&lane->bucket, now);
        if (wait)
            return wait;
        if (failure)
            fail_unsent(next, failure);
        else
            send_request(next, now);
    }
    return INSTANT_NEVER;
}

static void dispatch(void *context)
{
    Client *client = context;
    Lane *urgent = &client->lanes[URGENCY_URGENT], *normal = &client->lanes[URGENCY_NORMAL];
    Lane *background = &client->lanes[URGENCY_BACKGROUND];
    if (!urgent->waiting.head && !normal->waiting.head && !background->waiting.head)
        return;
    if (client->credentials && credentials_prepare(client->credentials) == CREDENTIALS_COMING)
        return;
    dispatch_lane(urgent);
    Duration wait = dispatch_lane(normal);
    bool is_crowded = normal->waiting.head && normal->in_flight == normal->most_in_flight;
    Duration background_wait = is_crowded ? INSTANT_NEVER : dispatch_lane(background);
    if (MIN(wait, background_wait) != INSTANT_NEVER)
        timer_start(client->dispatch, MIN(wait, background_wait));
}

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

static void nudge_if_silent(void *context)
{
    Client *client = context;
    if (!client->lanes[URGENCY_NORMAL].in_flight && client->watched_bytes < FLOOD) {
        client->watched_bytes = 0;
        return;
    }
    const Call nudge = {"GET", .path = "/version", .urgency = URGENCY_URGENT, .timeout = NUDGE_TIMEOUT};
    if (loop_uptime() - client->last_heard >= LULL / 2) {
        client->watched_bytes = 0;
        client_call(client, &nudge, NULL, NULL);
        client->lull = MIN(2 * client->lull, SILENCE);
    }
    timer_start(client->nudge, client->lull);
}

Pending *client_call(Client *client, const Call *call, AnswerHandler *on_answer, void *context)
{
    Pending *pending = g_new(Pending, 1);
    *pending = (Pending){
        .client = client,
        .lane = &client->lanes[call->on_data ? URGENCY_URGENT : call->urgency],
        .link.data = pending,
        .on_answer = on_answer,
        .on_data = call->on_data,
        .context = context,
        .content_type = wire_content_type(call),
        .request = g_string_sized_new(255),
        .timeout = call->timeout > 0 ? MIN(call->timeout, INSTANT_NEVER / 2) : USUAL_TIMEOUT,
        .since = loop_uptime(),
        .ignores_object = call->ignores_object,
    };
    g_strlcpy(pending->method, call->method, sizeof pending->method);
    if (client->is_read_only && !is_get(pending))
        g_error("a read-only client was asked to %s", call->method);
    if (call->on_data && client->n_watches++ == 0)
        timer_start(client->probe, SILENCE);
    if (!wire_append_target(pending->request, call)) {
        fail_unsent(pending, "a name cannot be `.` or `..`, or hold a `/`");
        return pending;
    }
    g_string_append_c(pending->request, '\0');
    if (call->body)
        writer_json(pending->request, call->body, JSON_AS_GO);
    move_to(pending, &pending->lane->waiting);
    timer_soon(client->dispatch);
    return pending;
}

void client_cancel(G_GNUC_UNUSED Client *client, Pending *pending)
{
    if (pending->transfer)
        abandon_transfer(pending);
    pending_free(pending);
}

static Client *make_client(Loop *loop, Transport *transport, const ClientOptions *options, size_t usual_in_flight)
{
    Client *client = g_new(Client, 1);
    size_t most = options->most_in_flight ? options->most_in_flight : usual_in_flight;
    Bucket bucket = bucket_of(options->qps, options->burst);
    *client = (Client){
        .loop = loop,
        .transport = transport,
        .metrics = options->metrics,
        .user_agent = g_strjoin(" ", "berth/" BERTH_VERSION, options->agent, NULL),
        .wants_json = options->wants_json,
        .is_read_only = options->is_read_only,
        .lanes[URGENCY_URGENT] = {.most_in_flight = SIZE_MAX},
        .lanes[URGENCY_NORMAL] = {.most_in_flight = most, .bucket = bucket},
        .lanes[URGENCY_BACKGROUND] = {.most_in_flight = MAX(most / BACKGROUND_SHARE, 1), .bucket = bucket},
        .dispatch = timer_new(loop, dispatch, client),
        .probe = timer_new(loop, probe_if_silent, client),
        .fence = INSTANT_NEVER,
    };
    return client;
}

static Transport *open_transport(Loop *loop, Access *access, const ClientOptions *options, GError **error)
{
    TransportMaker *make = options->is_lean ? transport_direct : transport_to_server;
    if (access->spares.n == 0)
        return make(loop, &access->endpoint, error);
    SPAN(Endpoint) endpoints = {0};
    span_append(&access->arena, endpoints, access->endpoint);
    SPAN_EACH (spare, access->spares) {
        span_append(&access->arena, endpoints, access->endpoint);
        endpoints.items[endpoints.n - 1].server = *spare;
    }
    return transport_failover(loop, endpoints.items, endpoints.n, make, 0, error);
}

Client *client_new(Loop *loop, Access *access, const ClientOptions *options, GError **error)
{
    Transport *transport = open_transport(loop, access, options, error);
    if (!transport) {
        access_free(access);
        return NULL;
    }
    Client *client = make_client(loop, transport, options, NETWORK_IN_FLIGHT);
    const char *host = strstr(access->endpoint.server, "//") + 2;
    client->host = g_strndup(host, strcspn(host, "/"));
    client->wants_compression = options->wants_compression && !access->disables_compression;
    client->nudge = options->is_lean ? NULL : timer_new(loop, nudge_if_silent, client);
    client->access = access;
    client->credentials = credentials_new(loop, access, transport, dispatch, client);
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
    timer_free(client->nudge);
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
