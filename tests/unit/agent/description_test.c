/* What a real node writes, and when it writes nothing. */
#include "agent/machine/description.h"
#include "doc/patch.h"
#include "support/test.h"

#define START (1000000000 * INSTANT_SECOND)

static Description usual(Arena *arena)
{
    const Value *capacity = test_value(arena, "{cpu: '2', memory: 1024Mi, a.test/x: '1'}");
    return (Description){"n",
                         "10.0.0.1",
                         10250,
                         test_value(arena, "{disk: ssd}"),
                         .capacity = capacity,
                         .allocatable = capacity,
                         .info = test_value(arena, "{operatingSystem: linux, architecture: amd64, machineID: ''}"),
                         .images = test_value(arena, "[]")};
}

static Value *registered(Arena *arena, const Description *description)
{
    return description_compare(arena, description, NULL, START).body;
}

static Value *patched(Arena *arena, const Value *node, const Value *patch)
{
    return patch_strategic(arena, kind_resource(KIND_NODE)->message, node, patch, NULL);
}

TEST(a_node_that_is_as_described_is_written_only_now_and_then)
{
    g_auto(Arena) arena = {0};
    Description description = usual(&arena);
    Value *node = patched(&arena, registered(&arena, &description),
                          test_value(&arena, "{metadata: {labels: {disk: null}}, status: {capacity: {memory: 1Gi}}}"));
    NodeChange change = description_compare(&arena, &description, node, START + INSTANT_SECOND);
    assert_null(change.body);
    assert_in_range(change.report.next - START, 300 * INSTANT_SECOND, 450 * INSTANT_SECOND);
    change = description_compare(&arena, &description, node, change.report.next);
    assert_non_null(change.body);
    assert_int_equal(change.report.changes.n, 0);
}

TEST(a_condition_has_a_transition_and_an_event_only_when_its_status_changes)
{
    g_auto(Arena) arena = {0};
    Description description = usual(&arena);
    Value *node = registered(&arena, &description);
    description.fault = "one cause";
    NodeChange change = description_compare(&arena, &description, node, START + 10 * INSTANT_SECOND);
    assert_int_equal(change.report.changes.n, 1);
    assert_string_equal(change.report.changes.items[0], "NodeNotReady");
    node = patched(&arena, node, change.body);
    description.fault = "another";
    change = description_compare(&arena, &description, node, START + 20 * INSTANT_SECOND);
    assert_int_equal(change.report.changes.n, 0);
    const Value *ready = node_stored_condition(patched(&arena, node, change.body), NODE_READY);
    assert_string_equal(value_text_at(ready, "message"), "another");
    assert_int_equal(value_instant(value_get(ready, "lastTransitionTime")), START + 10 * INSTANT_SECOND);
}

TEST(a_restart_of_the_agent_leaves_a_ready_node_ready)
{
    g_auto(Arena) arena = {0};
    Description description = usual(&arena);
    const Value *node = registered(&arena, &description);
    description.fault = "the network is starting";
    description.is_starting = true;
    assert_null(description_compare(&arena, &description, node, START).body);
    const Value *new_node = registered(&arena, &description);
    assert_string_equal(value_text_at(node_stored_condition(new_node, NODE_READY), "status"), "False");
}

TEST(what_is_allocatable_is_less_reserves_thresholds_and_huge_pages)
{
    g_auto(Arena) arena = {0};
    const Value *capacity = test_value(&arena, "{cpu: '2', memory: 4Gi, hugepages-2Mi: 1Gi, ephemeral-storage: 1Mi}");
    PressureRules rules = {0};
    threshold_parse("100Mi", &rules.of[SIGNAL_MEMORY].hard);
    threshold_parse("1Gi", &rules.of[SIGNAL_NODE_BYTES].hard);
    const Value *left =
        description_allocatable(&arena, capacity, test_value(&arena, "{cpu: 500m, memory: 1Gi}"), &rules, NULL);
    assert_true(value_equal(
        left, test_value(&arena, "{cpu: 1500m, memory: 1948Mi, hugepages-2Mi: 1Gi, ephemeral-storage: '0'}")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_that_is_as_described_is_written_only_now_and_then),
        cmocka_unit_test(a_condition_has_a_transition_and_an_event_only_when_its_status_changes),
        cmocka_unit_test(a_restart_of_the_agent_leaves_a_ready_node_ready),
        cmocka_unit_test(what_is_allocatable_is_less_reserves_thresholds_and_huge_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
