#include "script.h"

#include <stdio.h>

#include "doc/protobuf.h"

static struct {
    int count, status;
    char reason[64], message[256], name[64];
} answers;

static void note(G_GNUC_UNUSED void *context, const Answer *answer)
{
    answers.count++;
    answers.status = answer->status;
    g_strlcpy(answers.reason, answer->reason, sizeof answers.reason);
    g_strlcpy(answers.message, answer->message, sizeof answers.message);
    g_strlcpy(answers.name, value_text_at(answer->object, "metadata.name"), sizeof answers.name);
}

static Pending *call(const char *method, const char *name, Urgency urgency)
{
    answers.count = 0;
    const Call request = {method, kind_resource(KIND_POD), "shop", name, .urgency = urgency};
    return client_call(script.client, &request, note, NULL);
}

static void refuse(Request *request, int status, const char *retry_after)
{
    script_head(request, status, "retry-after", retry_after);
    script_close(request, NULL);
}

TEST(names_stay_text_in_paths_and_queries)
{
    const Call patch = {"PATCH",
                        kind_resource(KIND_DEPLOYMENT),
                        "a b",
                        "x?y#z%",
                        "scale",
                        .query = "force=true",
                        .manager = "m&n",
                        .body = test_value(&script.arena, "{a: 1}"),
                        .patch = PATCH_MERGE};
    client_call(script.client, &patch, NULL, NULL);
    Request *request = script_take("PATCH *");
    assert_string_equal(request->target,
                        "/apis/apps/v1/namespaces/a%20b/deployments/x%3Fy%23z%25/scale?force=true&fieldManager=m%26n");
    assert_string_equal(headers_get(request->headers, "Content-Type"), "application/merge-patch+json");
    assert_string_equal(request->body, "{\"a\":1}");
    client_call(script.client, &(Call){"GET", kind_resource(KIND_NODE), "ignored", "n1"}, NULL, NULL);
    script_take("GET /api/v1/nodes/n1");
    for (const char *const *name = (const char *const[]){"..", ".", "a/../b", NULL}; *name; name++) {
        call("DELETE", *name, URGENCY_NORMAL);
        assert_int_equal(answers.count, 0);
        assert_int_equal(script_count(), 0);
        assert_int_equal(answers.count, 1);
        assert_int_equal(answers.status, 0);
    }
}

TEST(answers_come_in_either_encoding)
{
    call("GET", "a", URGENCY_NORMAL);
    script_answer(script_take("GET /api/v1/namespaces/shop/pods/a"), 200, "{'metadata':{'name':'a'}}");
    assert_string_equal(answers.name, "a");

    call("GET", "a", URGENCY_NORMAL);
    Request *request = script_take("*");
    script_head(request, 409, "Content-Type", PROTOBUF_MEDIA_TYPE);
    Bytes status = script_field(script_field((Bytes){0}, 3, bytes_of_text("taken")), 4, bytes_of_text("AlreadyExists"));
    script_bytes(request, script_envelope("Status", status));
    script_close(request, NULL);
    assert_int_equal(answers.status, 409);
    assert_string_equal(answers.reason, "AlreadyExists");
    assert_string_equal(answers.message, "taken");
}

