#include "support/test.h"

static const Pod *pod_with(const char *spec, const char *status)
{
    return (const Pod *)test_object("{kind: Pod, metadata: {name: p, namespace: shop}, spec: {%s}, status: {%s}}", spec,
                                    status);
}

TEST(requests_add_up_as_the_scheduler_counts_them)
{
#define CPU(amount) "resources: {requests: {cpu: " amount "}}"
    static const struct {
        const char *spec, *status;
        int64_t cpu;
    } cases[] = {
        {"containers: [{" CPU("1") "}, {" CPU("250m") "}]", "", 1250},
        {"containers: [{" CPU("1") "}], initContainers: [{" CPU("3") "}]", "", 3000},
        /* An init container runs beside the sidecars before it, not those after. */
        {"containers: [{" CPU("1") "}], initContainers: [{restartPolicy: Always, " CPU("500m") "}, {" CPU(
             "3") "}, {restartPolicy: Always, " CPU("1") "}]",
         "", 3500},
        {"containers: [{" CPU("1") "}], " CPU("2") ", overhead: {cpu: 100m}", "", 2100},
        {"containers: [{name: c, " CPU("1") "}]", "containerStatuses: [{name: c, " CPU("2") "}]", 2000},
        {"containers: [{name: c, " CPU("64") "}]",
         "containerStatuses: [{name: c, " CPU("2") "}], conditions: [{type: PodResizePending, reason: Infeasible}]",
         2000},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        AUTO_UNREF const Pod *pod = pod_with(cases[i].spec, cases[i].status);
        assert_int_equal(amounts_get(pod->spec->requests, "cpu"), cases[i].cpu);
    }
}

TEST(replicas_share_a_spec_that_holds_no_secret)
{
    AUTO_UNREF const Pod *a = pod_with("nodeName: n1, containers: [{name: c, env: [{name: KEY, value: hunter2}]}], "
                                       "volumes: [{name: kube-api-access-aaaaa, projected: {}}]",
                                       "");
    AUTO_UNREF const Pod *b = pod_with("nodeName: n2, containers: [{name: c}], "
                                       "volumes: [{name: kube-api-access-bbbbb, projected: {}}]",
                                       "");
    assert_ptr_equal(a->spec, b->spec);
    assert_null(memmem(a->spec->document.bytes, a->spec->document.size, "hunter2", 7));
}

TEST(a_pods_document_gives_the_same_view)
{
    g_auto(Arena) arena = {0};
    AUTO_UNREF const Pod *pod =
        pod_with("nodeName: n1, priority: 7, containers: [{name: c, image: web}]",
                 "phase: Running, startTime: '2026-01-01T00:00:00Z', conditions: [{type: Ready, status: 'True'}]");
    AUTO_UNREF const Pod *again = (const Pod *)object_new(KIND_POD, object_document(&arena, &pod->meta));
    assert_ptr_equal(again->spec, pod->spec);
    assert_string_equal(again->node, "n1");
    assert_int_equal(again->started, pod->started);
    assert_true(again->ready);
    assert_string_equal(again->spec->images.items[0], "web:latest");
}

TEST(packing_keeps_values_and_lines)
{
    g_auto(Arena) arena = {0};
    const Value *value = test_value(&arena, "a: [1, -2, 1.5, true, null, {}]\nb:\n  c: \"x\\0y\"\n");
    const Value *opened = packed_open_at(&arena, packed_with_lines(&arena, value), 11);
    assert_true(value_equal(value, opened));
    assert_int_equal(value_at(opened, "b.c")->line, 13);
    assert_int_equal(value_at(opened, "b.c")->length, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_add_up_as_the_scheduler_counts_them),
        cmocka_unit_test(replicas_share_a_spec_that_holds_no_secret),
        cmocka_unit_test(a_pods_document_gives_the_same_view),
        cmocka_unit_test(packing_keeps_values_and_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
