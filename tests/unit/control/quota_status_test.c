#include "control/policy/quota_status.h"
#include "support/rig.h"

static Rig *with_quota(Inventory *inventory)
{
    Rig *rig = rig_new_live((Timings){.missing_node_grace_period = 100000 * INSTANT_SECOND});
    control_use_inventory(rig->control, inventory);
    rig_apply(rig, "{kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: '9'}}}");
    rig_run(rig);
    return rig;
}

static const char *used(Rig *rig)
{
    return value_text_at(rig_document(rig, KIND_RESOURCE_QUOTA, "q"), "status.used.pods");
}

static int open_inventory(void **inventory)
{
    *inventory = inventory_new(NULL, NULL);
    return 0;
}

static int close_inventory(void **inventory)
{
    inventory_free(*inventory);
    return 0;
}

TEST(what_was_admitted_and_never_stored_is_charged_until_the_recount)
{
    g_autoptr(Rig) rig = with_quota(*state);
    rig_apply(rig, "{kind: ResourceQuota, metadata: {name: q}, status: {used: {pods: '2'}}}");
    rig_apply(rig, "{kind: Pod, metadata: {name: p}}");
    rig_wait(rig, 299);
    assert_string_equal(used(rig), "2");
    rig_wait(rig, 1);
    assert_string_equal(used(rig), "1");
    rig_remove(rig, KIND_POD, "p");
    rig_run(rig);
    assert_string_equal(used(rig), "0");
}

TEST(a_pod_that_outlasts_its_grace_period_is_charged_no_longer)
{
    g_autoptr(Rig) rig = with_quota(*state);
    rig_apply(rig, "{kind: Pod, metadata: {name: p, finalizers: [a/b]}, spec: {nodeName: n1}}");
    rig_remove(rig, KIND_POD, "p");
    rig_wait(rig, 29);
    assert_string_equal(used(rig), "1");
    rig_wait(rig, 300); /* By the next recount. */
    assert_string_equal(used(rig), "0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_was_admitted_and_never_stored_is_charged_until_the_recount),
        cmocka_unit_test(a_pod_that_outlasts_its_grace_period_is_charged_no_longer),
    };
    return cmocka_run_group_tests(tests, open_inventory, close_inventory);
}
