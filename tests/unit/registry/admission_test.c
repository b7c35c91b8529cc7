/* The messages here are those of kube-apiserver 1.34.3. */
#include "support/server.h"

#define POD(name, spec) "{kind: Pod, metadata: {name: " name "}, spec: {containers: [{name: app, image: a}], " spec "}}"
#define POD_WITH(resources) \
    "{kind: Pod, metadata: {name: p}, spec: {containers: [{name: app, image: a, resources: " resources "}]}}"
#define NAMESPACE(level) \
    "{kind: Namespace, metadata: {name: default, labels: {pod-security.kubernetes.io/enforce: " level "}}}"
#define LIMITS(items) "{kind: LimitRange, metadata: {name: l}, spec: {limits: [" items "]}}"
#define CLAIM(name, size, spec) \
    "{kind: PersistentVolumeClaim, metadata: {name: " name "}, " \
    "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: " size "}}, " spec "}}"

TEST(priority_comes_from_the_class_or_the_global_default)
{
    g_auto(Server) server = server_new();
    assert_accepted(&server, "{kind: PriorityClass, metadata: {name: high}, value: 100, preemptionPolicy: Never}");
    assert_accepted(&server, "{kind: PriorityClass, metadata: {name: usual}, value: 5, globalDefault: true}");
    assert_accepted(&server, POD("a", "priorityClassName: high"));
    assert_stored(&server, "spec.priority", "100");
    assert_stored(&server, "spec.preemptionPolicy", "Never");
    assert_accepted(&server, POD("b", ""));
    assert_stored(&server, "spec.priority", "5");
    assert_stored(&server, "spec.priorityClassName", "usual");
    assert_string_equal(server_put(&server, POD("c", "priorityClassName: hihg")),
                        "spec.priorityClassName: no PriorityClass with name hihg was found: did you mean `high`?");
    assert_string_equal(
        server_put(&server, "{kind: PriorityClass, metadata: {name: other}, value: 1, globalDefault: true}"),
        "globalDefault: PriorityClass usual is already marked as default. Only one default can exist");
}

TEST(a_runtime_class_adds_overhead_selector_and_tolerations)
{
    g_auto(Server) server = server_new();
    assert_accepted(&server, "{kind: RuntimeClass, metadata: {name: vm}, handler: h, overhead: {podFixed: {cpu: 50m}}, "
                             "scheduling: {nodeSelector: {rt: vm}, tolerations: [{key: a, operator: Exists}]}}");
    assert_accepted(&server, POD("a", "runtimeClassName: vm, nodeSelector: {disk: ssd}, "
                                      "tolerations: [{key: a, value: b}, {operator: Exists, effect: NoExecute}]"));
    assert_stored(&server, "spec.overhead", "{cpu: 50m}");
    assert_stored(&server, "spec.nodeSelector", "{disk: ssd, rt: vm}");
    assert_stored(&server, "spec.tolerations", "[{operator: Exists, effect: NoExecute}, {key: a, operator: Exists}]");
    assert_string_equal(server_put(&server, POD("b", "runtimeClassName: vm, nodeSelector: {rt: other}")),
                        "spec.nodeSelector.rt: conflict: runtimeClass.scheduling.nodeSelector[rt] = vm; "
                        "pod.spec.nodeSelector[rt] = other");
    assert_string_equal(server_put(&server, POD("b", "runtimeClassName: vm, overhead: {cpu: 1}")),
                        "spec.overhead: pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead");
    assert_string_equal(server_put(&server, POD("b", "runtimeClassName: wasm")),
                        "spec.runtimeClassName: pod rejected: RuntimeClass \"wasm\" not found");
}

TEST(a_limit_range_fills_in_what_a_container_leaves_out)
{
    g_auto(Server) server = server_new();
    assert_accepted(&server,
                    LIMITS("{type: Container, max: {memory: 1Gi}, default: {cpu: 1}, defaultRequest: {cpu: 200m}}"));
    assert_accepted(&server, POD_WITH("{limits: {memory: 512Mi}}"));
    const Value *container = value_first(value_at(server.stored, "spec.containers"));
    assert_true(value_equal(
        value_get(container, "resources"),
        test_value(&server.arena, "{limits: {cpu: '1', memory: 512Mi}, requests: {cpu: 200m, memory: 512Mi}}")));
    assert_stored(&server, "metadata.annotations",
                  "{kubernetes.io/limit-ranger: 'LimitRanger plugin set: cpu request for container app; cpu limit for "
                  "container app'}");
}

TEST(a_default_limit_can_fall_below_the_request)
{
    g_auto(Server) server = server_new();
    assert_accepted(&server, LIMITS("{type: Container, default: {cpu: 500m}}"));
    assert_string_equal(server_put(&server, POD_WITH("{requests: {cpu: 700m}}")),
                        "spec.containers[0].resources.requests.cpu: the request of 700m is above the limit of 500m");
}

