/* The outputs here are those of kubelet 1.34.3. */
#include "agent/probe/prober.h"

#include "net/peer.h"

#define ANSWER(status, rest) SAY_LAST("HTTP/1.1 " status " X\r\n" rest)
#define REDIRECT(location) ANSWER("302", "Location: " location "\r\n\r\nmoved")

/* HTTP/2, with headers as HPACK's literals. */
#define H2_SETTINGS "\0\0\0\4\0\0\0\0\0"
#define H2_HEAD "\0\0\1\1\4\0\0\0\1\x88"
#define H2_HEALTH(status) \
    "\0\0\7\0\0\0\0\0\1" \
    "\0\0\0\0\2\x08" status
#define H2_TRAILER(code) \
    "\0\0\x22\1\5\0\0\0\1" \
    "\0\x0bgrpc-status\2" code "\0\x0cgrpc-message\3why"

static const Duration patient = 120 * INSTANT_SECOND, hasty = INSTANT_SECOND / 20;

typedef struct {
    Arena *arena;
    ProbeOutcome outcome;
    bool is_done;
} Verdict;

static void keep(void *context, const ProbeOutcome *outcome)
{
    Verdict *verdict = context;
    assert_false(verdict->is_done);
    *verdict = (Verdict){verdict->arena, *outcome, true};
    verdict->outcome.output = arena_strdup(verdict->arena, outcome->output);
}

/* PORT stands for the peer's. */
static const char *with_port(Meeting *meeting, const char *text)
{
    g_autoptr(GString) filled = g_string_new(text);
    g_string_replace(filled, "PORT", arena_printf(&meeting->arena, "%d", meeting->peer.port), 0);
    return arena_strdup(&meeting->arena, filled->str);
}

static ProbeCall *begin(Meeting *meeting, const char *action, ProbeRequest request, Verdict *verdict)
{
    g_auto(Arena) arena = {0};
    request.action = test_value(&arena, "%s", with_port(meeting, action));
    request.container = test_value(&arena, "{ports: [{name: web, containerPort: %d}]}", meeting->peer.port);
    request.pod_ip = request.pod_ip ?: "127.0.0.1";
    *verdict = (Verdict){&meeting->arena};
    ProbeCall *call = prober_start(meeting->site.loop, &request, keep, verdict);
    assert_false(verdict->is_done);
    return call;
}

static ProbeOutcome expect_of(Meeting *meeting, const char *action, ProbeRequest request, Result result,
                              const char *output)
{
    Verdict verdict;
    g_string_truncate(meeting->peer.heard, 0);
    begin(meeting, action, request, &verdict);
    await(&meeting->site, &verdict.is_done);
    assert_string_equal(verdict.outcome.output, with_port(meeting, output));
    assert_int_equal(verdict.outcome.result, result);
    return verdict.outcome;
}

static ProbeOutcome expect(Meeting *meeting, const char *action, Result result, const char *output)
{
    return expect_of(meeting, action, (ProbeRequest){.timeout = patient}, result, output);
}

static void expect_sent(Meeting *meeting, const char *part)
{
    expect_within(meeting->peer.heard->str, with_port(meeting, part));
}

