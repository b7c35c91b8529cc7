/* Failing over, among servers that are scripted. */
#include "net/transport.h"
#include "support/test.h"

enum { REFUSES = 0, HANGS = -1, N_SERVERS = 3 };

typedef struct {
    Transport transport;
    int readiness, usual; /* A status, or one of the above: for /readyz, and for all else. */
    GQueue calls;
} Server;

typedef struct {
    Server *server;
    Receiver receiver;
    int status;
    Timer *timer;
} Call;

static struct {
    Loop *loop;
    Server servers[N_SERVERS];
    int n_questions, status;
    bool has_news;
} scene;

static void call_free(Call *call)
{
    g_queue_remove(&call->server->calls, call);
    timer_free(call->timer);
    g_free(call);
}

static void answer(void *context)
{
    Call call = *(Call *)context;
    call_free(context);
    if (call.status > 0)
        call.receiver.on_head(call.receiver.context, call.status, (Headers){0});
    call.receiver.on_end(call.receiver.context, call.status > 0 ? NULL : "no answer");
    scene.has_news = true;
}

static Transfer *server_send(Transport *transport, const HttpRequest *request, Duration timeout, Receiver receiver)
{
    Server *server = (Server *)transport;
    bool is_question = g_str_equal(request->target, "/readyz");
    Call *call = g_new(Call, 1);
    *call =
        (Call){server, receiver, is_question ? server->readiness : server->usual, timer_new(scene.loop, answer, call)};
    g_queue_push_tail(&server->calls, call);
    scene.n_questions += is_question;
    if (call->status != HANGS || timeout)
        timer_start(call->timer, call->status == HANGS ? timeout : 0);
    return (Transfer *)call;
}

static void server_reset(Transport *transport)
{
    for (const GList *link = ((Server *)transport)->calls.head; link; link = link->next)
        timer_soon(((Call *)link->data)->timer);
}

static void server_free(Transport *transport)
{
    while (((Server *)transport)->calls.head)
        call_free(g_queue_peek_head(&((Server *)transport)->calls));
}

static Transport *make_server(G_GNUC_UNUSED Loop *loop, const Endpoint *endpoint, G_GNUC_UNUSED GError **error)
{
    Server *server = &scene.servers[*endpoint->server - 'a'];
    server->transport = (Transport){server_send, .reset = server_reset, .free = server_free};
    return &server->transport;
}

static void on_head(G_GNUC_UNUSED void *context, int status, G_GNUC_UNUSED Headers headers)
{
    scene.status = status;
}

static void on_end(void *has_ended, G_GNUC_UNUSED const char *failure)
{
    *(bool *)has_ended = true;
}

static Transport *open_scene(Server a, Server b, Server c)
{
    scene = (__typeof__(scene)){loop_new(), {a, b, c}};
    return transport_failover(scene.loop, (Endpoint[]){{"a"}, {"b"}, {"c"}}, N_SERVERS, make_server, 1000, NULL);
}

static void close_scene(Transport *transport)
{
    transport->free(transport);
    loop_free(scene.loop);
}

static void send_request(Transport *transport, bool *has_ended)
{
    scene.status = 0;
    transport->send(transport, &(HttpRequest){"GET", "/pods"}, 0, (Receiver){on_head, NULL, on_end, has_ended});
}

static int fetch(Transport *transport)
{
    bool has_ended = false;
    send_request(transport, &has_ended);
    loop_run(scene.loop, &has_ended);
    return scene.status;
}

static void await_questions(int count)
{
    while (scene.n_questions < count) {
        scene.has_news = false;
        loop_run(scene.loop, &scene.has_news);
    }
}

TEST(it_passes_over_servers_that_refuse_or_are_not_ready)
{
    Transport *transport = open_scene((Server){.readiness = REFUSES, REFUSES}, (Server){.readiness = 500, 202},
                                      (Server){.readiness = 401, 203});
    assert_int_equal(fetch(transport), 0);
    await_questions(3);
    assert_int_equal(fetch(transport), 203);
    close_scene(transport);
}

TEST(what_waits_on_a_server_that_hangs_is_ended)
{
    Transport *transport =
        open_scene((Server){.readiness = HANGS, HANGS}, (Server){.readiness = 200, 202}, (Server){0});
    assert_int_equal(fetch(transport), 0);
    assert_int_equal(fetch(transport), 202);
    close_scene(transport);
}

TEST(a_slow_request_to_a_ready_server_moves_nothing)
{
    Transport *transport = open_scene((Server){.readiness = 200, HANGS}, (Server){.readiness = 200, 202}, (Server){0});
    bool has_ended = false;
    send_request(transport, &has_ended);
    await_questions(1);
    scene.servers[0].usual = 201;
    assert_int_equal(fetch(transport), 201);
    assert_false(has_ended);
    close_scene(transport);
}

TEST(with_none_ready_it_stays_and_asks_again_after_the_next_failure)
{
    Transport *transport = open_scene((Server){.readiness = 500, 503}, (Server){0}, (Server){0});
    assert_int_equal(fetch(transport), 503);
    await_questions(3);
    scene.servers[1].readiness = scene.servers[1].usual = 200;
    assert_int_equal(fetch(transport), 503);
    await_questions(5);
    assert_int_equal(fetch(transport), 200);
    close_scene(transport);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_passes_over_servers_that_refuse_or_are_not_ready),
        cmocka_unit_test(what_waits_on_a_server_that_hangs_is_ended),
        cmocka_unit_test(a_slow_request_to_a_ready_server_moves_nothing),
        cmocka_unit_test(with_none_ready_it_stays_and_asks_again_after_the_next_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
