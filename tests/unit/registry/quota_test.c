/* The messages here are those of kube-apiserver 1.34.3. */
#include "support/server.h"

#define QUOTA(spec) "{kind: ResourceQuota, metadata: {name: q}, spec: {" spec "}}"
#define POD(name, resources, spec) \
    "{kind: Pod, metadata: {name: " name "}, spec: {containers: [{name: app, image: a, resources: {" resources \
    "}}], " spec "}}"
#define CLAIM(name, size) \
    "{kind: PersistentVolumeClaim, metadata: {name: " name "}, status: {phase: Bound}, " \
    "spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: " size "}}}}"

TEST(pods_from_before_the_quota_count)
{
    g_auto(Server) server = server_new();
    assert_accepted(&server, POD("a", "requests: {cpu: 1500m, memory: 1Gi}", ""));
    assert_accepted(&server, QUOTA("hard: {requests.memory: 1536Mi, cpu: 2, pods: 5}"));
    assert_string_equal(server_put(&server, POD("b", "requests: {cpu: 1, memory: 1Gi}", "")),
                        "exceeded quota: q, requested: cpu=1,requests.memory=1Gi, used: cpu=1500m,requests.memory=1Gi, "
                        "limited: cpu=2,requests.memory=1536Mi");
    assert_accepted(&server, POD("b", "requests: {cpu: 500m, memory: 512Mi}", ""));
}

TEST(a_pod_that_goes_or_finishes_frees_its_share)
{
    g_auto(Server) server = server_new();
    assert_accepted(&server, QUOTA("hard: {pods: 1, count/pods: 2}"));
    assert_accepted(&server, POD("a", "", ""));
    assert_string_equal(server_put(&server, POD("b", "", "")),
                        "exceeded quota: q, requested: pods=1, used: pods=1, limited: pods=1");
    server_delete(&server, KIND_POD, "a");
    for (const char *name = "b\0c\0"; *name; name += 2) {
        assert_accepted(&server, POD("%s", "", ""), name);
        AUTO_UNREF Pod *finished = pod_copy(catalog_find(server.catalog, KIND_POD, "default", name));
        finished->phase = PHASE_SUCCEEDED;
        server_store(&server, &finished->meta);
    }
    assert_string_equal(server_put(&server, POD("d", "", "")),
                        "exceeded quota: q, requested: count/pods=1, used: count/pods=2, limited: count/pods=2");
}

TEST(a_changed_or_removed_quota_takes_effect)
{
    g_auto(Server) server = server_new();
    assert_accepted(&server, QUOTA("hard: {pods: 1}"));
    assert_accepted(&server, POD("a", "", ""));
    assert_accepted(&server, QUOTA("hard: {pods: 2}"));
    assert_accepted(&server, POD("b", "", ""));
    assert_string_not_equal(server_put(&server, POD("c", "", "")), "");
    assert_accepted(&server,
                    "{kind: Pod, metadata: {name: c, namespace: other}, spec: {containers: [{name: a, image: a}]}}");
    server_delete(&server, KIND_RESOURCE_QUOTA, "q");
    assert_accepted(&server, POD("c", "", ""));
}

TEST(each_container_must_specify_what_is_limited)
{
    g_auto(Server) server = server_new();
    assert_accepted(&server, QUOTA("hard: {limits.cpu: 9, memory: 9Gi, requests.example.com/gpu: 1}"));
    assert_string_equal(
        server_put(&server, POD("a", "requests: {memory: 1Gi}", "initContainers: [{name: aa, image: a}]")),
        "failed quota: q: must specify limits.cpu for: aa,app; memory for: aa");
    assert_accepted(&server, POD("a", "", "resources: {limits: {cpu: 1}}"));
    assert_string_equal(server_put(&server, POD("b", "limits: {cpu: 1, memory: 1Gi, example.com/gpu: 2}", "")),
                        "exceeded quota: q, requested: requests.example.com/gpu=2, used: requests.example.com/gpu=0, "
                        "limited: requests.example.com/gpu=1");
}

