#include "support/rig.h"

static void add_pod(Rig *rig, int i, const char *truth)
{
    rig_apply(rig,
              "{kind: Pod, metadata: {name: p%d, labels: {a: b}}, spec: {nodeName: n1}, status: {phase: Running, "
              "podIP: 10.0.%d.%d, conditions: [{type: Ready, status: '%s'}]}}",
              i, i / 256, i % 256, truth);
}

static Rig *with_service(int pods)
{
    Rig *rig = rig_new_live((Timings){.node_startup_grace_period = 100000 * INSTANT_SECOND});
    rig_apply(rig, "{kind: Node, metadata: {name: n1}}");
    rig_apply(rig, "{kind: Service, metadata: {name: s}, spec: {selector: {a: b}, ipFamilies: [IPv4], "
                   "clusterIP: 10.96.0.9, ports: [{port: 80}]}}");
    for (int i = 0; i < pods; i++)
        add_pod(rig, i, "True");
    return rig;
}

static const char *slice_sizes(Rig *rig)
{
    const char *text = "";
    Objects slices = catalog_by_arrival(catalog_all(rig->server, KIND_ENDPOINT_SLICE), &rig->arena);
    SPAN_EACH (slice, slices)
        text = arena_printf(&rig->arena, "%s%s%zu", text, *text ? " " : "",
                            value_count(value_get(object_document(&rig->arena, *slice), "endpoints")));
    return text;
}

static size_t count_addresses(Rig *rig, const char *side)
{
    return value_count(value_get(value_first(value_get(rig_document(rig, KIND_ENDPOINTS, "s"), "subsets")), side));
}

TEST(one_pods_change_rewrites_one_slice)
{
    g_autoptr(Rig) rig = with_service(250);
    rig_wait(rig, 1);
    assert_string_equal(slice_sizes(rig), "100 100 50");
    int version = rig->version;
    add_pod(rig, 150, "False");
    rig_wait(rig, 1);
    assert_int_equal(rig->version - version, 3); /* The pod, its slice and the Endpoints. */
    for (int i = 100; i < 200; i++)
        rig_remove(rig, KIND_POD, arena_printf(&rig->arena, "p%d", i));
    rig_wait(rig, 1);
    assert_string_equal(slice_sizes(rig), "100 50");
    version = rig->version;
    rig_restart(rig);
    rig_wait(rig, 1);
    assert_int_equal(rig->version, version);
}

TEST(endpoints_are_cut_at_a_thousand_and_the_unready_go_first)
{
    g_autoptr(Rig) rig = with_service(1002);
    for (int i = 0; i < 3; i++)
        add_pod(rig, i, "False");
    rig_run(rig);
    assert_int_equal(count_addresses(rig, "addresses"), 999);
    assert_int_equal(count_addresses(rig, "notReadyAddresses"), 1);
    assert_string_equal(
        value_text(value_first(value_at(rig_document(rig, KIND_ENDPOINTS, "s"), "metadata.annotations"))), "truncated");
}

TEST(a_burst_of_changes_to_a_large_service_is_written_once)
{
    g_autoptr(Rig) rig = with_service(300);
    rig_run(rig);
    for (int i = 0; i < 20; i++) {
        add_pod(rig, i, "False");
        assert_null(rig_next(rig));
    }
    rig_wait(rig, 1);
    assert_int_equal(count_addresses(rig, "notReadyAddresses"), 20);
}

TEST(late_news_and_failed_requests_make_no_second_slice)
{
    g_autoptr(Rig) rig = with_service(0);
    rig->lags = true;
    for (int second = 0, batches = 0; second < 200; second++, rig->now += INSTANT_SECOND) {
        if (second < 10)
            add_pod(rig, second, "True");
        for (const Batch *batch; (batch = rig_next(rig));)
            rig_carry_out(rig, batch, ++batches % 3 ? SIZE_MAX : 0);
        rig_deliver(rig);
        assert_true(catalog_all(rig->server, KIND_ENDPOINT_SLICE)->n <= 1);
    }
    assert_string_equal(slice_sizes(rig), "10");
    assert_int_equal(count_addresses(rig, "addresses"), 10);
}

TEST(each_family_has_its_slices_and_endpoints_have_the_first)
{
    g_autoptr(Rig) rig = with_service(2);
    rig_apply(rig, "{kind: Pod, metadata: {name: p0}, status: {podIPs: [{ip: 10.0.0.0}, {ip: 'fd00::1'}]}}");
    rig_apply(rig, "{kind: Service, metadata: {name: s}, spec: {ipFamilies: [IPv6, IPv4]}}");
    rig_run(rig);
    assert_string_equal(slice_sizes(rig), "1 2");
    const Value *subset = value_first(value_get(rig_document(rig, KIND_ENDPOINTS, "s"), "subsets"));
    assert_string_equal(value_text_at(value_first(value_get(subset, "addresses")), "ip"), "fd00::1");
}

TEST(a_terminating_service_keeps_its_slices_true_and_gets_no_new_one)
{
    g_autoptr(Rig) rig = with_service(2);
    rig_apply(rig, "{kind: Service, metadata: {name: s, finalizers: [foregroundDeletion]}}");
    rig_run(rig);
    rig_remove(rig, KIND_SERVICE, "s");
    rig_remove(rig, KIND_POD, "p0");
    rig_run(rig);
    assert_string_equal(slice_sizes(rig), "1");
    rig_remove(rig, KIND_ENDPOINT_SLICE, catalog_first(catalog_all(rig->server, KIND_ENDPOINT_SLICE))->name);
    rig_run(rig);
    assert_string_equal(slice_sizes(rig), "");
}

TEST(endpoints_written_by_hand_may_come_before_their_service)
{
    g_autoptr(Rig) rig = rig_new_live((Timings){0});
    rig_apply(rig, "{kind: Endpoints, metadata: {name: s}, subsets: [{addresses: [{ip: 10.0.0.1}]}]}");
    rig_restart(rig);
    rig_wait(rig, 1000);
    rig_apply(rig, "{kind: Service, metadata: {name: s}, spec: {clusterIP: None}}");
    rig_run(rig);
    assert_string_equal(slice_sizes(rig), "1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_pods_change_rewrites_one_slice),
        cmocka_unit_test(endpoints_are_cut_at_a_thousand_and_the_unready_go_first),
        cmocka_unit_test(a_burst_of_changes_to_a_large_service_is_written_once),
        cmocka_unit_test(late_news_and_failed_requests_make_no_second_slice),
        cmocka_unit_test(each_family_has_its_slices_and_endpoints_have_the_first),
        cmocka_unit_test(a_terminating_service_keeps_its_slices_true_and_gets_no_new_one),
        cmocka_unit_test(endpoints_written_by_hand_may_come_before_their_service),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