TEST(judges_an_answer)
{
    const struct {
        Line answer;
        Result result;
        const char *output;
        bool is_warning;
    } cases[] = {
        {ANSWER("200", "\r\nwell"), RESULT_SUCCESS, "well"},
        {ANSWER("204", "\r\n"), RESULT_SUCCESS, ""},
        {ANSWER("304", "\r\n"), RESULT_SUCCESS, "Probe terminated redirects, Response body: ", true},
        {ANSWER("399", "\r\n\xff"), RESULT_SUCCESS, "Probe terminated redirects, Response body: \uFFFD", true},
        {ANSWER("302", "\r\nnowhere"), RESULT_SUCCESS, "Probe terminated redirects, Response body: nowhere", true},
        {REDIRECT("http://other.test/"), RESULT_SUCCESS, "Probe terminated redirects, Response body: moved", true},
        {ANSWER("400", "\r\nsecret"), RESULT_FAILURE, "HTTP probe failed with statuscode: 400"},
        {ANSWER("500", "\r\n"), RESULT_FAILURE, "HTTP probe failed with statuscode: 500"},
        {ANSWER("200", "Content-Length: 9\r\n\r\ncut"), RESULT_UNKNOWN, "unexpected EOF"},
        {SAY_LAST(""), RESULT_FAILURE, "Get \"http://127.0.0.1:PORT/\": EOF"},
        {SAY_LAST("hello\r\n"), RESULT_FAILURE,
         "Get \"http://127.0.0.1:PORT/\": net/http: HTTP/1.x transport connection broken: malformed HTTP response "
         "\"hello\""},
        {REDIRECT("ftp://127.0.0.1/"), RESULT_FAILURE, "Get \"ftp://127.0.0.1/\": unsupported protocol scheme \"ftp\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        peer_will(&((Meeting *)*state)->peer, cases[i].answer);
        ProbeOutcome outcome = expect(*state, "{httpGet: {port: PORT, path: /}}", cases[i].result, cases[i].output);
        assert_int_equal(outcome.is_warning, cases[i].is_warning);
        assert_int_equal(outcome.was_cut_short, cases[i].result == RESULT_UNKNOWN);
    }
}

TEST(sends_the_request_that_the_spec_describes)
{
    static const char *const cases[][2] = {
        {"port: web", "GET / HTTP/1.1\r\nHost: 127.0.0.1:PORT\r\nUser-Agent: kube-probe/1.34\r\nAccept: "
                      "*/*\r\nConnection: close\r\n\r\n"},
        {"port: 'PORT', path: 'a b/%41?c=d&e#f'", "GET /a%20b/%41?c=d&e HTTP/1.1\r\n"},
        {"port: web, path: '/100%?'", "GET /100%25%3F HTTP/1.1\r\n"},
        {"port: web, path: \"/a\\r\\nB: c\"", "GET /a%0D%0AB:%20c HTTP/1.1\r\n"},
        {"port: web, httpHeaders: [{name: host, value: a.test}, {name: ACCEPT, value: ''}, {name: user-agent, value: "
         "u},"
         "{name: x-a, value: '1'}, {name: x-a, value: \"2\\r\\nB: c\"}, {name: Content-Length, value: '5'}]",
         "HTTP/1.1\r\nHost: a.test\r\nUser-Agent: u\r\nX-A: 1\r\nX-A: 2  B: c\r\nConnection: close\r\n\r\n"},
    };
    Meeting *meeting = *state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        peer_will(&meeting->peer, ANSWER("200", "\r\n"));
        expect(meeting, arena_printf(&meeting->arena, "{httpGet: {%s}}", cases[i][0]), RESULT_SUCCESS, "");
        expect_sent(meeting, cases[i][1]);
    }
}

TEST(finds_the_host_and_the_port)
{
    const ProbeRequest with_no_address = {.pod_ip = "", .timeout = patient};
    expect_of(*state, "{tcpSocket: {port: web, host: 127.0.0.1}}", with_no_address, RESULT_SUCCESS, "");
    expect_of(*state, "{tcpSocket: {port: web}}", with_no_address, RESULT_UNKNOWN, "the pod has no address");
    expect(*state, "{httpGet: {port: admin}}", RESULT_UNKNOWN, "strconv.Atoi: parsing \"admin\": invalid syntax");
    expect(*state, "{tcpSocket: {port: '70000'}}", RESULT_UNKNOWN, "invalid port number: 70000");
}

TEST(follows_redirects_on_the_same_host_but_not_for_ever)
{
    Meeting *meeting = *state;
    const char *action = "{httpGet: {port: PORT, path: /a/b, httpHeaders: [{name: Host, value: a.test}]}}";
    peer_will(&meeting->peer, REDIRECT("c?d"));
    peer_will(&meeting->peer,
              (Line){bytes_of_text(with_port(meeting, "HTTP/1.1 308 X\r\nLocation: http://127.0.0.1:PORT/e\r\n\r\n"))});
    peer_will(&meeting->peer, ANSWER("503", "\r\n"));
    expect(meeting, action, RESULT_FAILURE, "HTTP probe failed with statuscode: 503");
    expect_sent(meeting, "GET /a/c?d HTTP/1.1\r\nHost: a.test\r\n");
    expect_sent(meeting, "GET /e HTTP/1.1\r\nHost: 127.0.0.1:PORT\r\n");
    for (int i = 0; i < 10; i++)
        peer_will(&meeting->peer, REDIRECT("/again"));
    expect(meeting, action, RESULT_FAILURE, "Get \"/again\": stopped after 10 redirects");
    assert_int_equal(meeting->peer.n_requests, 13);
}

TEST(reads_only_the_start_of_an_endless_body)
{
    Meeting *meeting = *state;
    g_autofree char *body = g_strnfill(1 << 20, 'x');
    peer_will(&meeting->peer, (Line){bytes_of_text(arena_printf(&meeting->arena, "HTTP/1.1 200 X\r\n\r\n%s", body))});
    body[10 * 1024] = '\0';
    expect(meeting, "{httpGet: {port: PORT}}", RESULT_SUCCESS, body);
}

TEST(believes_any_certificate)
{
    Meeting *meeting = *state;
    int port = listener_port(meeting->site.listener);
    expect(meeting, arena_printf(&meeting->arena, "{httpGet: {port: %d, path: /echo, scheme: HTTPS}}", port),
           RESULT_SUCCESS, "GET /echo: ");
    peer_will(&meeting->peer, ANSWER("400", "\r\n"));
    expect(meeting, "{httpGet: {port: PORT, path: /, scheme: HTTPS}}", RESULT_FAILURE,
           "Get \"https://127.0.0.1:PORT/\": http: server gave HTTP response to HTTPS client");
}

