#include "client/events.h"

#include "script.h"

#define NEW_EVENTS "/apis/events.k8s.io/v1/namespaces/shop/events"
#define CORE_EVENTS "/api/v1/namespaces/shop/events"

static void add(Recorder *recorder, const char *pod, const char *action, const char *note)
{
    const Event event = {
        {kind_resource(KIND_POD), "shop", pod, "u"}, .source = "s", .action = action, .reason = "Why", .note = note};
    recorder_add(recorder, &event);
}

static const Value *accept_next(const char *pattern)
{
    Request *request = script_take(pattern);
    script_answer(request, 201, "");
    return script_body(request);
}

TEST(a_series_is_written_at_its_start_and_its_end)
{
    Recorder *recorder = recorder_new(script.client);
    add(recorder, "web", "Scheduling", "no room");
    assert_false(recorder_is_idle(recorder));
    const Value *event = accept_next("POST " NEW_EVENTS);
    assert_true(recorder_is_idle(recorder));
    assert_string_equal(value_text_at(event, "regarding.name"), "web");
    assert_string_equal(value_text_at(event, "note"), "no room");
    assert_null(value_get(event, "series"));
    const char *patch = arena_printf(&script.arena, "PATCH " NEW_EVENTS "/%s", value_text_at(event, "metadata.name"));
    add(recorder, "web", "Scheduling", "no room");
    assert_int_equal(value_int(value_at(accept_next(patch), "series.count"), 0), 2);
    for (int i = 0; i < 100; i++)
        add(recorder, "web", "Scheduling", "no room");
    script_wait(SECONDS(350));
    assert_int_equal(script_count(), 0);
    script_wait(SECONDS(80));
    assert_int_equal(value_int(value_at(accept_next(patch), "series.count"), 0), 102);
    script_wait(SECONDS(80));
    add(recorder, "web", "Scheduling", "no room");
    accept_next("POST " NEW_EVENTS);
    recorder_free(recorder);
}

TEST(a_core_event_counts_its_repeats_and_is_made_again_once_expired)
{
    Recorder *recorder = recorder_new(script.client);
    add(recorder, "web", NULL, "failed");
    Request *creation = script_take("POST " CORE_EVENTS);
    add(recorder, "web", NULL, "failed");
    add(recorder, "web", NULL, "failed");
    script_answer(creation, 201, "");
    assert_string_equal(value_text_at(script_body(creation), "involvedObject.kind"), "Pod");
    assert_string_equal(value_text_at(script_body(creation), "source.component"), "s");
    Request *patch = script_take("PATCH " CORE_EVENTS "/web.*");
    assert_int_equal(value_int(value_get(script_body(patch), "count"), 0), 3);
    script_answer(patch, 404, "");
    assert_int_equal(value_int(value_get(accept_next("POST " CORE_EVENTS), "count"), 0), 3);
    recorder_free(recorder);
}

TEST(similar_core_events_are_combined_and_then_held_back)
{
    Recorder *recorder = recorder_new(script.client);
    for (int i = 1; i <= 100; i++) {
        add(recorder, "web", NULL, arena_printf(&script.arena, "try %d", i));
        if (i <= 25)
            assert_string_equal(
                value_text_at(accept_next(i <= 10 ? "POST *" : "PATCH *"), "message"),
                arena_printf(&script.arena, "%stry %d", i < 10 ? "" : "(combined from similar events): ", i));
    }
    assert_int_equal(script_count(), 0);
    script_wait(SECONDS(301));
    add(recorder, "web", NULL, "later");
    assert_int_equal(value_int(value_get(accept_next("PATCH *"), "count"), 0), 92);
    add(recorder, "other", NULL, "its own allowance");
    accept_next("POST *");
    recorder_free(recorder);
}

static size_t accept_all(void)
{
    size_t count = 0;
    for (; script.requests.n > script.n_taken || script_count(); count++)
        script_answer(script.requests.items[script.n_taken++], 201, "");
    return count;
}

TEST(a_burst_is_written_whole_and_a_flood_is_bounded)
{
    Recorder *recorder = recorder_new(script.client);
    for (int i = 0; i < 10000; i++)
        add(recorder, arena_printf(&script.arena, "web-%d", i), "Binding", "assigned");
    assert_int_equal(accept_all(), 10000);
    g_autofree char *note = g_strnfill(8000, 'x');
    for (int i = 0; i < 5000; i++)
        add(recorder, arena_printf(&script.arena, "db-%d", i), NULL, note);
    assert_in_range(accept_all(), 2500, 3500);
    assert_true(recorder_is_idle(recorder));
    recorder_free(recorder);
}

TEST(an_outage_is_waited_out_and_a_refusal_is_final)
{
    Recorder *recorder = recorder_new(script.client);
    add(recorder, "web", "Binding", "assigned");
    Request *first = script_take("POST *");
    script_close(first, "reset");
    assert_int_equal(script_count(), 0);
    Request *second = script_await("POST *");
    assert_string_equal(first->body, second->body);
    script_answer(second, 409, "");
    assert_true(recorder_is_idle(recorder));
    add(recorder, "db", "Binding", "assigned");
    script_answer(script_take("POST *"), 403, "");
    assert_true(recorder_is_idle(recorder));
    add(recorder, "db", "Binding", "assigned");
    for (int i = 0; i < 12; i++)
        script_answer(script_await("POST *"), 500, "");
    assert_true(recorder_is_idle(recorder));
    recorder_free(recorder);
}

TEST(names_and_notes_are_made_to_fit)
{
    Recorder *recorder = recorder_new(script.client);
    g_autoptr(GString) note = g_string_new("x");
    while (note->len < 2000)
        g_string_append(note, "é");
    g_autofree char *name = g_strnfill(253, 'n');
    const Regarding related = {kind_resource(KIND_POD), "shop", "web"};
    recorder_add(recorder, &(Event){{kind_resource(KIND_NODE), .name = name},
                                    &related,
                                    "s",
                                    .action = "A",
                                    .reason = "Why",
                                    .note = note->str,
                                    .is_warning = true});
    const Value *event = accept_next("POST /apis/events.k8s.io/v1/namespaces/default/events");
    assert_true(g_str_has_prefix(value_text_at(event, "metadata.name"), "node."));
    assert_in_range(strlen(value_text_at(event, "note")), 1020, 1024);
    assert_true(g_str_has_suffix(value_text_at(event, "note"), "é ..."));
    assert_string_equal(value_text_at(event, "related.name"), "web");
    assert_string_equal(value_text_at(event, "type"), "Warning");
    recorder_free(recorder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED(a_series_is_written_at_its_start_and_its_end),
        SCRIPTED(a_core_event_counts_its_repeats_and_is_made_again_once_expired),
        SCRIPTED(similar_core_events_are_combined_and_then_held_back),
        SCRIPTED(a_burst_is_written_whole_and_a_flood_is_bounded),
        SCRIPTED(an_outage_is_waited_out_and_a_refusal_is_final),
        SCRIPTED(names_and_notes_are_made_to_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
