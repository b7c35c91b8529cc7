/* The nodes' pod subnets. */
#include "api/node_subnet.h"
#include "support/rig.h"

static void add_asking(Rig *rig, const char *name)
{
    rig_apply(rig, "{kind: Node, metadata: {name: %s, annotations: {" ANNOTATION_WANTS_SUBNET ": 'true'}}}", name);
}

static const char *subnet_of(Rig *rig, const char *name)
{
    return value_text_at(rig_document(rig, KIND_NODE, name), "spec.podCIDR");
}

TEST(those_that_ask_get_what_no_other_has)
{
    g_autoptr(Rig) rig = rig_new_live((Timings){0});
    rig_apply(rig, "{kind: Node, metadata: {name: wide}, spec: {podCIDR: 10.42.0.0/23, podCIDRs: [10.42.0.0/23]}}");
    rig_apply(rig, "{kind: Node, metadata: {name: small}, spec: {podCIDR: 10.42.3.64/26, podCIDRs: [10.42.3.64/26]}}");
    rig_apply(rig, "{kind: Node, metadata: {name: silent}}");
    add_asking(rig, "a");
    add_asking(rig, "b");
    rig_run(rig);
    assert_string_equal(subnet_of(rig, "silent"), "");
    assert_string_equal(subnet_of(rig, "a"), "10.42.2.0/24");
    assert_string_equal(subnet_of(rig, "b"), "10.42.4.0/24");
}

TEST(a_lagging_cache_gives_no_subnet_twice)
{
    g_autoptr(Rig) rig = rig_new_live((Timings){.allocate_node_cidrs = true});
    rig->lags = true;
    rig_apply(rig, "{kind: Node, metadata: {name: a}}");
    rig_apply(rig, "{kind: Node, metadata: {name: b}}");
    while (rig_deliver(rig))
        rig_run(rig);
    rig->lags = false;
    rig_wait(rig, 5);
    assert_string_equal(subnet_of(rig, "a"), "10.42.0.0/24");
    assert_string_equal(subnet_of(rig, "b"), "10.42.1.0/24");
}

TEST(a_node_waits_until_a_subnet_comes_free)
{
    g_autoptr(Rig) rig = rig_new_live((Timings){.cluster_cidr = {address_parse("10.1.0.0"), 24}});
    add_asking(rig, "a");
    add_asking(rig, "b");
    rig_run(rig);
    assert_non_null(strstr(rig_told(rig), "Warning CIDRNotAvailable b: Every /24 of 10.1.0.0/24 is taken"));
    rig_remove(rig, KIND_NODE, "a");
    rig_wait(rig, 5);
    assert_string_equal(subnet_of(rig, "b"), "10.1.0.0/24");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(those_that_ask_get_what_no_other_has),
        cmocka_unit_test(a_lagging_cache_gives_no_subnet_twice),
        cmocka_unit_test(a_node_waits_until_a_subnet_comes_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
