/* What all transports promise. Each test runs over the network, and within the process. */
#include "net/site.h"

static const HttpRequest hold = {"GET", "/hold"}, stream = {"GET", "/stream"};

static int open_remote(void **state)
{
    Site *site = *state = g_new0(Site, 1);
    site_open(site, (ListenerOptions){0});
    site->transport->identify(site->transport, keys()->client.certificate, keys()->client.key);
    return 0;
}

static int open_local(void **state)
{
    Site *site = *state = g_new0(Site, 1);
    Identity identity = {"admin", {(const char *[]){"one", "two"}, 2}};
    site->loop = loop_new();
    site->transport = transport_to_handler(site->loop, (Handler){site_handle, site}, &identity);
    return 0;
}

static int close_site(void **state)
{
    site_clear(*state);
    g_free(*state);
    return 0;
}

TEST(carries_every_method_and_its_body)
{
    static const char *const methods[] = {"POST", "GET", "PUT", "PATCH", "GET", "DELETE", "OPTIONS"};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(methods); i++) {
        const char *method = methods[i / 2], *body = i % 2 || g_str_equal(method, "GET") ? "" : "{}";
        g_autofree char *echo = g_strdup_printf("%s /a/../echo?b=%%2F by admin in one in two: %s", method, body);
        expect_echo(*state, (HttpRequest){method, "/a/../echo?b=%2F", .body = bytes_of_text(body)}, echo);
    }
}

TEST(a_value_cannot_forge_a_header)
{
    g_auto(Heard) heard = {0};
    fetch(*state, &heard, (HttpRequest){"GET", "/echo", {&(Header){"X-Note", "a\r\nb: c"}, 1}});
    assert_int_equal(heard.status, 201);
    assert_string_equal(heard.type, "text/plain");
    assert_string_equal(heard.note, "one  X-Forged: two");
    expect_within(heard.body->str, "noting 'a  b: c'");
}

TEST(copies_a_large_request)
{
    g_auto(Heard) heard = {0};
    char *body = g_strnfill(3 << 20, 'x');
    start(*state, &heard, (HttpRequest){"PUT", "/echo", .body = bytes_of_text(body)});
    g_free(body);
    await(*state, &heard.has_ended);
    assert_int_equal(strspn(strstr(heard.body->str, ": ") + 2, "x"), 3 << 20);
}

TEST(keeps_many_answers_apart)
{
    Heard heard[40] = {0};
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < G_N_ELEMENTS(heard); i++)
            start(*state, &heard[i], (HttpRequest){"POST", "/echo", .body = {&(char){'0' + i}, 1}});
        for (size_t i = 0; i < G_N_ELEMENTS(heard); i++) {
            await(*state, &heard[i].has_ended);
            assert_int_equal(heard[i].body->str[heard[i].body->len - 1], '0' + i);
            heard_clear(&heard[i]);
        }
    }
}

TEST(streams_and_counts_the_backlog)
{
    Site *site = *state;
    g_auto(Heard) heard = {0};
    start(site, &heard, stream);
    await(site, &heard.has_head);
    assert_int_equal(heard.status, 200);
    exchange_on_drained(site->held, set_true, &site->is_drained);
    assert_false(site->is_drained);
    await(site, &site->is_drained);

    g_autofree char *megabyte = g_strnfill(1 << 20, 'x');
    exchange_write(site->held, bytes_of_text(megabyte));
    exchange_write(site->held, bytes_of_text(""));
    assert_in_range(exchange_backlog(site->held), 1 << 20, (1 << 20) + 20);
    exchange_on_drained(site->held, set_true, &site->is_drained);
    await(site, &site->is_drained);
    assert_int_equal(exchange_backlog(site->held), 0);

    exchange_write(site->held, bytes_of_text("end"));
    exchange_end(site->held);
    await(site, &heard.has_ended);
    assert_string_equal(heard.failure, "");
    assert_string_equal(heard.body->str + (1 << 20), "end");
    assert_false(site->is_gone);
    expect_alive(site);
}

TEST(an_abort_is_a_failure_and_drops_the_backlog)
{
    Site *site = *state;
    g_auto(Heard) heard = {0};
    start(site, &heard, stream);
    await(site, &heard.has_head);
    exchange_write(site->held, bytes_of_text("lost"));
    exchange_abort(site->held);
    await(site, &heard.has_ended);
    expect_within(heard.failure, "broke");
    assert_int_equal(heard.body->len, 0);
}

