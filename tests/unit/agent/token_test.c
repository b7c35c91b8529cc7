/* A pod's token, against a server whose tokens last a second. */
#include "support/test.h"

#include "agent/setup/token.h"

typedef struct {
    Transport transport;
    Receiver receiver;
    Timer *timer;
    int n_requests;
} Server;

static Transfer *take_request(Transport *transport, G_GNUC_UNUSED const HttpRequest *request,
                              G_GNUC_UNUSED Duration timeout, Receiver receiver)
{
    Server *server = (Server *)transport;
    server->receiver = receiver;
    timer_soon(server->timer);
    return (Transfer *)server;
}

static void drop_request(Transport *transport, G_GNUC_UNUSED Transfer *transfer)
{
    timer_stop(((Server *)transport)->timer);
}

static void close_server(Transport *transport)
{
    timer_free(((Server *)transport)->timer);
}

/* It refuses the first request. */
static void answer(void *context)
{
    Server *server = context;
    const Receiver receiver = server->receiver;
    g_autofree char *body =
        g_strdup_printf(server->n_requests ? "{\"spec\": {\"expirationSeconds\": 1}, \"status\": {\"token\": \"t%d\"}}"
                                           : "{\"kind\": \"Status\", \"message\": \"no %d\"}",
                        server->n_requests);
    receiver.on_head(receiver.context, server->n_requests++ ? 201 : 403, (Headers){0});
    receiver.on_data(receiver.context, bytes_of_text(body));
    receiver.on_end(receiver.context, NULL);
}

static void note(void *flag)
{
    *(bool *)flag = true;
}

TEST(a_token_is_asked_for_again_after_a_failure_and_within_the_life_that_the_server_gave_it)
{
    g_auto(Arena) arena = {0};
    g_autoptr(Loop) loop = loop_new();
    Server server = {{take_request, drop_request, .free = close_server}, .timer = timer_new(loop, answer, &server)};
    g_autoptr(Client) client = client_new_over(loop, &server.transport, &(ClientOptions){"test"});
    bool has_news = false;
    g_autoptr(Timer) wake = timer_new(loop, note, &has_news);
    const Subject pod = {.namespace = "default", .name = "p", .uid = "u"};
    AccountToken *token = account_token_new(client, &pod, test_value(&arena, "{expirationSeconds: 86400}"), wake);
    assert_false(account_token_is_known(token));

    const char *const outcomes[] = {"failed to fetch token: no 0", "t1", "t2"};
    for (size_t i = 0; i < G_N_ELEMENTS(outcomes); i++) {
        has_news = false;
        loop_run(loop, &has_news);
        g_autoptr(GError) error = NULL;
        const char *text = account_token_text(token, &error);
        assert_string_equal(text ? text : error->message, outcomes[i]);
    }
    account_token_free(token);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_token_is_asked_for_again_after_a_failure_and_within_the_life_that_the_server_gave_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
