/* Thresholds, conditions, and the choice of victims. */
#include "agent/machine/victims.h"
#include "registry/node_admission.h"
#include "support/test.h"

#define MI ((int64_t)1 << 20)
#define MEMORY NODE_CONDITION_BIT(NODE_MEMORY_PRESSURE)
#define DISK NODE_CONDITION_BIT(NODE_DISK_PRESSURE)

static Threshold threshold(const char *text)
{
    Threshold parsed;
    assert_true(threshold_parse(text, &parsed));
    return parsed;
}

/* Of a signal whose capacity is 1000. The others cannot be read. */
static Shortage observe(Pressure *pressure, const PressureRules *rules, Signal signal, int64_t available, int second)
{
    Levels levels = {0};
    levels.of[signal] = (Level){available, 1000};
    return pressure_observe(pressure, rules, &levels, second * INSTANT_SECOND);
}

TEST(a_threshold_is_a_quantity_or_a_share)
{
    assert_int_equal(quantity_units(threshold_at(threshold("100Mi"), 1000)), 100 * MI);
    assert_int_equal(quantity_units(threshold_at(threshold("12.5%"), 1000)), 125);
    assert_false(threshold_is_set(threshold("0%")));
    assert_false(threshold_is_set(threshold("100%")));
    static const char *const wrong[] = {"", "%", "-1", "-1%", "101%", "nan%", "5 %", "1Qi"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_false(threshold_parse(wrong[i], &(Threshold){0}));
}

TEST(a_condition_outlasts_its_shortage_by_the_transition_period)
{
    PressureRules rules = {.of[SIGNAL_IMAGE_INODES].hard = threshold("10%"), .transition = 300 * INSTANT_SECOND};
    Pressure pressure = {0};
    assert_false(observe(&pressure, &rules, SIGNAL_IMAGE_INODES, 100, 0).exists);
    assert_int_equal(pressure.conditions, 0);
    Shortage shortage = observe(&pressure, &rules, SIGNAL_IMAGE_INODES, 99, 10);
    assert_true(shortage.exists && shortage.is_hard && shortage.scarcity == SCARCE_INODES);
    assert_false(observe(&pressure, &rules, SIGNAL_IMAGE_INODES, 500, 309).exists);
    assert_int_equal(pressure.conditions, DISK);
    observe(&pressure, &rules, SIGNAL_IMAGE_INODES, 500, 310);
    assert_int_equal(pressure.conditions, 0);
}

TEST(a_soft_threshold_evicts_once_it_has_held_without_a_break)
{
    PressureRules rules = {.of[SIGNAL_MEMORY] = {.soft = threshold("200"), .grace = 60 * INSTANT_SECOND}};
    Pressure pressure = {0};
    assert_false(observe(&pressure, &rules, SIGNAL_MEMORY, 150, 0).exists);
    assert_int_equal(pressure.conditions, MEMORY);
    observe(&pressure, &rules, SIGNAL_MEMORY, 250, 30);
    observe(&pressure, &rules, SIGNAL_MEMORY, 150, 40);
    assert_false(observe(&pressure, &rules, SIGNAL_MEMORY, 150, 99).exists);
    Shortage shortage = observe(&pressure, &rules, SIGNAL_MEMORY, 150, 100);
    assert_true(shortage.exists && !shortage.is_hard);
}

TEST(a_shortage_lasts_until_the_minimum_is_reclaimed)
{
    PressureRules rules = {.of[SIGNAL_NODE_BYTES] = {.hard = threshold("100"), .reclaim = threshold("5%")}};
    Pressure pressure = {0};
    assert_false(observe(&pressure, &rules, SIGNAL_NODE_BYTES, 120, 0).exists);
    assert_true(observe(&pressure, &rules, SIGNAL_NODE_BYTES, 90, 1).exists);
    assert_true(observe(&pressure, &rules, SIGNAL_NODE_BYTES, 149, 2).exists);
    assert_false(observe(&pressure, &rules, SIGNAL_NODE_BYTES, 150, 3).exists);
}

TEST(memory_comes_first_and_counts_for_the_pods_cgroup_too)
{
    PressureRules rules = {.of[SIGNAL_MEMORY].hard = threshold("100"), .of[SIGNAL_NODE_BYTES].hard = threshold("100")};
    Levels levels = {
        .of[SIGNAL_MEMORY] = {900, 1000}, .of[SIGNAL_POD_MEMORY] = {5, 500}, .of[SIGNAL_NODE_BYTES] = {0, 1000}};
    Pressure pressure = {0};
    assert_int_equal(pressure_observe(&pressure, &rules, &levels, 0).signal, SIGNAL_POD_MEMORY);
    assert_int_equal(pressure.conditions, MEMORY | DISK);
}

static const Pod *pod_with(Arena *arena, const char *name, const char *spec)
{
    const Object *pod = test_object("{kind: Pod, metadata: {name: %s}, spec: {%s}}", name, spec);
    arena_defer(arena, (GDestroyNotify)object_unref, pod);
    return (const Pod *)pod;
}

/* It has requested, and uses, as much memory as disk, and has as many inodes and processes. -1 for unknown. */
static void add_use(Arena *arena, PodUses *uses, const char *name, int priority, int requested, int64_t used)
{
    const char *spec = arena_printf(
        arena, "priority: %d, containers: [{name: c, resources: {requests: {memory: %dMi, ephemeral-storage: %dMi}}}]",
        priority, requested, requested);
    PodUse use = {pod_with(arena, name, spec), used >= 0, .inodes = MAX(used, 0), .processes = MAX(used, 0)};
    if (use.is_measured)
        span_append(arena, use.containers, (ContainerUse){"c", used * MI, used * MI});
    span_append(arena, *uses, use);
}

static void expect_order(Scarcity scarcity, const char *expected)
{
    g_auto(Arena) arena = {0};
    PodUses uses = {0};
    add_use(&arena, &uses, "critical", 2000000000, 0, 900);
    add_use(&arena, &uses, "far-within", 0, 500, 100);
    add_use(&arena, &uses, "just-within", 0, 50, 50);
    add_use(&arena, &uses, "low-within", -5, 100, 10);
    add_use(&arena, &uses, "high-over", 5, 0, 800);
    add_use(&arena, &uses, "large-over", 0, 300, 310);
    add_use(&arena, &uses, "far-over", 0, 0, 20);
    add_use(&arena, &uses, "unknown", 9, 0, -1);
    g_autoptr(GString) order = g_string_new(NULL);
    for (PodUse *victim; (victim = (PodUse *)victim_choose(uses, scarcity)); span_drop(uses, victim))
        g_string_append_printf(order, "%s ", victim->pod->meta.name);
    assert_string_equal(g_strchomp(order->str), expected);
}

TEST(victims_go_by_excess_over_requests_and_by_priority)
{
    const char *by_requests = "unknown far-over large-over high-over low-within just-within far-within";
    expect_order(SCARCE_MEMORY, by_requests);
    expect_order(SCARCE_BYTES, by_requests);
    expect_order(SCARCE_INODES, "unknown low-within large-over far-within just-within far-over high-over");
    expect_order(SCARCE_PIDS, "low-within large-over far-within just-within far-over high-over unknown");
}

TEST(the_message_names_each_container_above_its_request)
{
    g_auto(Arena) arena = {0};
    const char *spec = "containers: [{name: a, resources: {requests: {memory: 10M}}}, {name: b}], "
                       "initContainers: [{name: side, resources: {requests: {memory: 1Gi}}}]";
    PodUse use = {pod_with(&arena, "p", spec), true, {(ContainerUse[]){{"a", 20 * MI}, {"side", MI}, {"b", 4096}}, 3}};
    PressureRules rules = {.of[SIGNAL_MEMORY].hard = threshold("1Ki")};
    Shortage shortage = observe(&(Pressure){0}, &rules, SIGNAL_MEMORY, 512, 0);
    assert_string_equal(victim_message(&arena, &use, &shortage),
                        "The node was low on resource: memory. Threshold quantity: 1Ki, available: 512. "
                        "Container a was using 20Mi, request is 10M, has larger consumption of memory. "
                        "Container b was using 4Ki, request is 0, has larger consumption of memory. ");
}

TEST(limits_on_disk_hold_for_a_volume_the_pod_and_a_container)
{
    g_auto(Arena) arena = {0};
    const char *spec = "containers: [{name: a, resources: {limits: {ephemeral-storage: 2Mi}}}, "
                       "             {name: b, resources: {limits: {ephemeral-storage: 8Mi}}}], "
                       "volumes: [{name: v, emptyDir: {sizeLimit: 5Mi}}]";
    ContainerUse containers[] = {{"a", .bytes = 2 * MI}, {"b", .bytes = 3 * MI}};
    VolumeUse volume = {"v", 5 * MI};
    PodUse use = {pod_with(&arena, "p", spec), true, {containers, 2}, {&volume, 1}};
    assert_null(victim_broken_limit(&arena, &use));
    containers[0].bytes++;
    assert_string_equal(victim_broken_limit(&arena, &use),
                        "Pod ephemeral local storage usage exceeds the total limit of containers 10Mi. ");
    containers[1].bytes = 0;
    assert_string_equal(victim_broken_limit(&arena, &use),
                        "Container a exceeded its local ephemeral storage limit \"2Mi\". ");
    volume.bytes++;
    assert_string_equal(victim_broken_limit(&arena, &use),
                        "Usage of EmptyDir volume \"v\" exceeds the limit \"5Mi\". ");
    assert_true(victim_has_storage_limit(use.pod));
    assert_false(victim_has_storage_limit(pod_with(&arena, "q", "volumes: [{name: v, emptyDir: {}}]")));
}

TEST(pressure_keeps_out_all_but_critical_pods_and_those_that_bear_it)
{
    static const struct {
        NodeConditions pressures;
        const char *spec, *message;
    } cases[] = {
        {0, "containers: [{name: c}]"},
        {MEMORY, "containers: [{name: c}]", "The node had condition: [MemoryPressure]. "},
        {MEMORY, "containers: [{name: c, resources: {requests: {cpu: 1}}}]"},
        {MEMORY, "tolerations: [{key: node.kubernetes.io/memory-pressure, operator: Exists}]"},
        {DISK, "tolerations: [{operator: Exists}]", "The node had condition: [DiskPressure]. "},
        {MEMORY | DISK, "tolerations: [{operator: Exists}]", "The node had condition: [MemoryPressure DiskPressure]. "},
        {MEMORY | DISK, "priority: 2000000000"},
    };
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        NodeRefusal refusal =
            node_admission_check_pressure(cases[i].pressures, pod_with(&arena, "p", cases[i].spec), &arena);
        assert_string_equal(refusal.kubelet_message ?: "", cases[i].message ?: "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_threshold_is_a_quantity_or_a_share),
        cmocka_unit_test(a_condition_outlasts_its_shortage_by_the_transition_period),
        cmocka_unit_test(a_soft_threshold_evicts_once_it_has_held_without_a_break),
        cmocka_unit_test(a_shortage_lasts_until_the_minimum_is_reclaimed),
        cmocka_unit_test(memory_comes_first_and_counts_for_the_pods_cgroup_too),
        cmocka_unit_test(victims_go_by_excess_over_requests_and_by_priority),
        cmocka_unit_test(the_message_names_each_container_above_its_request),
        cmocka_unit_test(limits_on_disk_hold_for_a_volume_the_pod_and_a_container),
        cmocka_unit_test(pressure_keeps_out_all_but_critical_pods_and_those_that_bear_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
