/* The controllers' requests, before an API server whose answers and watches the test writes. */
#include "client/script.h"
#include "doc/writer.h"
#include "runner/controllers.h"

#define POST_POD "POST /api/v1/namespaces/default/pods?*"
#define PATCH_STATUS "PATCH /apis/apps/v1/namespaces/default/replicasets/a/status?*"
#define REFUSAL "{'kind': 'Status', 'reason': 'Forbidden', 'message': 'exceeded quota'}"
#define SERVED(test) cmocka_unit_test_setup_teardown(test, begin, end)

static struct {
    Controllers *controllers;
    Request *pods, *sets; /* Their watches. */
    int version;
} served;

static const char *empty_list_for(const Request *request)
{
    RESOURCE_EACH (resource) {
        if (strstr(request->target, arena_printf(&script.arena, "/%s?", resource->plural)))
            return arena_printf(&script.arena, "{'kind': '%sList', 'metadata': {'resourceVersion': '1'}}",
                                resource->kind);
    }
    return "";
}

static void serve_lists(void)
{
    while (script_count() > 0) {
        Request *request = script_take("GET *");
        if (!request->is_open) /* A follower that joins a feed has it list again. */
            continue;
        if (!strstr(request->target, "watch=")) {
            script_answer(request, 200, empty_list_for(request));
            continue;
        }
        script_head(request, 200, "Content-Type", "application/json");
        if (strstr(request->target, "/pods?"))
            served.pods = request;
        else if (strstr(request->target, "/replicasets?"))
            served.sets = request;
    }
}

static int begin(void **state)
{
    script_begin(state);
    served.version = 1;
    served.controllers = controllers_new(script.client, &(ControllersOptions){0});
    controllers_lead(served.controllers, NULL);
    serve_lists();
    script_wait(SECONDS(1));
    serve_lists();
    return 0;
}

static int end(void **state)
{
    controllers_free(served.controllers);
    return script_end(state);
}

static void show(Request *watch, Value *object)
{
    Arena *arena = &script.arena;
    Value *metadata = value_get(object, "metadata");
    value_set_text(arena, metadata, "resourceVersion", arena_printf(arena, "%d", ++served.version));
    value_set_text(arena, metadata, "uid", value_text_at(metadata, "name"));
    g_autoptr(GString) line = g_string_new("{\"type\": \"MODIFIED\", \"object\": ");
    writer_json(line, object, JSON_COMPACT);
    script_bytes(watch, bytes_of_text(g_string_append(line, "}\n")->str));
}

/* Its status is up to date, for as long as it has no pods. */
static void show_set(int replicas)
{
    show(served.sets,
         test_value(&script.arena,
                    "{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: a, namespace: default, generation: %d},"
                    " status: {observedGeneration: %d}, spec: {replicas: %d, selector: {matchLabels: {app: a}},"
                    " template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: v1}]}}}}",
                    served.version, served.version, replicas));
}

static const char *name_in(const Request *creation)
{
    return value_text_at(script_body(creation), "metadata.name");
}

static Request *await_look_up(const Request *creation)
{
    return script_await(arena_printf(&script.arena, "GET /api/v1/namespaces/default/pods/%s*", name_in(creation)));
}

static void assert_silent_for(double seconds)
{
    script_wait(SECONDS(seconds));
    assert_int_equal(script_count(), 0);
}

TEST(creations_start_slowly_and_are_not_repeated_while_the_watch_lags)
{
    show_set(7);
    for (size_t wave = 1; wave <= 4; wave *= 2) {
        assert_int_equal(script_count(), wave);
        for (size_t i = 0; i < wave; i++)
            script_answer(script_take(POST_POD), 201, "{}");
    }
    assert_silent_for(20);
}

TEST(a_refusal_costs_one_request_shows_in_the_status_and_is_retried_ever_later)
{
    show_set(1000);
    script_answer(script_take(POST_POD), 403, REFUSAL);
    const Value *condition = value_first(value_at(script_body(script_take(PATCH_STATUS)), "status.conditions"));
    assert_string_equal(value_text_at(condition, "reason"), "FailedCreate");
    assert_string_equal(value_text_at(condition, "message"), "exceeded quota");
    for (int seconds = 1; seconds <= 8; seconds *= 2) {
        assert_silent_for(seconds - 0.1);
        script_wait(SECONDS(0.2));
        script_answer(script_take(POST_POD), 403, REFUSAL);
    }
}

TEST(a_creation_whose_answer_is_lost_is_looked_up)
{
    show_set(1);
    Request *creation = script_take(POST_POD);
    script_close(creation, "the connection broke");
    script_answer(await_look_up(creation), 503, "");
    script_answer(await_look_up(creation), 200, "{}");
    assert_silent_for(20);
}

TEST(a_creation_that_may_yet_arrive_is_repeated_under_the_same_name)
{
    show_set(1);
    Request *first = script_take(POST_POD);
    script_close(first, "timed out");
    script_answer(await_look_up(first), 404, "");
    Request *second = script_take(POST_POD);
    assert_string_equal(name_in(second), name_in(first));
    script_answer(second, 409, "{'kind': 'Status', 'reason': 'AlreadyExists'}");
    assert_silent_for(20);
}

TEST(a_change_of_the_workload_stops_the_creations_that_are_left)
{
    show_set(1000);
    Request *creation = script_take(POST_POD);
    show_set(1);
    script_answer(creation, 201, "{}");
    assert_silent_for(20);
}

TEST(a_conflict_waits_for_the_version_that_caused_it)
{
    show_set(1);
    Request *creation = script_take(POST_POD);
    show(served.pods, script_body(creation));
    script_answer(creation, 201, "{}");
    Request *patch = script_take(PATCH_STATUS);
    assert_string_equal(value_text_at(script_body(patch), "metadata.resourceVersion"), "2");
    script_answer(patch, 409, "{'kind': 'Status', 'reason': 'Conflict'}");
    assert_silent_for(20);
    show_set(1);
    assert_string_equal(value_text_at(script_body(script_take(PATCH_STATUS)), "metadata.resourceVersion"), "4");
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

TEST(finishing_awaits_the_calls_under_way_and_starts_none)
{
    show_set(1000);
    Request *creation = script_take(POST_POD);
    bool is_done = false;
    controllers_finish(served.controllers, set_flag, &is_done);
    assert_silent_for(1);
    assert_false(is_done);
    script_answer(creation, 201, "{}");
    assert_silent_for(1);
    assert_true(is_done);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SERVED(creations_start_slowly_and_are_not_repeated_while_the_watch_lags),
        SERVED(a_refusal_costs_one_request_shows_in_the_status_and_is_retried_ever_later),
        SERVED(a_creation_whose_answer_is_lost_is_looked_up),
        SERVED(a_creation_that_may_yet_arrive_is_repeated_under_the_same_name),
        SERVED(a_change_of_the_workload_stops_the_creations_that_are_left),
        SERVED(a_conflict_waits_for_the_version_that_caused_it),
        SERVED(finishing_awaits_the_calls_under_way_and_starts_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
