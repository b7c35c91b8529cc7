#include "engine/queue.h"
#include "support/test.h"

static const SchedulerConfig no_profiles;

static const Object *pod(const char *name, int second, const char *spec)
{
    return test_object("{kind: Pod, metadata: {name: %s, creationTimestamp: '2026-01-01T00:00:%02dZ'}, spec: {%s}}",
                       name, second, spec);
}

static void add(Queue *queue, const Object *object)
{
    queue_observe(queue, NULL, object);
    object_unref(object);
}

static void expect_active(Queue *queue, const char *names)
{
    g_autoptr(GString) popped = g_string_new(NULL);
    queue_wake(queue);
    for (const Pod *next; (next = queue_pop(queue));)
        g_string_append_printf(popped, "%s%s", popped->len ? " " : "", next->meta.name);
    assert_string_equal(popped->str, names);
}

TEST(highest_priority_first_then_oldest)
{
    g_autoptr(Queue) queue = queue_new(&no_profiles);
    add(queue, pod("newer", 2, ""));
    add(queue, pod("urgent", 3, "priority: 5"));
    add(queue, pod("idle", 0, "priority: -1"));
    add(queue, pod("older", 1, ""));
    add(queue, pod("bound", 0, "nodeName: n1"));
    expect_active(queue, "urgent older newer idle");
}

TEST(a_parked_pod_wakes_only_for_what_can_help_it)
{
    g_autoptr(Queue) queue = queue_new(&no_profiles);
    add(queue, pod("plain", 1, ""));
    add(queue, pod("sociable", 2,
                   "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}"));
    expect_active(queue, "plain sociable");

    add(queue, test_object("{kind: PriorityClass, metadata: {name: high}}"));
    expect_active(queue, "");

    AUTO_UNREF const Object *neighbour = pod("neighbour", 0, "nodeName: n1");
    queue_observe(queue, NULL, neighbour);
    expect_active(queue, "sociable");
    queue_observe(queue, neighbour, NULL);
    expect_active(queue, "plain sociable");
    add(queue, test_object("{kind: Node, metadata: {name: n2}}"));
    expect_active(queue, "plain sociable");
}

TEST(a_pod_wakes_when_its_gate_goes_and_leaves_when_it_is_bound)
{
    g_autoptr(Queue) queue = queue_new(&no_profiles);
    AUTO_UNREF const Object *gated = pod("p", 1, "schedulingGates: [{name: wait}]");
    AUTO_UNREF const Object *free_to_go = pod("p", 1, "");
    AUTO_UNREF const Object *bound = pod("p", 1, "nodeName: n1");
    queue_observe(queue, NULL, gated);
    expect_active(queue, "p");
    queue_observe(queue, gated, free_to_go);
    expect_active(queue, "p");
    queue_observe(queue, free_to_go, bound);
    add(queue, test_object("{kind: Node, metadata: {name: n2}}"));
    expect_active(queue, "");
}

TEST(replicas_wake_only_once_the_first_of_them_has_left)
{
    g_autoptr(Queue) queue = queue_new(&no_profiles);
    AUTO_UNREF const Object *first = pod("first", 1, "");
    add(queue, pod("second", 2, ""));
    add(queue, pod("other", 3, "nodeSelector: {disk: ssd}"));
    add(queue, pod("third", 4, ""));
    expect_active(queue, "second other third");
    queue_observe(queue, NULL, first);
    expect_active(queue, "first");

    add(queue, test_object("{kind: Node, metadata: {name: n2}}"));
    expect_active(queue, "first other");
    queue_observe(queue, first, NULL);
    expect_active(queue, "second");
}

TEST(a_pod_can_leave_from_wherever_it_waits)
{
    g_autoptr(Queue) queue = queue_new(&no_profiles);
    AUTO_UNREF const Object *parked = pod("parked", 1, "");
    AUTO_UNREF const Object *twin = pod("twin", 2, "");
    AUTO_UNREF const Object *in_line = pod("in-line", 4, "");
    AUTO_UNREF const Object *in_heap = pod("in-heap", 3, "");
    queue_observe(queue, NULL, parked);
    queue_observe(queue, NULL, twin);
    expect_active(queue, "parked twin");
    add(queue, test_object("{kind: Node, metadata: {name: n2}}"));
    expect_active(queue, "parked");
    queue_observe(queue, NULL, in_line);
    queue_observe(queue, NULL, in_heap);
    const Object *all[] = {twin, in_line, in_heap, parked};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        queue_observe(queue, all[i], NULL);
    add(queue, test_object("{kind: Node, metadata: {name: n3}}"));
    expect_active(queue, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(highest_priority_first_then_oldest),
        cmocka_unit_test(a_parked_pod_wakes_only_for_what_can_help_it),
        cmocka_unit_test(a_pod_wakes_when_its_gate_goes_and_leaves_when_it_is_bound),
        cmocka_unit_test(replicas_wake_only_once_the_first_of_them_has_left),
        cmocka_unit_test(a_pod_can_leave_from_wherever_it_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