#define BY_CLASS(op) "scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: " op "}]}"
#define CRITICAL "priorityClassName: system-node-critical"
#define NEAR(term) \
    "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: z, " term "}]}}"

TEST(scopes_choose_the_pods_that_count)
{
    static const struct {
        const char *scope, *inside, *outside;
    } cases[] = {
        {"scopes: [BestEffort]", POD("a", "", ""), POD("a", "requests: {cpu: 1}", "")},
        {"scopes: [NotBestEffort]", POD("a", "requests: {cpu: 1}", ""), POD("a", "", "")},
        {"scopes: [Terminating]", POD("a", "", "activeDeadlineSeconds: 5"), POD("a", "", "")},
        {"scopes: [NotTerminating]", POD("a", "", ""), POD("a", "", "activeDeadlineSeconds: 5")},
        {"scopes: [CrossNamespacePodAffinity]", POD("a", "", NEAR("namespaceSelector: {}")), POD("a", "", NEAR(""))},
        {BY_CLASS("In, values: [system-node-critical]"), POD("a", "", CRITICAL), POD("a", "", "")},
        {BY_CLASS("NotIn, values: [system-node-critical]"), POD("a", "", ""), POD("a", "", CRITICAL)},
        {BY_CLASS("DoesNotExist"), POD("a", "", ""), POD("a", "", CRITICAL)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Server) server = server_new();
        assert_accepted(&server, QUOTA("hard: {pods: 0}, %s"), cases[i].scope);
        assert_string_equal(server_put(&server, "%s", cases[i].inside),
                            "exceeded quota: q, requested: pods=1, used: pods=0, limited: pods=0");
        assert_accepted(&server, "%s", cases[i].outside);
    }
}

TEST(a_claim_that_grows_is_charged_the_difference)
{
    g_auto(Server) server = server_new();
    assert_accepted(&server,
                    QUOTA("hard: {requests.storage: 5Gi, fast.storageclass.storage.k8s.io/persistentvolumeclaims: 1}"));
    assert_accepted(&server, CLAIM("a", "3Gi"));
    assert_non_null(strstr(server_put(&server, CLAIM("b", "1Gi")),
                           "requested: fast.storageclass.storage.k8s.io/persistentvolumeclaims=1,"));
    assert_accepted(&server, CLAIM("a", "5Gi"));
    assert_string_equal(server_put(&server, CLAIM("a", "6Gi")),
                        "exceeded quota: q, requested: requests.storage=1Gi, used: requests.storage=5Gi, limited: "
                        "requests.storage=5Gi");
}

TEST(services_and_other_objects_are_counted)
{
    g_auto(Server) server = server_new();
    assert_accepted(&server, QUOTA("hard: {services.nodeports: 1, count/poddisruptionbudgets.policy: 0}"));
    assert_accepted(&server,
                    "{kind: Service, metadata: {name: a}, spec: {ports: [{name: a, port: 1}, {name: b, port: 2}]}}");
    assert_non_null(strstr(server_put(&server, "{kind: Service, metadata: {name: a}, spec: {type: NodePort, ports: "
                                               "[{name: a, port: 1}, {name: b, port: 2}]}}"),
                           "requested: services.nodeports=2,"));
    assert_non_null(strstr(server_put(&server, "{kind: PodDisruptionBudget, metadata: {name: a}}"),
                           "requested: count/poddisruptionbudgets.policy=1,"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pods_from_before_the_quota_count),
        cmocka_unit_test(a_pod_that_goes_or_finishes_frees_its_share),
        cmocka_unit_test(a_changed_or_removed_quota_takes_effect),
        cmocka_unit_test(each_container_must_specify_what_is_limited),
        cmocka_unit_test(scopes_choose_the_pods_that_count),
        cmocka_unit_test(a_claim_that_grows_is_charged_the_difference),
        cmocka_unit_test(services_and_other_objects_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