TEST(a_limit_range_bounds_containers_pods_and_claims)
{
    static const struct {
        const char *limit, *object, *error;
    } cases[] = {
        {"{type: Container, min: {cpu: 200m}}", POD_WITH("{requests: {cpu: 100m}}"),
         "spec.containers[0].resources: minimum cpu usage per Container is 200m, but request is 100m"},
        {"{type: Container, max: {cpu: 1}}", POD_WITH("{limits: {cpu: 2}}"),
         "spec.containers[0].resources: maximum cpu usage per Container is 1, but limit is 2"},
        {"{type: Container, max: {cpu: 1}}", POD_WITH("{limits: {cpu: 1}}"), ""},
        {"{type: Container, maxLimitRequestRatio: {cpu: 2}}", POD_WITH("{requests: {cpu: 500m}, limits: {cpu: 2}}"),
         "spec.containers[0].resources: cpu max limit to request ratio per Container is 2, but provided ratio is "
         "4.000000"},
        {"{type: Pod, max: {cpu: 2}}", POD_WITH("{}"), "spec: maximum cpu usage per Pod is 2.  No limit is specified"},
        {"{type: Pod, max: {cpu: 2}}", POD("p", "resources: {limits: {cpu: 3}}"),
         "spec: maximum cpu usage per Pod is 2, but limit is 3"},
        {"{type: PersistentVolumeClaim, max: {storage: 4Gi}}", CLAIM("c", "5Gi", ""),
         "spec.resources.requests: maximum storage usage per PersistentVolumeClaim is 4Gi, but request is 5Gi"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Server) server = server_new();
        assert_accepted(&server, LIMITS("%s"), cases[i].limit);
        assert_string_equal(server_put(&server, "%s", cases[i].object), cases[i].error);
    }
}

TEST(a_claim_gets_the_newest_default_class)
{
    g_auto(Server) server = server_new();
    for (const char *name = "ab"; *name; name++)
        assert_accepted(&server,
                        "{kind: StorageClass, provisioner: p, metadata: {name: %c, "
                        "annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}",
                        *name);
    assert_accepted(&server, CLAIM("c", "1Gi", ""));
    assert_stored(&server, "spec.storageClassName", "b");
    assert_accepted(&server, CLAIM("d", "1Gi", "storageClassName: ''"));
    assert_stored(&server, "spec.storageClassName", "''");
}

TEST(a_namespace_enforces_its_pod_security_level)
{
    g_auto(Server) server = server_new();
    assert_accepted(&server, NAMESPACE("baseline"));
    assert_accepted(&server, POD("a", ""));
    assert_string_equal(server_put(&server, POD("b", "hostPID: true")),
                        "spec.hostPID: violates PodSecurity \"baseline:latest\": host namespaces");
    assert_accepted(&server, NAMESPACE("restricted"));
    assert_non_null(
        strstr(server_put(&server, POD("b", "")), "\"restricted:latest\": allowPrivilegeEscalation != false"));
    assert_accepted(&server, "{kind: Pod, metadata: {name: b}, spec: {"
                             "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}, "
                             "containers: [{name: app, image: a, securityContext: "
                             "{allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}");
}

TEST(a_generated_name_is_cut_to_fit_a_label)
{
    g_auto(Server) server = server_new();
    assert_accepted(&server,
                    "{kind: Pod, metadata: {generateName: a%070d-}, spec: {containers: [{name: a, image: a}]}}", 0);
    assert_int_equal(strlen(value_text_at(server.stored, "metadata.name")), 63);
    assert_true(g_uuid_string_is_valid(value_text_at(server.stored, "metadata.uid")));
}

TEST(every_error_is_reported_with_its_likely_meaning)
{
    g_auto(Server) server = server_new();
    assert_string_equal(
        server_put(
            &server,
            "{kind: Pod, metadata: {name: p}, spec: {tolerations: [{key: a, effect: NoShedule}], "
            "volumes: [{name: data}], containers: [{name: My_App, image: a, "
            "volumeMounts: [{name: dta, mountPath: /d}], resources: {limits: {memroy: 1Gi}, requests: {cpu: -1}}}]}}"),
        "spec.tolerations[0].effect: `NoShedule` is not allowed: did you mean `NoSchedule`?\n"
        "spec.containers[0].name: `My_App` must be lower-case letters, digits and `-`, and start and end with a letter "
        "or a digit: did you mean `my-app`?\n"
        "spec.containers[0].volumeMounts[0].name: the pod has no volume named `dta`: did you mean `data`?\n"
        "spec.containers[0].resources.limits.memroy: `memroy` is not a resource: did you mean `memory`?\n"
        "spec.containers[0].resources.requests.cpu: must not be negative\n"
        "spec.containers[0].resources.requests.memroy: `memroy` is not a resource: did you mean `memory`?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(priority_comes_from_the_class_or_the_global_default),
        cmocka_unit_test(a_runtime_class_adds_overhead_selector_and_tolerations),
        cmocka_unit_test(a_limit_range_fills_in_what_a_container_leaves_out),
        cmocka_unit_test(a_default_limit_can_fall_below_the_request),
        cmocka_unit_test(a_limit_range_bounds_containers_pods_and_claims),
        cmocka_unit_test(a_claim_gets_the_newest_default_class),
        cmocka_unit_test(a_namespace_enforces_its_pod_security_level),
        cmocka_unit_test(a_generated_name_is_cut_to_fit_a_label),
        cmocka_unit_test(every_error_is_reported_with_its_likely_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
