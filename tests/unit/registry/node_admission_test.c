#include "registry/node_admission.h"
#include "support/test.h"

#define ASKING(requests) "containers: [{resources: {requests: {" requests "}}}]"
#define ON_PORT(protocol) "containers: [{ports: [{hostPort: 80, protocol: " protocol "}]}]"
#define TOLERANT "tolerations: [{key: k, operator: Exists, tolerationSeconds: 0}], "

/* The reason of a node that already runs copies of one pod, or "". */
static void assert_reason(int copies, const char *running, const char *spec, const char *reason)
{
    g_auto(Arena) arena = {0};
    AUTO_UNREF const Object *node =
        test_object("{kind: Node, metadata: {name: n1, labels: {kubernetes.io/os: linux}}, spec: {unschedulable: true, "
                    "taints: [{key: k, effect: NoExecute}, {key: other, effect: NoSchedule}]}, "
                    "status: {allocatable: {memory: 1Gi, cpu: '2', pods: '3', example.com/gpu: '1'}}}");
    AUTO_UNREF const Object *other = test_object("{kind: Pod, spec: {%s}}", running);
    AUTO_UNREF const Object *pod = test_object("{kind: Pod, spec: {%s}}", spec);
    NodeLoad load = node_load_new(&arena, (const Node *)node);
    for (int i = 0; i < copies; i++)
        node_load_add(&load, (const Pod *)other);
    NodeRefusal refusal = node_admission_check(&load, (const Pod *)pod);
    assert_string_equal(refusal.reason ? refusal.reason : "", reason);
}

TEST(names_the_first_resource_that_is_short)
{
    assert_reason(1, ASKING("cpu: '1'"), TOLERANT ASKING("cpu: '1'"), "");
    assert_reason(2, ASKING("cpu: '1'"), TOLERANT ASKING("memory: 2Gi, cpu: 1m"), "OutOfcpu");
    assert_reason(3, "", TOLERANT ASKING("cpu: '9'"), "OutOfpods");
    assert_reason(0, "", TOLERANT ASKING("example.com/gpu: '2'"), "OutOfexample.com/gpu");
    assert_reason(0, "", TOLERANT ASKING("hugepages-2Mi: 2Mi"), "OutOfhugepages-2Mi");
}

TEST(passes_over_what_is_not_asked_for_or_not_the_nodes)
{
    assert_reason(2, ASKING("cpu: '2'"), TOLERANT ASKING("memory: 1Mi"), "");
    assert_reason(0, "", TOLERANT ASKING("example.com/licence: '1'"), "");
}

TEST(checks_ports_affinity_the_os_and_no_execute_taints)
{
    assert_reason(1, ON_PORT("TCP"), TOLERANT ON_PORT("TCP"), "NodePorts");
    assert_reason(1, ON_PORT("TCP"), TOLERANT ON_PORT("UDP"), "");
    assert_reason(0, "", TOLERANT "nodeSelector: {disk: ssd}", "NodeAffinity");
    assert_reason(0, "", TOLERANT "os: {name: windows}", "PodOSNotSupported");
    assert_reason(0, "", "os: {name: linux}", "TaintToleration");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_the_first_resource_that_is_short),
        cmocka_unit_test(passes_over_what_is_not_asked_for_or_not_the_nodes),
        cmocka_unit_test(checks_ports_affinity_the_os_and_no_execute_taints),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
