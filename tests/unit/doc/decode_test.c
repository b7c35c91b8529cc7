#include "support/test.h"

#include "doc/decode.h"
#include "doc/writer.h"
#include "support/expect.h"

typedef struct {
    const char *message, *yaml, *field, *words;
} Mistake;

static void expect_mistakes(const Mistake *cases, size_t n)
{
    for (const Mistake *mistake = cases; mistake < cases + n; mistake++) {
        g_auto(Arena) arena = {0};
        g_auto(Faults) faults = {0};
        Value *object = test_value(&arena, "%s", mistake->yaml);
        assert_false(decode_object(&arena, schema_message(mistake->message), object, DECODE_STRICT, &faults));
        expect_one_fault(faults.errors, mistake->field, mistake->words);
    }
}

static Value *decoded(Arena *arena, const char *message, DecodeMode mode, const char *yaml)
{
    g_auto(Faults) faults = {0};
    Value *object = test_value(arena, "%s", yaml);
    decode_object(arena, schema_message(message), object, mode, &faults);
    expect_no_fault(faults.errors);
    return object;
}

#define POD "core.v1.Pod"
#define SPEC "core.v1.PodSpec"
#define CONTAINER "core.v1.Container"
#define DEPLOYMENT "apps.v1.Deployment"

TEST(says_what_an_unknown_field_meant)
{
    static const Mistake cases[] = {
        {SPEC, "nodeselector: {a: b}", "nodeselector", "did you mean `nodeSelector`?"},
        {SPEC, "node_selector: {a: b}", "node_selector", "did you mean `nodeSelector`?"},
        {SPEC, "tolerances: []", "tolerances", "unknown field"},
        {SPEC, "toleration: []", "toleration", "did you mean `tolerations`?"},
        {SPEC, "\xc2\xa0nodeName: a", "\xc2\xa0nodeName", "non-breaking space"},
        {SPEC, "nodeAffinity: {}", "nodeAffinity", "belongs under `affinity`"},
        {SPEC, "volumeMounts: []", "volumeMounts", "belongs in an item of `containers`"},
        {POD, "spec: {containers: [{tolerations: []}]}", "spec.containers[0].tolerations", "one level up, in spec"},
        {POD, "metadata: {spec: {}}", "metadata.spec", "one level up, at the top of the object"},
        {POD, "spec: {labels: {a: b}}", "spec.labels", "belongs under metadata"},
        {DEPLOYMENT, "spec: {tolerations: []}", "spec.tolerations", "belongs under `template.spec`"},
        {DEPLOYMENT, "spec: {template: {affinity: {}}}", "spec.template.affinity", "under spec.template.spec"},
        {DEPLOYMENT, "spec: {template: {spec: {replicas: 2}}}", "spec.template.spec.replicas", "2 levels up, in spec"},
        {DEPLOYMENT, "spec: {selector: {name: web}}", "spec.selector.name", "belongs under `matchLabels`"},
        {"batch.v1.CronJobSpec", "{nodeSelector: {}, jobTemplate: {spec: {template: {spec: {}}}}}", "nodeSelector",
         "under `jobTemplate.spec.template.spec`"},
        {"apps.v1.DaemonSetSpec", "replicas: 2", "replicas", "one pod on each node"},
        {"apps.v1.StatefulSetSpec", "strategy: {}", "strategy", "did you mean `updateStrategy`?"},
        {"core.v1.NodeAffinity", "requiredDuringScheduling: {}", "requiredDuringScheduling",
         "IgnoredDuringExecution`?"},
        {"core.v1.Taint", "operator: Equal", "operator", "only `key`, `value`, `effect` and `timeAdded`"},
        {CONTAINER, "resources: {cpu: 1}", "resources.cpu", "under `requests` or `limits`"},
        {CONTAINER, "limits: {cpu: 1}", "limits", "belongs under `resources`"},
    };
    expect_mistakes(cases, G_N_ELEMENTS(cases));
}

