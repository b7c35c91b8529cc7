#include "client/client_state.h"
#include "client/wire.h"
#include "doc/protobuf.h"
#include "doc/writer.h"

#define USUAL_TIMEOUT (30 * INSTANT_SECOND)
#define SHORTEST_TRY (INSTANT_SECOND / 10)

enum { MOST_RETRIES = 10, LARGEST_ANSWER = 1 << 30 };

void pending_move_to(Pending *pending, GQueue *queue)
{
    if (pending->queue)
        g_queue_unlink(pending->queue, &pending->link);
    pending->queue = queue;
    if (queue)
        g_queue_push_tail_link(queue, &pending->link);
}

static void pending_free(Pending *pending)
{
    pending_move_to(pending, NULL);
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
    pending_move_to(pending, NULL);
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
    pending_move_to(pending, NULL);
    pending->queue = &pending->lane->waiting;
    pending->since = loop_uptime();
    g_queue_push_head_link(pending->queue, &pending->link);
    timer_soon(pending->client->dispatch);
}

static void rest(Pending *pending, Duration delay)
{
    pending_move_to(pending, &pending->client->resting);
    pending->status = 0;
    if (pending->body)
        g_string_free(g_steal_pointer(&pending->body), true);
    if (!pending->rest)
        pending->rest = timer_new(pending->client->loop, on_rested, pending);
    timer_start(pending->rest, delay);
}

void pending_fail_unsent(Pending *pending, const char *failure)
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

static void on_end(void *context, const char *failure)
{
    Pending *pending = context;
    Duration now = loop_uptime();
    lanes_land(pending);
    traffic_count_duration(pending, now);
    if (!pending->status)
        traffic_count_outcome(pending);
    Duration delay = delay_before_retry(pending, failure != NULL);
    if (delay >= 0 && now + delay + SHORTEST_TRY < pending->deadline)
        rest(pending, delay);
    else
        finish(pending, failure);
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
    traffic_count_outcome(pending);
    SPAN_EACH (header, headers) {
        if (g_ascii_strcasecmp(header->name, "Warning") == 0)
            traffic_log_warning(pending->client, header->value);
    }
}

static void abandon_transfer(Pending *pending)
{
    Transport *transport = pending->client->transport;
    transport->cancel(transport, pending->transfer);
    lanes_land(pending);
}

static void on_data(void *context, Bytes data)
{
    Pending *pending = context;
    pending->client->last_heard = loop_uptime();
    if (pending->on_data && is_success(pending)) {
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

bool pending_is_fenced(const Pending *pending)
{
    const Client *client = pending->client;
    return client->fence != INSTANT_NEVER && pending->lane == &client->lanes[URGENCY_NORMAL] && !is_get(pending);
}

static const char *target_with_timeout(Arena *arena, const char *target, Duration timeout)
{
    return arena_printf(arena, "%s%ctimeout=%" G_GINT64_FORMAT "ms", target, strchr(target, '?') ? '&' : '?',
                        MAX(timeout / (INSTANT_SECOND / 1000), 1));
}

void pending_send(Pending *pending, Duration now)
{
    Client *client = pending->client;
    g_auto(Arena) arena = {0};
    const GString *text = pending->request;
    size_t start = strlen(text->str) + 1;
    HttpRequest request = {pending->method, text->str, .body = {text->str + start, text->len - start}};
    if (pending_is_fenced(pending))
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
    traffic_count_wait(pending, now);
    pending->since = now;
    pending->retry_after = -1;
    if (!pending->deadline)
        pending->deadline = now + pending->timeout;
    pending_move_to(pending, &client->sent);
    pending->lane->in_flight++;
    pending->transfer = client->transport->send(client->transport, &request, pending->deadline - now,
                                                (Receiver){on_head, on_data, on_end, pending});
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
    if (call->on_data)
        client_count_watch(client);
    if (!wire_append_target(pending->request, call)) {
        pending_fail_unsent(pending, "a name cannot be `.` or `..`, or hold a `/`");
        return pending;
    }
    g_string_append_c(pending->request, '\0');
    if (call->body)
        writer_json(pending->request, call->body, JSON_AS_GO);
    pending_move_to(pending, &pending->lane->waiting);
    timer_soon(client->dispatch);
    return pending;
}

void client_cancel(G_GNUC_UNUSED Client *client, Pending *pending)
{
    if (pending->transfer)
        abandon_transfer(pending);
    pending_free(pending);
}
