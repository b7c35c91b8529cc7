#include "support/test.h"

#include "plan/intake.h"
#include "support/expect.h"

#define CONTAINERS "containers: [{name: main, image: 'web:1'}]"
#define POD(metadata, spec) "{apiVersion: v1, kind: Pod, metadata: {" metadata "}, spec: {" spec "}}"
#define DEPLOYMENT(metadata, spec, rest) \
    "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, " metadata "}, spec: {" spec \
    "selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {" CONTAINERS "}}}, " rest \
    "}"
#define CLASS "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 7}"

typedef struct {
    Arena arena;
    Faults faults;
    Catalog *catalog;
    Value *printed;
    Instant now;
} Run;

static void run_clear(Run *run)
{
    catalog_free(run->catalog);
    faults_clear(&run->faults);
    arena_clear(&run->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static void print(void *context, const Value *object)
{
    Run *run = context;
    value_append(run->printed, value_copy(&run->arena, object));
}

/* The first object is in the file "0", the next in "1". */
static Run take(bool prints, const char *const *objects)
{
    Run run = {0};
    run.printed = value_new(&run.arena, VALUE_LIST);
    const IntakeOptions options = {.namespace = "shop", .on_stored = prints ? print : NULL, .context = &run};
    g_autoptr(Intake) intake = intake_new(&options, &run.faults);
    for (size_t i = 0; objects[i]; i++) {
        g_auto(Arena) arena = {0};
        run.faults.file = arena_printf(&arena, "%zu", i);
        assert_true(intake_add(intake, test_value(&arena, "%s", objects[i]), &arena));
        run.faults.file = NULL;
    }
    run.catalog = intake_finish(intake);
    run.now = intake_now(intake);
    return run;
}

#define TAKE(...) take(false, (const char *const[]){__VA_ARGS__, NULL})
#define PRINT(...) take(true, (const char *const[]){__VA_ARGS__, NULL})

static const Pod *pod_named(const Run *run, const char *name)
{
    const Pod *pod = catalog_find(run->catalog, KIND_POD, "shop", name);
    assert_non_null(pod);
    return pod;
}

static Value *deployment_of(Run *run)
{
    expect_no_fault(run->faults.errors);
    return object_document(&run->arena, catalog_find(run->catalog, KIND_DEPLOYMENT, "shop", "web"));
}

TEST(names_what_is_wrong_with_a_kind_or_version)
{
    static const struct {
        const char *yaml, *field, *words;
    } cases[] = {
        {"{apiVersion: v1}", "kind", "required"},
        {"{apiversion: v1, kind: Pod}", "apiversion", "did you mean `apiVersion`?"},
        {"{apiVersion: 1, kind: Pod}", "apiVersion", "must be a string"},
        {"{apiVersion: apps/v1, kind: Deploymnet}", "kind", "did you mean `Deployment`?"},
        {"{apiVersion: v1, kind: pod}", "kind", "did you mean `Pod`?"},
        {"{apiVersion: v1, kind: Gadget}", "kind", "serves no Gadget"},
        {"{apiVersion: app/v1, kind: Deployment}", "apiVersion", "did you mean `apps/v1`?"},
        {"{apiVersion: v1, kind: Deployment}", "apiVersion", "did you mean `apps/v1`?"},
        {"{apiVersion: apps.k8s.io/v1, kind: Deployment}", "apiVersion", "did you mean `apps/v1`?"},
        {"{apiVersion: sheduling.k8s.io/v1, kind: PriorityClass}", "apiVersion", "`scheduling.k8s.io/v1`?"},
        {"{apiVersion: extensions/v1beta1, kind: Deployment}", "apiVersion", "removed in Kubernetes 1.16: use apps/v1"},
        {"{apiVersion: extensions/v1beta1, kind: Ingress}", "apiVersion", "1.22: use networking.k8s.io/v1"},
        {"{apiVersion: policy/v1beta1, kind: PodSecurityPolicy}", "apiVersion", "Pod Security Admission"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Run) run = TAKE(cases[i].yaml);
        expect_one_fault(run.faults.errors, cases[i].field, cases[i].words);
    }
}

TEST(passes_over_what_has_no_bearing)
{
    g_auto(Run) run = TAKE("{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: a}}",
                           "{apiVersion: apps.kruise.io/v1beta1, kind: StatefulSet, metadata: {name: a}}",
                           "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, dta: {}}");
    expect_no_fault(run.faults.errors);
    assert_int_equal(catalog_all(run.catalog, KIND_SERVICE)->n + catalog_all(run.catalog, KIND_STATEFUL_SET)->n, 0);
}

TEST(assumes_namespaces_and_the_system_classes)
{
    g_auto(Run) run = TAKE(POD("name: a", "priorityClassName: system-node-critical, " CONTAINERS),
                           "{apiVersion: v1, kind: Node, metadata: {name: one, namespace: stray}}");
    assert_int_equal(pod_named(&run, "a")->spec->priority, 2000001000);
    const Value *namespace = object_document(&run.arena, catalog_find(run.catalog, KIND_NAMESPACE, "", "shop"));
    expect_tree(value_at(namespace, "metadata.labels"), "kubernetes.io/metadata.name: shop");
    assert_int_equal(((const Node *)catalog_find(run.catalog, KIND_NODE, "", "one"))->taints.n, 0);
}

TEST(replicas_share_a_spec_and_keep_what_is_their_own)
{
    g_auto(Run) run = TAKE(POD("name: a", "nodeName: one, priorityClassName: high, " CONTAINERS),
                           POD("name: b", "nodeName: two, priorityClassName: high, " CONTAINERS), CLASS);
    const Pod *a = pod_named(&run, "a"), *b = pod_named(&run, "b");
    assert_ptr_equal(a->spec, b->spec);
    assert_int_equal(b->spec->priority, 7);
    assert_string_equal(a->node, "one");
    assert_string_equal(b->node, "two");
    assert_ptr_not_equal(a->meta.uid, b->meta.uid);
    assert_true(object_compare_age(&a->meta, &b->meta) < 0);
}

TEST(each_replica_gets_its_own_error)
{
    g_auto(Run) run =
        TAKE(POD("name: a", "\nhostpid: true, " CONTAINERS), "\n\n" POD("name: b", "\nhostpid: true, " CONTAINERS));
    assert_int_equal(run.faults.errors.n, 2);
    const Fault *second = &run.faults.errors.items[1];
    assert_string_equal(second->file, "1");
    assert_string_equal(second->object, "Pod shop/b");
    assert_int_equal(second->line, 4);
    assert_int_equal(catalog_all(run.catalog, KIND_POD)->n, 0);
}

TEST(generated_names_make_separate_pods)
{
    g_auto(Run) run = TAKE(POD("generateName: a-", CONTAINERS), POD("generateName: a-", CONTAINERS));
    assert_int_equal(catalog_all(run.catalog, KIND_POD)->n, 2);
}

TEST(a_decoding_error_is_reported_once)
{
    g_auto(Run) run = TAKE(POD("name: a", "containers: {name: main, image: web}"));
    expect_one_fault(run.faults.errors, "spec.containers", "must be a list");
}

TEST(quota_counts_stored_pods_and_refuses_the_later)
{
    g_auto(Run) run = TAKE(POD("name: a", CONTAINERS), POD("name: b", CONTAINERS), POD("name: c, uid: u", CONTAINERS),
                           "{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {pods: 2}}}");
    expect_one_fault(run.faults.errors, "", "exceeded quota");
    assert_string_equal(run.faults.errors.items->object, "Pod shop/b");
}

TEST(takes_a_stored_object_as_it_is)
{
    g_auto(Run) run = TAKE(POD("name: a, uid: u", "future: 1, priorityClassName: gone, priority: 5, " CONTAINERS),
                           "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: b, uid: v},"
                           " spec: {selector: {}}}");
    expect_no_fault(run.faults.errors);
    const Pod *pod = pod_named(&run, "a");
    assert_int_equal(pod->spec->priority, 5);
    assert_int_equal(pod->spec->tolerations.n, 0);
    assert_non_null(catalog_find(run.catalog, KIND_BUDGET, "shop", "b"));
    assert_int_equal(catalog_selecting(run.catalog, KIND_BUDGET, pod->meta.namespace, pod->meta.labels, &run.arena).n,
                     0);
}

TEST(a_bad_quantity_in_a_stored_object_is_an_error)
{
    g_auto(Run) run = TAKE(POD("name: a, uid: u", "overhead: {memory: 1GB}"));
    expect_one_fault(run.faults.errors, "spec.overhead.memory", "must be a quantity");
}

TEST(completes_a_stored_pod_that_was_trimmed)
{
    g_auto(Run) run =
        TAKE(POD("name: a, uid: u", "priorityClassName: high, containers: [{resources: {limits: {cpu: 2}}}]"), CLASS);
    const Pod *pod = pod_named(&run, "a");
    assert_int_equal(pod->spec->priority, 7);
    assert_int_equal(amounts_get(pod->spec->requests, "cpu"), 2000);
    assert_int_equal(pod->meta.created, run.now);
}

TEST(the_present_follows_the_latest_time_that_has_passed)
{
    g_auto(Run) run =
        TAKE(POD("name: new", CONTAINERS), POD("name: old, uid: u, creationTimestamp: '2030-01-01T00:00:00Z',"
                                               "deletionTimestamp: '2031-01-01T00:00:00Z'",
                                               CONTAINERS));
    assert_string_equal(instant_format(&run.arena, run.now), "2030-01-01T00:00:01Z");
    assert_int_equal(pod_named(&run, "new")->meta.created, run.now);
}

TEST(a_later_manifest_removes_what_the_earlier_one_set)
{
    g_auto(Run) run = TAKE(DEPLOYMENT("", "replicas: 3, ", ""), DEPLOYMENT("", "", ""));
    const Value *deployment = deployment_of(&run);
    expect_tree(value_at(deployment, "spec.replicas"), "1");
    expect_tree(value_at(deployment, "metadata.generation"), "2");
}

TEST(applying_over_a_dump_keeps_what_others_set)
{
    g_auto(Run) run = TAKE(DEPLOYMENT("uid: u, generation: 4, annotations: {revision: '2', "
                                      "kubectl.kubernetes.io/last-applied-configuration: "
                                      "'{\"metadata\": {\"annotations\": {}}, \"spec\": {\"paused\": true}}'}",
                                      "replicas: 5, paused: true, future: 1, ", "status: {replicas: 5}"),
                           DEPLOYMENT("creationTimestamp: null", "", "status: {replicas: 0}"));
    const Value *deployment = deployment_of(&run);
    expect_no_fault(run.faults.warnings);
    assert_null(value_at(deployment, "spec.paused"));
    expect_tree(value_at(deployment, "spec.replicas"), "5");
    expect_tree(value_at(deployment, "status.replicas"), "5");
    expect_tree(value_at(deployment, "metadata.annotations.revision"), "'2'");
    expect_tree(value_at(deployment, "metadata.uid"), "u");
    expect_tree(value_at(deployment, "metadata.generation"), "5");
}

TEST(warns_when_nothing_tells_what_was_applied)
{
    g_auto(Run) run = TAKE(DEPLOYMENT("uid: u", "paused: true, ", ""), DEPLOYMENT("", "", ""));
    expect_tree(value_at(deployment_of(&run), "spec.paused"), "true");
    expect_one_fault(run.faults.warnings, "", "last-applied-configuration");
}

TEST(a_stored_pod_accepts_its_own_manifest)
{
#define MAIN "containers: [{name: main, image: 'web:1', env: [{name: A}], resources: {requests: {cpu: 0.5}}}]"
    g_auto(Run) run = TAKE("{apiVersion: v1, kind: Pod, metadata: {name: a, uid: u}, status: {phase: Running},"
                           " spec: {nodeName: one, " MAIN "}}",
                           POD("name: a, labels: {tier: new}", MAIN));
    expect_no_fault(run.faults.errors);
    const Pod *pod = pod_named(&run, "a");
    assert_string_equal(pod->node, "one");
    assert_int_equal(pod->phase, PHASE_RUNNING);
    assert_int_equal(pod->meta.labels->n, 1);
}

TEST(the_later_of_two_dumps_counts)
{
    g_auto(Run) run =
        TAKE(DEPLOYMENT("uid: u", "replicas: 2, ", "status: {replicas: 2}"), DEPLOYMENT("uid: u", "replicas: 3, ", ""));
    expect_tree(value_at(deployment_of(&run), "spec.replicas"), "3");
    expect_tree(value_at(deployment_of(&run), "status.replicas"), "2");
}

TEST(warns_when_a_dump_replaces_a_manifest)
{
    g_auto(Run) run = TAKE(DEPLOYMENT("", "replicas: 9, ", ""), DEPLOYMENT("uid: u", "replicas: 2, ", ""));
    expect_tree(value_at(deployment_of(&run), "spec.replicas"), "2");
    expect_one_fault(run.faults.warnings, "", "give the dump first");
}

TEST(prints_each_object_once_in_the_order_of_the_input)
{
    g_auto(Run) run = PRINT("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {old: x}}",
                            POD("name: b, uid: u", "future: 1"), CLASS,
                            "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {new: x}}");
    expect_no_fault(run.faults.errors);
    assert_int_equal(value_count(run.printed), 3);
    expect_tree(value_get(run.printed->first, "data"), "new: x");
    expect_tree(value_get(run.printed->first->next, "spec"), "future: 1");
    expect_tree(value_get(run.printed->last, "preemptionPolicy"), "PreemptLowerPriority");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_what_is_wrong_with_a_kind_or_version),
        cmocka_unit_test(passes_over_what_has_no_bearing),
        cmocka_unit_test(assumes_namespaces_and_the_system_classes),
        cmocka_unit_test(replicas_share_a_spec_and_keep_what_is_their_own),
        cmocka_unit_test(each_replica_gets_its_own_error),
        cmocka_unit_test(generated_names_make_separate_pods),
        cmocka_unit_test(a_decoding_error_is_reported_once),
        cmocka_unit_test(quota_counts_stored_pods_and_refuses_the_later),
        cmocka_unit_test(takes_a_stored_object_as_it_is),
        cmocka_unit_test(a_bad_quantity_in_a_stored_object_is_an_error),
        cmocka_unit_test(completes_a_stored_pod_that_was_trimmed),
        cmocka_unit_test(the_present_follows_the_latest_time_that_has_passed),
        cmocka_unit_test(a_later_manifest_removes_what_the_earlier_one_set),
        cmocka_unit_test(applying_over_a_dump_keeps_what_others_set),
        cmocka_unit_test(warns_when_nothing_tells_what_was_applied),
        cmocka_unit_test(a_stored_pod_accepts_its_own_manifest),
        cmocka_unit_test(the_later_of_two_dumps_counts),
        cmocka_unit_test(warns_when_a_dump_replaces_a_manifest),
        cmocka_unit_test(prints_each_object_once_in_the_order_of_the_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
