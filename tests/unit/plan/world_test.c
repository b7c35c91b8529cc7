/* world_undo: a world that has had trials must go on exactly as one that has had none. */
#include "doc/patch.h"
#include "doc/writer.h"
#include "support/scene.h"

static const char cluster[] = NODE("n3", "a", "") NODE("n4", "b", "") HIGH_CLASS
    "\n---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: '18'}}}"
    "\n---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: s}, provisioner: d.example.com, "
    "volumeBindingMode: WaitForFirstConsumer}"
    "\n---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, "
    "spec: {maxUnavailable: 1, selector: {matchLabels: {app: a}}}}"
    "\n---\n{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {parallelism: 2, backoffLimit: 2, "
    "template: {spec: {restartPolicy: Never, " ASKS("500m") "}}}}" POD(
        "name: bare", "tolerations: [{key: k, operator: Exists, effect: NoExecute, tolerationSeconds: 9}], " ASKS("1"),
        "") WORKLOAD("Deployment", "replicas: 5, minReadySeconds: 3", ASKS("1"))
        WORKLOAD("DaemonSet", "minReadySeconds: 2", ASKS("100m"))
            WORKLOAD("StatefulSet",
                     "replicas: 3, minReadySeconds: 1, volumeClaimTemplates: [{metadata: {name: data}, spec: "
                     "{storageClassName: s, "
                     "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]",
                     ASKS("1"));

static void patch(Scene *scene, Kind kind, const char *name, const char *changes)
{
    const Object *object = catalog_find(world_catalog(scene->world), kind, kind == KIND_NODE ? "" : "default", name);
    if (!object)
        return;
    Arena *arena = &scene->arena;
    AUTO_UNREF const Object *next =
        object_new(kind, patch_merge(arena, object_document(arena, object), test_value(arena, "%s", changes)));
    world_put(scene->world, next);
}

static void disturb(Scene *scene, Rng *rng)
{
    static const char *const specs[] = {
        "{spec: {template: {metadata: {annotations: {restarted: once}}}}}",
        "{spec: {template: {spec: {priorityClassName: high, " ASKS("'2'") "}}}}",
        "{spec: {template: {spec: {nodeName: n2}}}}",
        "{spec: {replicas: 9}}",
        "{spec: {replicas: 1}}",
    };
    const char *node = arena_printf(&scene->arena, "n%d", 1 + (int)rng_below(rng, 4));
    const Object *removed = catalog_find(world_catalog(scene->world), KIND_NODE, "", node);
    size_t choice = rng_below(rng, 8);
    if (choice == 0 && removed)
        world_remove(scene->world, removed);
    else if (choice == 6 && removed)
        world_fail_node(scene->world, (const Node *)removed);
    else if (choice >= 6)
        patch(scene, KIND_NODE, node, "{status: {conditions: [{type: Ready, status: 'True'}]}}");
    else if (choice <= 2)
        patch(scene, KIND_NODE, node, choice == 1 ? "{spec: {" EVICTING "}}" : "{spec: {taints: null}}");
    else
        patch(scene, KIND_DEPLOYMENT + choice - 3, "a", specs[rng_below(rng, G_N_ELEMENTS(specs))]);
}

/* Every object, times and uids included, and the outcome. */
static const char *describe(Scene *scene)
{
    Arena *arena = &scene->arena;
    g_autoptr(GString) out = g_string_new(NULL);
    for (Kind kind = 0; kind < KIND_OTHER; kind++) {
        Objects objects = catalog_by_arrival(catalog_all(world_catalog(scene->world), kind), arena);
        SPAN_EACH (object, objects)
            writer_json(out, object_document(arena, *object), JSON_COMPACT);
    }
    const Outcome *outcome = outcome_new(scene->world, arena, NULL);
    g_string_append(out, scene_removals(scene, outcome));
    SPAN_EACH (pod, outcome->pods)
        g_string_append_printf(out, "%s %s\n", pod->pod->meta.name, pod->message ? pod->message : "");
    SPAN_EACH (workload, outcome->workloads)
        g_string_append(out, workload->reason ? workload->reason : "");
    SPAN_EACH (note, outcome->notes)
        g_string_append(out, note->message);
    return arena_strdup(arena, out->str);
}

static void try_and_undo(Scene *scene, Rng *rng, int depth)
{
    const char *before = describe(scene);
    world_mark(scene->world);
    disturb(scene, rng);
    if (rng_below(rng, 4))
        world_settle(scene->world);
    if (depth > 0)
        try_and_undo(scene, rng, depth - 1);
    world_undo(scene->world);
    assert_string_equal(describe(scene), before);
}

TEST(trials_leave_no_trace)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        g_autoptr(Scene) plain = scene_new(cluster, false), tried = scene_new(cluster, false);
        Rng trials = {seed + 1000}, plain_steps = {seed}, tried_steps = {seed};
        for (int step = 0; step < 4; step++) {
            try_and_undo(tried, &trials, 1);
            disturb(plain, &plain_steps);
            disturb(tried, &tried_steps);
            try_and_undo(tried, &trials, 0);
            world_settle(plain->world);
            world_settle(tried->world);
            assert_string_equal(describe(tried), describe(plain));
        }
    }
}

/* A world that has its engine already starts each pod by a change. */
TEST(pods_that_start_early_run_as_any_others)
{
    static const char *const rules[] = {"", "", "", "", "nodeSelector: {a: b},", "os: {name: windows},"};
    for (uint64_t seed = 0; seed < 20; seed++) {
        Rng rng = {seed};
        g_autoptr(GString) input = g_string_new(cluster);
        g_string_append(input, NODE("n5", "b", EVICTING));
        for (int i = 0; i < 8; i++) {
            int node = 1 + (int)rng_below(&rng, 6), cpus = 1 + (int)rng_below(&rng, 3);
            g_string_append_printf(input, POD("name: p%d", "nodeName: n%d, %s " ASKS("%d"), ""), i, node,
                                   rules[rng_below(&rng, G_N_ELEMENTS(rules))], cpus);
        }
        g_autoptr(Scene) early = scene_new(input->str, false), late = scene_new(input->str, false);
        world_engine(late->world);
        world_settle(early->world);
        world_settle(late->world);
        assert_string_equal(describe(early), describe(late));
    }
}

TEST(a_loop_ends_when_its_cause_does)
{
    g_autoptr(Scene) scene =
        scene_new(NODE("n3", "c", EVICTING) WORKLOAD("Deployment", "", "nodeName: n3, " ASKS("1")), false);
    assert_noted(scene_settle(scene), "never settles", true);
    patch(scene, KIND_NODE, "n3", "{spec: {taints: null}}");
    const Outcome *outcome = scene_settle(scene);
    assert_int_equal(outcome->scheduled, 1);
    assert_false(outcome_is_bad_news(outcome));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trials_leave_no_trace),
        cmocka_unit_test(pods_that_start_early_run_as_any_others),
        cmocka_unit_test(a_loop_ends_when_its_cause_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
