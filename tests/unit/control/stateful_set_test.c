#include "control/workloads/stateful_set.h"
#include "support/rig.h"

static void change(Rig *rig, const char *spec)
{
    rig_apply(rig, "{kind: StatefulSet, metadata: {name: a}, spec: {%s}}", spec);
}

static Rig *with_set(const char *spec)
{
    Rig *rig = rig_new();
    rig_apply(rig, "{kind: Node, metadata: {name: n1}}");
    change(rig, arena_printf(&rig->arena, "replicas: 3, " PODS_OF("v1") ", %s", spec));
    return rig;
}

TEST(starts_upwards_and_rolls_and_shrinks_downwards)
{
    g_autoptr(Rig) rig = with_set("");
    assert_string_equal(rig_settle(rig), "+a-0 | +a-1 | +a-2");
    change(rig, PODS_OF("v2"));
    assert_string_equal(rig_settle(rig), "-a-2 +a-2 | -a-1 +a-1 | -a-0 +a-0");
    change(rig, "replicas: 1");
    assert_string_equal(rig_settle(rig), "-a-2 -a-1");
}

TEST(in_order_a_pod_that_never_started_blocks_its_own_repair)
{
    g_autoptr(Rig) rig = with_set("");
    assert_string_equal(rig_run(rig), "+a-0");
    change(rig, PODS_OF("v2"));
    assert_string_equal(rig_run(rig), "");
}

TEST(in_parallel_all_start_at_once_and_still_roll_one_by_one)
{
    g_autoptr(Rig) rig = with_set("podManagementPolicy: Parallel, ordinals: {start: 5}");
    assert_string_equal(rig_run(rig), "+a-5 +a-6 +a-7");
    change(rig, PODS_OF("v2"));
    assert_string_equal(rig_run(rig), "-a-7 +a-7");
}

TEST(a_pod_below_the_partition_comes_back_as_it_was)
{
    g_autoptr(Rig) rig = with_set("");
    rig_settle(rig);
    change(rig, PODS_OF("v2") ", updateStrategy: {rollingUpdate: {partition: 2}}");
    assert_string_equal(rig_settle(rig), "-a-2 +a-2");
    rig_remove(rig, KIND_POD, "a-0");
    assert_string_equal(rig_settle(rig), "+a-0");
    assert_int_equal(rig_count_pods(rig, "v1"), 2);
}

TEST(on_delete_updates_only_what_is_deleted_or_fails)
{
    g_autoptr(Rig) rig = with_set("updateStrategy: {type: OnDelete}");
    rig_settle(rig);
    change(rig, PODS_OF("v2"));
    assert_string_equal(rig_settle(rig), "");
    rig_apply(rig, "{kind: Pod, metadata: {name: a-1}, status: {phase: Failed}}");
    assert_string_equal(rig_settle(rig), "-a-1 +a-1");
    assert_int_equal(rig_count_pods(rig, "v2"), 1);
}

TEST(each_pod_has_claims_that_outlive_it)
{
    g_autoptr(Rig) rig = with_set("volumeClaimTemplates: [{metadata: {name: data}, spec: {}}]");
    rig_settle(rig);
    const Pod *pod = rig_get(rig, KIND_POD, "a-2");
    assert_string_equal(pod->spec->claims.items[0].name, "data-a-2");
    change(rig, "replicas: 0");
    rig_settle(rig);
    change(rig, "replicas: 3");
    rig_settle(rig);
    assert_int_equal(catalog_all(rig->server, KIND_CLAIM)->n, 3);
}

TEST(reads_ordinals_strictly)
{
    g_autoptr(Rig) rig = with_set("");
    const Workload *set = rig_get(rig, KIND_STATEFUL_SET, "a");
    assert_int_equal(stateful_set_ordinal(set, "a-12"), 12);
    const char *others[] = {"a", "a-", "a-01", "a-b-1", "ab-1", "a--1", "a-99999999999999999999"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_int_equal(stateful_set_ordinal(set, others[i]), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(starts_upwards_and_rolls_and_shrinks_downwards),
        cmocka_unit_test(in_order_a_pod_that_never_started_blocks_its_own_repair),
        cmocka_unit_test(in_parallel_all_start_at_once_and_still_roll_one_by_one),
        cmocka_unit_test(a_pod_below_the_partition_comes_back_as_it_was),
        cmocka_unit_test(on_delete_updates_only_what_is_deleted_or_fails),
        cmocka_unit_test(each_pod_has_claims_that_outlive_it),
        cmocka_unit_test(reads_ordinals_strictly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