TEST(says_how_to_mend_a_wrong_type)
{
    static const Mistake cases[] = {
        {SPEC, "nodeSelector: {gpu: yes}", "nodeSelector.gpu", "must be a string, not true: put it in quotes"},
        {SPEC, "nodeSelector: {matchLabels: {a: b}}", "nodeSelector.matchLabels", "with no `matchLabels`"},
        {SPEC, "nodeSelector: disk=ssd", "nodeSelector", "write `key: value`"},
        {SPEC, "nodeSelector: [{disk: ssd}]", "nodeSelector", "remove the `- `"},
        {SPEC, "tolerations: {key: a}", "tolerations", "start each item with `- `"},
        {SPEC, "hostNetwork: 'true'", "hostNetwork", "remove the quotes"},
        {SPEC, "priority: '5'", "priority", "remove the quotes"},
        {SPEC, "priority: 2147483648", "priority", "does not fit in 32 bits"},
        {SPEC, "priority: 1.5", "priority", "must be a whole number, not 1.5"},
        {SPEC, "priority: ${PRIORITY}", "priority", "placeholder"},
        {SPEC, "activeDeadlineSeconds: 5m", "activeDeadlineSeconds", "write 300"},
        {SPEC, "overhead: {memory: 512MB}", "overhead.memory", "did you mean `512Mi` or `512M`?"},
        {SPEC, "overhead: {memory: 1GiB}", "overhead.memory", "did you mean `1Gi`?"},
        {SPEC, "overhead: {memory: 1 Gi}", "overhead.memory", "did you mean `1Gi`?"},
        {SPEC, "overhead: {cpu: ''}", "overhead.cpu", "must be a quantity"},
        {CONTAINER, "resources: {requests: {limits: {}}}", "resources.requests.limits", "beside `requests`"},
        {CONTAINER, "args: [a, {echo: b}]", "args[1]", "needs quotes"},
        {"core.v1.VolumeNodeAffinity", "required: [{matchExpressions: []}]", "required", "under `nodeSelectorTerms`"},
        {"core.v1.Taint", "timeAdded: yesterday", "timeAdded", "must be a time"},
        {"core.v1.Secret", "data: {password: hunter2}", "data.password", "must be base64"},
    };
    expect_mistakes(cases, G_N_ELEMENTS(cases));
}

TEST(reports_every_error_with_its_line)
{
    g_auto(Arena) arena = {0};
    g_auto(Faults) faults = {0};
    Value *spec = test_value(&arena, "contianers:\n- 7\n- name: a\n  image: 1\nhostPID: 2");
    decode_object(&arena, schema_message(SPEC), spec, DECODE_STRICT, &faults);
    static const uint32_t lines[] = {1, 2, 4, 5};
    assert_int_equal(faults.errors.n, G_N_ELEMENTS(lines));
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        assert_int_equal(faults.errors.items[i].line, lines[i]);
    expect_tree(spec, "containers: [{name: '', resources: {}}, {name: a, image: '1', resources: {}}]");
}

TEST(warns_of_a_unit_with_no_number)
{
    g_auto(Arena) arena = {0};
    g_auto(Faults) faults = {0};
    Value *spec = test_value(&arena, "overhead: {memory: Mi}");
    assert_true(decode_object(&arena, schema_message(SPEC), spec, DECODE_STRICT, &faults));
    expect_one_fault(faults.warnings, "overhead.memory", "no number");
}

TEST(leaves_the_servers_form)
{
    g_auto(Arena) arena = {0};
    expect_tree(decoded(&arena, POD, DECODE_STRICT,
                        "metadata: {creationTimestamp: null, deletionTimestamp: '2025-01-01T01:00:00.5+01:00',\n"
                        "           labels: {a: null}, annotations: {}}\n"
                        "spec: {hostPID: false, hostUsers: false, nodeName: '', priority: 0, tolerations: [],\n"
                        "       affinity: {}, overhead: {cpu: 0.5, memory: 1.5Gi}, containers: [{name: a}]}"),
                "metadata: {deletionTimestamp: '2025-01-01T00:00:00Z', labels: {a: ''}}\n"
                "spec: {hostUsers: false, priority: 0, affinity: {}, overhead: {cpu: 500m, memory: 1536Mi},\n"
                "       containers: [{name: a, resources: {}}]}\n"
                "status: {}");
    expect_tree(decoded(&arena, "core.v1.ServicePort", DECODE_STRICT, "port: 80"), "{port: 80, targetPort: 0}");
}

TEST(keeps_unknown_fields_when_asked)
{
    g_auto(Arena) arena = {0};
    expect_tree(decoded(&arena, SPEC, DECODE_KEEP_UNKNOWN, "{future: {a: []}, overhead: {cpu: 1}}"),
                "{future: {a: []}, overhead: {cpu: '1'}}");
}

TEST(arranges_as_the_server_prints)
{
    g_auto(Arena) arena = {0};
    Value *spec = decoded(&arena, SPEC, DECODE_KEEP_UNKNOWN, "{future: 1, nodeName: a, nodeSelector: {b: x, a: x}}");
    decode_arrange(&arena, schema_message(SPEC), spec);
    g_autoptr(GString) text = g_string_new(NULL);
    writer_json(text, spec, JSON_COMPACT);
    assert_string_equal(
        text->str, "{\"containers\":null,\"nodeSelector\":{\"a\":\"x\",\"b\":\"x\"},\"nodeName\":\"a\",\"future\":1}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(says_what_an_unknown_field_meant),  cmocka_unit_test(says_how_to_mend_a_wrong_type),
        cmocka_unit_test(reports_every_error_with_its_line), cmocka_unit_test(warns_of_a_unit_with_no_number),
        cmocka_unit_test(leaves_the_servers_form),           cmocka_unit_test(keeps_unknown_fields_when_asked),
        cmocka_unit_test(arranges_as_the_server_prints),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