TEST(answers_that_are_no_status_still_say_why)
{
    static const struct {
        int status, reported;
        const char *body, *reason, *message;
    } cases[] = {
        {404, 404, "404 page not found\n", "NotFound", "the server answered with status 404: 404 page not found"},
        {502, 502, "<html>Bad Gateway</html>", "", "the server answered with status 502"},
        {302, 302, "", "", "the server answered with status 302"},
        {200, 0, "<html>", "", "the answer cannot be read: invalid JSON at byte 0 of 6"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        call("GET", "a", URGENCY_NORMAL);
        script_answer(script_take("*"), cases[i].status, cases[i].body);
        assert_int_equal(answers.status, cases[i].reported);
        assert_string_equal(answers.reason, cases[i].reason);
        assert_string_equal(answers.message, cases[i].message);
    }
}

TEST(the_rate_limit_gives_a_burst_and_then_a_steady_flow)
{
    script_connect((ClientOptions){.qps = 10, .burst = 5});
    for (int i = 0; i < 30; i++)
        call("GET", "a", URGENCY_NORMAL);
    assert_int_equal(script_count(), 5);
    script_wait(SECONDS(1));
    assert_int_equal(script_count(), 15);
    call("PUT", "lease", URGENCY_URGENT);
    call("POST", "event", URGENCY_BACKGROUND);
    assert_int_equal(script_count(), 17);
    script_wait(SECONDS(60));
    assert_int_equal(script_count(), 32);
    for (int i = 0; i < 30; i++)
        call("GET", "a", URGENCY_NORMAL);
    assert_int_equal(script_count(), 37);
}

TEST(calls_in_flight_are_bounded_and_background_ones_yield)
{
    script_connect((ClientOptions){.most_in_flight = 2});
    call("POST", "event", URGENCY_BACKGROUND);
    call("POST", "a", URGENCY_NORMAL);
    Pending *b = call("POST", "b", URGENCY_NORMAL), *c = call("POST", "c", URGENCY_NORMAL);
    call("POST", "d", URGENCY_NORMAL);
    script_take("*/a");
    Request *second = script_take("*/b");
    assert_int_equal(script_count(), 0);
    call("PUT", "lease", URGENCY_URGENT);
    script_take("*/lease");
    client_cancel(script.client, c);
    client_cancel(script.client, b);
    assert_false(second->is_open);
    script_take("*/d");
    script_take("*/event");
    assert_int_equal(answers.count, 0);
}

TEST(retry_after_is_obeyed_within_the_timeout)
{
    call("POST", "a", URGENCY_NORMAL);
    refuse(script_take("*"), 429, "3");
    script_wait(SECONDS(2.9));
    assert_int_equal(script_count(), 0);
    script_wait(SECONDS(0.5));
    refuse(script_take("POST */a"), 503, "0");
    assert_int_equal(answers.count, 0);
    refuse(script_take("POST */a"), 429, "60");
    assert_int_equal(answers.status, 429);

    call("POST", "a", URGENCY_NORMAL);
    for (int i = 0; i <= 10; i++)
        refuse(script_take("*"), 429, "0");
    assert_int_equal(answers.count, 1);
    call("POST", "a", URGENCY_NORMAL);
    refuse(script_take("*"), 429, "soon");
    assert_int_equal(answers.count, 1);

    call("GET", "a", URGENCY_NORMAL);
    refuse(script_take("*"), 429, "soon");
    assert_int_equal(script_count(), 0);
    script_wait(SECONDS(1.2));
    script_take("GET */a");
}

TEST(only_a_get_is_repeated_after_a_break)
{
    call("GET", "a", URGENCY_NORMAL);
    Request *request = script_take("*");
    script_head(request, 200, NULL, NULL);
    script_bytes(request, bytes_of_text("{\"meta"));
    script_close(request, "reset");
    script_answer(script_take("GET *"), 200, "{'metadata':{'name':'whole'}}");
    assert_string_equal(answers.name, "whole");

    call("POST", "a", URGENCY_NORMAL);
    script_close(script_take("*"), "reset");
    assert_int_equal(answers.status, 0);
    assert_string_equal(answers.message, "reset");
    assert_int_equal(script_count(), 0);
}

TEST(a_write_decided_before_a_freeze_is_not_sent_after_it)
{
    client_fence_writes(script.client, script_clock + SECONDS(10), SECONDS(2));
    call("POST", "binding", URGENCY_NORMAL);
    script_clock += SECONDS(11);
    assert_int_equal(script_count(), 0);
    assert_int_equal(answers.count, 1);
    assert_int_equal(answers.status, 0);
    call("GET", "a", URGENCY_NORMAL);
    call("PUT", "lease", URGENCY_URGENT);
    assert_int_equal(script_count(), 2);
}

static void ignore(G_GNUC_UNUSED void *context, G_GNUC_UNUSED Bytes data, G_GNUC_UNUSED bool is_protobuf)
{
}

TEST(a_silent_watch_has_the_server_probed)
{
    const Call call = {"GET", kind_resource(KIND_POD), .timeout = SECONDS(600), .on_data = ignore};
    Pending *pending = client_call(script.client, &call, NULL, NULL);
    Request *watch = script_take("*");
    script_head(watch, 200, NULL, NULL);
    for (int i = 0; i < 3; i++) {
        script_wait(SECONDS(20));
        script_bytes(watch, bytes_of_text("\n"));
    }
    assert_int_equal(script_count(), 0);
    script_wait(SECONDS(31));
    assert_int_equal(script_take("GET /version")->timeout, SECONDS(15));
    client_cancel(script.client, pending);
    script_wait(SECONDS(100));
    assert_int_equal(script_count(), 0);
}

TEST(a_warning_is_logged_once)
{
    log_configure(LOG_INFO, LOG_TEXT);
    char *text = NULL;
    size_t size;
    FILE *real = stderr;
    stderr = open_memstream(&text, &size);
    for (int i = 0; i < 3; i++) {
        call("GET", "a", URGENCY_NORMAL);
        Request *request = script_take("*");
        script_head(request, 200, "warning", "299 - \"\\\"x\\\" is old\"");
        script_close(request, NULL);
    }
    fclose(stderr);
    stderr = real;
    assert_true(g_str_has_suffix(text, "warning=\"\\\"x\\\" is old\"\n"));
    assert_ptr_equal(strchr(text, '\n'), text + size - 1);
    g_free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED(names_stay_text_in_paths_and_queries),
        SCRIPTED(answers_come_in_either_encoding),
        SCRIPTED(answers_that_are_no_status_still_say_why),
        SCRIPTED(the_rate_limit_gives_a_burst_and_then_a_steady_flow),
        SCRIPTED(calls_in_flight_are_bounded_and_background_ones_yield),
        SCRIPTED(retry_after_is_obeyed_within_the_timeout),
        SCRIPTED(only_a_get_is_repeated_after_a_break),
        SCRIPTED(a_write_decided_before_a_freeze_is_not_sent_after_it),
        SCRIPTED(a_silent_watch_has_the_server_probed),
        SCRIPTED(a_warning_is_logged_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
