/* What was noted for one replica must not outlive what it rests on. */
#include "engine/dossier.h"
#include "engine/internal.h"
#include "support/test.h"

typedef struct {
    Catalog *catalog;
    SchedulerConfig *config;
    Engine *engine;
} Scene;

static void put(Scene *scene, const Object *object)
{
    AUTO_UNREF const Object *old = catalog_put(scene->catalog, object);
    engine_observe(scene->engine, old, object);
    object_unref(object);
}

static const Object *node(const char *name, int cpus, const char *spec)
{
    return test_object("{kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %s}}, spec: {%s}, "
                       "status: {allocatable: {cpu: '%d', memory: %dGi, pods: '9'}}}",
                       name, name, spec, cpus, cpus);
}

static const Object *replica(const char *name, const char *node_name)
{
    return test_object("{kind: Pod, metadata: {name: %s, namespace: default, labels: {app: web}}, spec: {nodeName: "
                       "'%s', containers: [{name: c, resources: {requests: {cpu: '1', memory: 1Gi}}}]}}",
                       name, node_name);
}

static void expect_next_on(Scene *scene, const char *node_name)
{
    g_auto(Arena) arena = {0};
    AUTO_UNREF const Object *pod = replica("next", "");
    Decision decision = engine_decide(scene->engine, (const Pod *)pod, &(Rng){0}, &arena);
    assert_int_equal(decision.kind, DECISION_PLACE);
    assert_string_equal(decision.node->meta.name, node_name);
}

static Dossier dossier_of_next(Scene *scene)
{
    AUTO_UNREF const Object *pod = replica("next", "");
    Cycle cycle;
    DecisionKind kind;
    assert_true(engine_begin(scene->engine, (const Pod *)pod, &cycle, &kind, NULL));
    return *cycle.dossier;
}

/* The replicas go to the large node, and their dossier is kept. */
static int begin_scene(void **state)
{
    g_auto(Faults) faults = {0};
    Scene *scene = *state = g_new(Scene, 1);
    scene->catalog = catalog_new();
    scene->config = scheduler_config_new(NULL, &faults);
    scene->engine = engine_new(scene->catalog, scene->config);
    put(scene, node("large", 64, ""));
    put(scene, node("small", 8, ""));
    put(scene, replica("first", "large"));
    expect_next_on(scene, "large");
    put(scene, replica("second", "large"));
    assert_true(dossier_of_next(scene).has_scores);
    return 0;
}

static int end_scene(void **state)
{
    Scene *scene = *state;
    engine_free(scene->engine);
    scheduler_config_free(scene->config);
    catalog_free(scene->catalog);
    g_free(scene);
    return 0;
}

TEST(a_new_term_of_another_pod_is_seen)
{
    put(*state,
        test_object("{kind: Pod, metadata: {name: loner, namespace: default}, spec: {nodeName: large, affinity: "
                    "{podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
                    "kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}}"));
    expect_next_on(*state, "small");
}

TEST(a_new_service_spreads_the_replicas)
{
    put(*state,
        test_object("{kind: Service, metadata: {name: web, namespace: default}, spec: {selector: {app: web}}}"));
    expect_next_on(*state, "small");
}

TEST(the_first_taint_is_seen)
{
    put(*state, node("large", 64, "taints: [{key: gpu, effect: NoSchedule}]"));
    expect_next_on(*state, "small");
}

TEST(an_amount_beyond_the_kernels_ends_the_formula)
{
    assert_non_null(dossier_of_next(*state).formula);
    put(*state, test_object("{kind: Pod, metadata: {name: vast, namespace: default}, spec: {nodeName: small, "
                            "containers: [{name: c, resources: {requests: {memory: 3Ei}}}]}}"));
    assert_null(dossier_of_next(*state).formula);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_new_term_of_another_pod_is_seen, begin_scene, end_scene),
        cmocka_unit_test_setup_teardown(a_new_service_spreads_the_replicas, begin_scene, end_scene),
        cmocka_unit_test_setup_teardown(the_first_taint_is_seen, begin_scene, end_scene),
        cmocka_unit_test_setup_teardown(an_amount_beyond_the_kernels_ends_the_formula, begin_scene, end_scene),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
