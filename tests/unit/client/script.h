/* A transport whose answers a test writes, on a clock that the test moves. Include it in one file of a program. */
#pragma once
#include <event2/event.h>
#include <time.h>

#include "client/client.h"
#include "net/log.h"
#include "support/test.h"

#define SECONDS(n) ((Duration)((n) * (double)INSTANT_SECOND))
#define SCRIPTED(test) cmocka_unit_test_setup_teardown(test, script_begin, script_end)

typedef struct {
    const char *method, *target, *body;
    Headers headers;
    Duration sent, timeout;
    Receiver receiver;
    bool is_open;
} Request;

static struct {
    Transport transport;
    Loop *loop;
    Client *client;
    SPAN(Request *) requests;
    size_t n_taken;
    Arena arena;
} script;

static Duration script_clock = SECONDS(1800000000);

/* Takes the place of the C library's, for libevent too. Time stands still until script_wait moves it. */
int clock_gettime(G_GNUC_UNUSED clockid_t clock, struct timespec *time) /* NOLINT(readability-inconsistent-*) */
{
    *time = (struct timespec){script_clock / INSTANT_SECOND, script_clock % INSTANT_SECOND * 1000};
    return 0;
}

static inline Transfer *script_send(G_GNUC_UNUSED Transport *transport, const HttpRequest *sent, Duration timeout,
                                    Receiver receiver)
{
    Arena *arena = &script.arena;
    Request *request = arena_new(arena, Request, 1);
    *request = (Request){arena_strdup(arena, sent->method),
                         arena_strdup(arena, sent->target),
                         arena_strndup(arena, sent->body.data, sent->body.size),
                         .sent = script_clock,
                         .timeout = timeout,
                         .receiver = receiver,
                         .is_open = true};
    SPAN_EACH (header, sent->headers)
        span_append(arena, request->headers,
                    (Header){arena_strdup(arena, header->name), arena_strdup(arena, header->value)});
    span_append(arena, script.requests, request);
    return (Transfer *)request;
}

static inline void script_cancel(G_GNUC_UNUSED Transport *transport, Transfer *transfer)
{
    assert_true(((Request *)transfer)->is_open);
    ((Request *)transfer)->is_open = false;
}

static inline void script_free(G_GNUC_UNUSED Transport *transport)
{
}

static inline void script_connect(ClientOptions options)
{
    client_free(script.client);
    script.client = client_new_over(script.loop, &script.transport, &options);
}

static inline int script_begin(G_GNUC_UNUSED void **state)
{
    log_configure(LOG_ERROR, LOG_TEXT);
    memset(&script, 0, sizeof script);
    script.transport = (Transport){.send = script_send, .cancel = script_cancel, .free = script_free};
    script.loop = loop_new();
    script_connect((ClientOptions){.agent = "test"});
    return 0;
}

static inline int script_end(G_GNUC_UNUSED void **state)
{
    client_free(script.client);
    loop_free(script.loop);
    arena_clear(&script.arena);
    return 0;
}

/* Runs all that is due. */
static inline void script_turn(void)
{
    for (int i = 0; i < 4; i++)
        event_base_loop(loop_base(script.loop), EVLOOP_NONBLOCK);
}

/* In a hundred steps. */
static inline void script_wait(Duration time)
{
    script_turn();
    for (int i = 0; i < 100; i++) {
        script_clock += time / 100;
        script_turn();
    }
}

/* How many requests the test has not yet taken. */
static inline size_t script_count(void)
{
    script_turn();
    return script.requests.n - script.n_taken;
}

/* The next request, whose method and target must match a pattern with stars. */
static inline Request *script_take(const char *pattern)
{
    if (script_count() == 0)
        fail_msg("no request came; expected %s", pattern);
    Request *request = script.requests.items[script.n_taken++];
    const char *line = arena_printf(&script.arena, "%s %s", request->method, request->target);
    if (!g_pattern_match_simple(pattern, line))
        fail_msg("%s came; expected %s", line, pattern);
    return request;
}

/* The same, once as much time as it needs has passed. */
static inline Request *script_await(const char *pattern)
{
    for (Duration step = SECONDS(0.01); script_count() == 0 && step < SECONDS(600); step += step / 20)
        script_clock += step;
    return script_take(pattern);
}

static inline Value *script_body(const Request *request)
{
    return test_value(&script.arena, "%s", request->body);
}

static inline void script_head(const Request *request, int status, const char *name, const char *value)
{
    assert_true(request->is_open);
    request->receiver.on_head(request->receiver.context, status, (Headers){&(Header){name, value}, name != NULL});
}

static inline void script_bytes(const Request *request, Bytes data)
{
    assert_true(request->is_open);
    request->receiver.on_data(request->receiver.context, data);
}

/* Single quotes stand for double ones. */
static inline Bytes script_json(const char *text)
{
    return bytes_of_text(g_strdelimit(arena_strdup(&script.arena, text), "'", '"'));
}

static inline void script_close(Request *request, const char *failure)
{
    assert_true(request->is_open);
    request->is_open = false;
    request->receiver.on_end(request->receiver.context, failure);
}

static inline void script_answer(Request *request, int status, const char *json)
{
    script_head(request, status, "Content-Type", "application/json");
    if (*json)
        script_bytes(request, script_json(json));
    script_close(request, NULL);
}

/* A field of protobuf that is shorter than 128 bytes, after those of before. */
static inline Bytes script_field(Bytes before, int number, Bytes content)
{
    assert_true(content.size < 128);
    g_autoptr(GString) bytes = g_string_new_len(before.data, (gssize)before.size);
    g_string_append_len(bytes, (char[]){(char)(number << 3 | 2), (char)content.size}, 2);
    g_string_append_len(bytes, content.data, (gssize)content.size);
    return (Bytes){arena_copy(&script.arena, bytes->str, bytes->len), bytes->len};
}

static inline Bytes script_envelope(const char *kind, Bytes object)
{
    Bytes type = script_field(script_field((Bytes){0}, 1, bytes_of_text("v1")), 2, bytes_of_text(kind));
    return script_field(script_field((Bytes){"k8s", 4}, 1, type), 2, object);
}