TEST(a_hook_takes_any_answer_and_does_without_tls_and_credentials_if_it_must)
{
    Meeting *meeting = *state;
    peer_will(&meeting->peer, ANSWER("400", "\r\n"));
    peer_will(&meeting->peer, ANSWER("500", "\r\n"));
    expect_of(meeting, "{httpGet: {port: PORT, scheme: HTTPS, httpHeaders: [{name: Authorization, value: a}]}}",
              (ProbeRequest){.is_hook = true}, RESULT_SUCCESS, "");
    const GString *heard = meeting->peer.heard;
    assert_non_null(memmem(heard->str, heard->len, "kube-lifecycle/1.34", strlen("kube-lifecycle/1.34")));
    assert_null(memmem(heard->str, heard->len, "Authorization", strlen("Authorization")));
}

TEST(a_closed_port_fails)
{
    Meeting *meeting = *state;
    int fd = socket_bound(&meeting->peer.port);
    expect(meeting, "{tcpSocket: {port: PORT}}", RESULT_FAILURE,
           "dial tcp 127.0.0.1:PORT: connect: connection refused");
    expect(meeting, "{httpGet: {port: PORT, path: /}}", RESULT_FAILURE,
           "Get \"http://127.0.0.1:PORT/\": dial tcp 127.0.0.1:PORT: connect: connection refused");
    expect_of(meeting, "{grpc: {port: PORT}}", (ProbeRequest){.timeout = hasty}, RESULT_FAILURE,
              "timeout: failed to connect service \"127.0.0.1:PORT\" within 50ms: context deadline exceeded");
    close(fd);
}

TEST(a_hung_peer_runs_out_the_time_and_delays_no_other_probe)
{
    Meeting *meeting = *state;
    const ProbeRequest request = {.timeout = hasty};
    Verdict hung;
    ProbeCall *call = begin(meeting, "{httpGet: {port: PORT}}", (ProbeRequest){0}, &hung);
    await(&meeting->site, &meeting->peer.was_asked);
    expect(meeting, "{tcpSocket: {port: PORT}}", RESULT_SUCCESS, "");
    expect_of(
        meeting, "{httpGet: {port: PORT, path: /, scheme: HTTPS}}", request, RESULT_FAILURE,
        "Get \"https://127.0.0.1:PORT/\": context deadline exceeded (Client.Timeout exceeded while awaiting headers)");
    expect_of(meeting, "{grpc: {port: PORT}}", request, RESULT_FAILURE,
              "timeout: failed to connect service \"127.0.0.1:PORT\" within 50ms: context deadline exceeded");
    assert_false(hung.is_done);
    prober_cancel(call);
}

TEST(asks_for_grpc_health)
{
    const struct {
        Line answer;
        Result result;
        const char *output;
    } cases[] = {
        {SAY(H2_SETTINGS H2_HEAD H2_HEALTH("\1") H2_TRAILER("00")), RESULT_SUCCESS, "service healthy"},
        {SAY(H2_SETTINGS H2_HEAD H2_HEALTH("\2") H2_TRAILER("00")), RESULT_FAILURE,
         "service unhealthy (responded with \"NOT_SERVING\")"},
        {SAY(H2_SETTINGS H2_HEAD H2_HEALTH("\7") H2_TRAILER("00")), RESULT_FAILURE,
         "service unhealthy (responded with \"7\")"},
        {SAY(H2_SETTINGS H2_HEAD H2_TRAILER("05")), RESULT_FAILURE,
         "error: health rpc probe failed: rpc error: code = NotFound desc = why"},
        {SAY(H2_SETTINGS H2_HEAD H2_TRAILER("12")), RESULT_FAILURE,
         "error: this server does not implement the grpc health protocol (grpc.health.v1.Health): why"},
        {SAY(H2_SETTINGS H2_HEAD H2_TRAILER("04")), RESULT_FAILURE, "timeout: health rpc did not complete within 2m0s"},
    };
    Meeting *meeting = *state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        peer_will(&meeting->peer, cases[i].answer);
        expect(meeting, "{grpc: {port: PORT, service: shop}}", cases[i].result, cases[i].output);
        assert_non_null(memmem(meeting->peer.heard->str, meeting->peer.heard->len, "\n\4shop", 6));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_MEETING(judges_an_answer),
        IN_MEETING(sends_the_request_that_the_spec_describes),
        IN_MEETING(finds_the_host_and_the_port),
        IN_MEETING(follows_redirects_on_the_same_host_but_not_for_ever),
        IN_MEETING(reads_only_the_start_of_an_endless_body),
        IN_MEETING(believes_any_certificate),
        IN_MEETING(a_hook_takes_any_answer_and_does_without_tls_and_credentials_if_it_must),
        IN_MEETING(a_closed_port_fails),
        IN_MEETING(a_hung_peer_runs_out_the_time_and_delays_no_other_probe),
        IN_MEETING(asks_for_grpc_health),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
