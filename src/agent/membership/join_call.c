#include "agent/membership/join_call.h"

#include "doc/wire_json.h"
#include "net/transport.h"

#define PATIENCE (15 * INSTANT_SECOND)

enum { LARGEST_ANSWER = 64 << 10 };

typedef void AnswerStep(JoinCall *call, const Value *answer);

struct JoinCall {
    Loop *loop;
    JoinCallOptions options;
    Arena arena;
    JoinResult result;
    Transport *transport;
    /* Of the request under way. */
    int status;
    GString *body;
    AnswerStep *then;
    Timer *arrival; /* Lets the transport's callback return before the transport is freed. */
};

bool node_keys_serve(const NodeKeys *keys, const char *node)
{
    if (!keys->authority || !keys->key || !keys->client || !keys->serving)
        return false;
    g_auto(Arena) arena = {0};
    const KeyPair authority = {keys->authority};
    const CertificateRequest current = {.expires = loop_now()};
    const CertificateRequest named = {.hosts = (const char *const[]){join_serving_name(&arena, node), NULL},
                                      .expires = current.expires};
    return certificate_satisfies(&(KeyPair){keys->client, keys->key}, &current, &authority) &&
           certificate_satisfies(&(KeyPair){keys->serving, keys->key}, &named, &authority);
}

static void fail(JoinCall *call, bool is_final, const char *why)
{
    call->result.failure = arena_printf(&call->arena, "%s: %s", call->options.server, why);
    call->result.is_final = is_final;
    timer_soon(call->arrival);
}

static void on_head(void *context, int status, G_GNUC_UNUSED Headers headers)
{
    ((JoinCall *)context)->status = status;
}

static void on_data(void *context, Bytes data)
{
    JoinCall *call = context;
    g_string_append_len(call->body, data.data, (gssize)MIN(data.size, LARGEST_ANSWER - call->body->len));
}

static void on_end(void *context, const char *failure)
{
    JoinCall *call = context;
    if (failure)
        fail(call, false, failure);
    else
        timer_soon(call->arrival);
}

static void send_request(JoinCall *call, const Endpoint *endpoint, const HttpRequest *request, AnswerStep *then)
{
    g_autoptr(GError) error = NULL;
    if (call->transport)
        call->transport->free(call->transport);
    call->transport = transport_to_server(call->loop, endpoint, &error);
    if (!call->transport) {
        fail(call, true, error->message);
        return;
    }
    const NodeKeys *keys = &call->options.keys;
    if (keys->client)
        call->transport->identify(call->transport, keys->client, keys->key);
    call->then = then;
    g_string_truncate(call->body, 0);
    call->transport->send(call->transport, request, PATIENCE, (Receiver){on_head, on_data, on_end, call});
}

static void take_certificates(JoinCall *call, const Value *answer)
{
    call->result.keys.client = value_text_at(answer, "client");
    call->result.keys.serving = value_text_at(answer, "serving");
    if (node_keys_serve(&call->result.keys, call->options.node))
        call->options.on_done(call->options.context, &call->result);
    else
        fail(call, true, "the certificates that it gave are not valid here; is this machine's clock right?");
}

static void ask_for_certificates(JoinCall *call)
{
    Arena *arena = &call->arena;
    g_autoptr(GError) error = NULL;
    const char *application = certificate_apply(arena, call->options.node, call->result.keys.key, &error);
    if (!application) {
        fail(call, true, error->message);
        return;
    }
    HttpRequest request = {"POST", JOIN_PATH_CERTIFICATES, .body = bytes_of_text(application)};
    headers_add(arena, &request.headers, "Content-Type", "application/x-pem-file");
    if (call->options.token)
        headers_add(arena, &request.headers, "Authorization",
                    arena_printf(arena, "Bearer %s", join_token_format(arena, call->options.token)));
    send_request(call, &(Endpoint){call->options.server, call->result.keys.authority}, &request, take_certificates);
}

/* Nothing secret has been sent so far, and nothing is unless the server proves that it belongs to this authority. */
static void take_authority(JoinCall *call, const Value *answer)
{
    call->result.keys.authority =
        certificate_pinned(&call->arena, value_text_at(answer, "certificate"), call->options.token->pin);
    if (call->result.keys.authority)
        ask_for_certificates(call);
    else
        fail(call, true, "its certificate authority is not the one that the token names, so it is of another cluster");
}

/* What a server says before it has been verified is not shown. */
static const char *describe_refusal(JoinCall *call, const Value *answer)
{
    const char *message = value_text_at(answer, "message");
    if (call->then == take_authority)
        return arena_printf(&call->arena, "it answered %d when asked for its authority; is it a berth server?",
                            call->status);
    return *message ? message : arena_printf(&call->arena, "it answered %d", call->status);
}

static void on_arrival(void *context)
{
    JoinCall *call = context;
    if (call->result.failure) {
        call->options.on_done(call->options.context, &call->result);
        return;
    }
    const Value *answer = wire_json_read(&call->arena, bytes_of_string(call->body), WIRE_WHOLE, NULL);
    if (call->status >= 200 && call->status < 300)
        call->then(call, answer);
    else
        fail(call, call->status < 500 && call->status != 429, describe_refusal(call, answer));
}

JoinCall *join_call_start(Loop *loop, const JoinCallOptions *options)
{
    JoinCall *call = g_new(JoinCall, 1);
    *call = (JoinCall){loop, *options, .result.keys = options->keys, .body = g_string_new(NULL),
                       .arrival = timer_new(loop, on_arrival, call)};
    if (options->keys.authority)
        ask_for_certificates(call);
    else
        send_request(call, &(Endpoint){options->server, .skips_verification = true},
                     &(HttpRequest){"GET", JOIN_PATH_AUTHORITY}, take_authority);
    return call;
}

void join_call_free(JoinCall *call)
{
    if (!call)
        return;
    if (call->transport)
        call->transport->free(call->transport);
    timer_free(call->arrival);
    g_string_free(call->body, true);
    arena_clear(&call->arena);
    g_free(call);
}