TEST(the_handler_learns_of_a_cancel_and_the_receiver_hears_no_more)
{
    Site *site = *state;
    g_auto(Heard) heard = {0};
    Transfer *transfer = start(site, &heard, stream);
    await(site, &heard.has_head);
    site->transport->cancel(site->transport, transfer);
    await(site, &site->is_gone);
    site->transport->cancel(site->transport, start(site, &heard, hold));
    expect_alive(site);
    assert_false(heard.has_ended);
    assert_int_equal(site->n_requests, 2);
}

TEST(an_exchange_outlives_its_peer)
{
    Site *site = *state;
    g_auto(Heard) heard = {0};
    Transfer *transfer = start(site, &heard, hold);
    await(site, &site->is_holding);
    site->transport->cancel(site->transport, transfer);
    expect_alive(site);
    exchange_reply(site->held, 200, "text/plain", bytes_of_text("too late"));

    start(site, &heard, hold);
    await(site, &site->is_holding);
    site_hang_up(site);
    assert_string_equal(site->held->request.target, "/hold");
    exchange_begin(site->held, "text/plain", site_on_gone, site);
    exchange_write(site->held, bytes_of_text("too late"));
    assert_false(site->is_gone);
    await(site, &site->is_gone);
    assert_false(heard.has_head);
}

TEST(times_out)
{
    Site *site = *state;
    g_auto(Heard) heard = {0};
    site->transport->send(site->transport, &hold, INSTANT_SECOND / 50, receiver_for(&heard));
    await(site, &heard.has_ended);
    expect_within(heard.failure, "timed out");
    expect_alive(site);
    if (site->held)
        exchange_abort(site->held);
}

TEST(a_reset_fails_what_was_sent_before_it)
{
    Site *site = *state;
    g_auto(Heard) heard = {0};
    start(site, &heard, stream);
    await(site, &heard.has_head);
    site->transport->reset(site->transport);
    assert_false(heard.has_ended);
    expect_alive(site);
    assert_true(heard.has_ended);
    expect_within(heard.failure, "connection");
    await(site, &site->is_gone);
}

typedef struct {
    Site *site;
    Transfer *transfer;
    Heard next;
    bool is_done;
} Meddler;

static void send_and_cancel(void *context, G_GNUC_UNUSED int status, G_GNUC_UNUSED Headers headers)
{
    Meddler *meddler = context;
    start(meddler->site, &meddler->next, (HttpRequest){"GET", "/echo"});
    meddler->site->transport->cancel(meddler->site->transport, meddler->transfer);
}

static void free_transport(void *context, G_GNUC_UNUSED int status, G_GNUC_UNUSED Headers headers)
{
    Meddler *meddler = context;
    site_hang_up(meddler->site);
    meddler->is_done = true;
}

/* The receivers have no on_data and no on_end: a call of either would crash. */
TEST(a_receiver_may_send_cancel_and_free)
{
    Site *site = *state;
    Meddler meddler = {site};
    const HttpRequest request = {"GET", "/echo"};
    meddler.transfer =
        site->transport->send(site->transport, &request, 0, (Receiver){send_and_cancel, .context = &meddler});
    await(site, &meddler.next.has_ended);
    assert_int_equal(meddler.next.status, 201);
    heard_clear(&meddler.next);
    for (int i = 0; i < 3; i++)
        site->transport->send(site->transport, &request, 0, (Receiver){free_transport, .context = &meddler});
    await(site, &meddler.is_done);
}

#define EACH(test) \
    {#test " (remote)", test, open_remote, close_site}, \
    { \
#test " (local)", test, open_local, close_site \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        EACH(carries_every_method_and_its_body),
        EACH(a_value_cannot_forge_a_header),
        EACH(copies_a_large_request),
        EACH(keeps_many_answers_apart),
        EACH(streams_and_counts_the_backlog),
        EACH(an_abort_is_a_failure_and_drops_the_backlog),
        EACH(the_handler_learns_of_a_cancel_and_the_receiver_hears_no_more),
        EACH(an_exchange_outlives_its_peer),
        EACH(times_out),
        EACH(a_reset_fails_what_was_sent_before_it),
        EACH(a_receiver_may_send_cancel_and_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
