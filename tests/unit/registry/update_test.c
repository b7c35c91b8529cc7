#include "doc/patch.h"
#include "support/server.h"

#define FIXED ": cannot be changed: delete the object and create it again"
#define SPEC "containers: [{name: app, image: a}]"
#define WORKLOAD(kind) \
    "{kind: " kind ", metadata: {name: w}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: " \
    "b, c: d}}, spec: {" SPEC "}}}}"
#define JOB(spec) \
    "{kind: Job, metadata: {name: j}, spec: {template: {spec: {restartPolicy: Never, " SPEC "}}, " spec "}}"
#define POD(spec) "{kind: Pod, metadata: {name: p}, spec: {" SPEC ", " spec "}}"
#define CLAIM(status) \
    "{kind: PersistentVolumeClaim, metadata: {name: c}, status: {" status "}, " \
    "spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}"
#define BOUND "phase: Bound, capacity: {storage: 2Gi}"
#define HAS(key) "{key: " key ", operator: Exists}"
#define NEEDS(requirements) \
    "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: " \
    "[{matchExpressions: [" requirements "]}]}}}"
#define GATED "schedulingGates: [{name: g}], nodeSelector: {a: b}"

static const char *patch(Server *server, const char *change)
{
    const Value *old = server->stored;
    Value *changed = patch_merge(&server->arena, old, test_value(&server->arena, "%s", change));
    return server_admit(server, value_copy(&server->arena, changed), old);
}

TEST(immutable_fields_are_refused_and_others_are_not)
{
    static const struct {
        const char *object, *change, *error;
    } cases[] = {
        {WORKLOAD("Deployment"), "{spec: {replicas: 5}}", ""},
        {WORKLOAD("Deployment"), "{spec: {selector: {matchLabels: {c: d}}}}", "spec.selector" FIXED},
        {WORKLOAD("DaemonSet"), "{spec: {selector: {matchLabels: {c: d}}}}", "spec.selector" FIXED},
        {WORKLOAD("StatefulSet"), "{spec: {replicas: 5, template: {spec: {nodeSelector: {a: b}}}}}", ""},
        {WORKLOAD("StatefulSet"), "{spec: {serviceName: other}}", "spec.serviceName" FIXED},
        {JOB(""), "{spec: {parallelism: 3}}", ""},
        {JOB(""), "{spec: {completions: 3}}", "spec.completions" FIXED},
        {JOB(""), "{spec: {template: {spec: {nodeSelector: {a: b}}}}}", "spec.template" FIXED},
        {JOB("suspend: true"), "{spec: {template: {spec: {nodeSelector: {a: b}}}}}", ""},
        {JOB("suspend: true"), "{spec: {template: {spec: {hostname: h}}}}", "spec.template.spec.hostname" FIXED},
        {JOB("completionMode: Indexed, completions: 1"), "{spec: {completions: 3, parallelism: 3}}", ""},
        {POD(""), "{metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: b, imagePullPolicy: Always}]}}",
         ""},
        {POD(""), "{spec: {containers: [{name: app, image: a, resources: {requests: {cpu: 1}}}]}}",
         "spec.containers[0].resources" FIXED},
        {POD(""), "{spec: {nodeSelector: {a: b}}}", "spec.nodeSelector" FIXED},
        {POD(""), "{spec: {tolerations: [{key: more, operator: Exists}]}}", ""},
        {POD("tolerations: [{key: k}]"), "{spec: {tolerations: null}}",
         "spec.tolerations: a pod can gain tolerations, but the one for `k` cannot be changed or removed"},
        {POD("activeDeadlineSeconds: 5"), "{spec: {activeDeadlineSeconds: 6}}",
         "spec.activeDeadlineSeconds: can be shortened, but not lengthened or removed"},
        {POD(GATED), "{spec: {schedulingGates: null, nodeSelector: {c: d}}}", ""},
        {POD(GATED "," NEEDS(HAS("a"))), "{spec: {" NEEDS(HAS("a") "," HAS("b")) "}}", ""},
        {POD(GATED "," NEEDS(HAS("a"))), "{spec: {" NEEDS(HAS("b")) "}}",
         "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0]: a gated pod "
         "can only add requirements to a term"},
        {POD(GATED), "{spec: {nodeSelector: {a: other}}}", "spec.nodeSelector.a" FIXED},
        {POD(""), "{spec: {schedulingGates: [{name: g}]}}",
         "spec.schedulingGates[0].name: scheduling gates can be removed, but not added"},
        {CLAIM(""), "{spec: {volumeName: v}}", ""},
        {CLAIM(""), "{spec: {storageClassName: slow}}", "spec.storageClassName" FIXED},
        {CLAIM(""), "{spec: {resources: {requests: {storage: 3Gi}}}}",
         "spec.resources.requests.storage: can be changed only in a claim that is bound"},
        {CLAIM(BOUND), "{spec: {resources: {requests: {storage: 3Gi}}}}", ""},
        {CLAIM(BOUND), "{spec: {resources: {requests: {storage: 1Gi}}}}",
         "spec.resources.requests.storage: a volume cannot shrink"},
        {"{kind: PriorityClass, metadata: {name: p}, value: 1}", "{value: 2}", "value" FIXED},
        {"{kind: StorageClass, metadata: {name: s}, provisioner: p}", "{volumeBindingMode: WaitForFirstConsumer}",
         "volumeBindingMode" FIXED},
        {"{kind: Node, metadata: {name: a}}", "{spec: {podCIDR: 10.0.0.0/24, unschedulable: true}}", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Server) server = server_new();
        assert_accepted(&server, "%s", cases[i].object);
        assert_string_equal(patch(&server, cases[i].change), cases[i].error);
    }
}

TEST(only_a_change_of_spec_makes_a_generation)
{
    g_auto(Server) server = server_new();
    assert_accepted(&server, WORKLOAD("StatefulSet"));
    const char *uid = value_text_at(server.stored, "metadata.uid");
    assert_string_equal(patch(&server, "{metadata: {labels: {a: b}, uid: null}}"), "");
    assert_stored(&server, "metadata.generation", "1");
    assert_string_equal(patch(&server, "{spec: {replicas: 2}}"), "");
    assert_stored(&server, "metadata.generation", "2");
    assert_string_equal(value_text_at(server.stored, "metadata.uid"), uid);
}

TEST(what_another_server_stored_does_not_block_an_update)
{
    g_auto(Server) server = server_new();
    assert_accepted(&server, POD(""));
    Value *spec = value_get(server.stored, "spec");
    value_set_text(&server.arena, spec, "dnsPolicy", "FromTheFuture");
    value_set_text(&server.arena, spec, "hostnameOverride", "gated");
    assert_string_equal(patch(&server, "{metadata: {labels: {a: b}}}"), "");
    assert_stored(&server, "spec.hostnameOverride", "gated");
    assert_true(g_str_has_prefix(patch(&server, "{metadata: {labels: {a: b c}}}"), "metadata.labels.a: `b c` must be"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(immutable_fields_are_refused_and_others_are_not),
        cmocka_unit_test(only_a_change_of_spec_makes_a_generation),
        cmocka_unit_test(what_another_server_stored_does_not_block_an_update),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
