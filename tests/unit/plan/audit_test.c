/* An audit runs thousands of trials on one world. None may leave a trace in it, or in the next trial. */
#include "doc/writer.h"
#include "plan/audit/audit.h"
#include "plan/step.h"
#include "support/scene.h"

static const char cluster[] = NODE("n3", "a", "") NODE("n4", "c", "") HIGH_CLASS
    "\n---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, "
    "spec: {minAvailable: 12, selector: {matchLabels: {app: a}}}}" POD("name: bare", ASKS("1"), "")
        WORKLOAD("Deployment", "replicas: 5, minReadySeconds: 3", "priorityClassName: high, " ASKS("2"))
            WORKLOAD("DaemonSet", "", ASKS("100m")) WORKLOAD("StatefulSet", "replicas: 3", ASKS("1"));

static const char *describe(Scene *scene)
{
    Arena *arena = &scene->arena;
    g_autoptr(GString) out = g_string_new(NULL);
    for (Kind kind = 0; kind < KIND_OTHER; kind++) {
        Objects objects = catalog_by_arrival(catalog_all(world_catalog(scene->world), kind), arena);
        SPAN_EACH (object, objects)
            writer_json(out, object_document(arena, *object), JSON_COMPACT);
    }
    g_string_append(out, scene_removals(scene, outcome_new(scene->world, arena, NULL)));
    return arena_strdup(arena, out->str);
}

static const char *describe_after(Scene *scene, const char *command)
{
    world_mark(scene->world);
    assert_true(step_run(scene->world, step_parse(&scene->arena, command, "default", NULL), NULL, NULL));
    const char *description = describe(scene);
    world_undo(scene->world);
    return description;
}

TEST(an_audited_world_goes_on_as_a_fresh_one)
{
    g_autoptr(Scene) audited = scene_new(cluster, false);
    const Audit *audit = audit_run(audited->world, &(AuditOptions){0}, &audited->arena, NULL);
    size_t steps = 0;
    SPAN_EACH (finding, audit->findings) {
        SPAN_EACH (step, finding->steps) {
            g_autoptr(Scene) fresh = scene_new(cluster, false);
            scene_settle(fresh);
            assert_string_equal(describe(audited), describe(fresh));
            assert_string_equal(describe_after(audited, *step), describe_after(fresh, *step));
            steps++;
        }
    }
    assert_true(steps > 10);
}

static void count_calls(void *context, size_t done, size_t total)
{
    assert_int_equal(done, ++*(size_t *)context);
    assert_int_equal(total, 4 + 4 + 3 + 3);
}

TEST(progress_counts_each_scenario)
{
    g_autoptr(Scene) scene = scene_new(cluster, false);
    size_t calls = 0;
    AuditOptions options = {.on_progress = count_calls, .context = &calls};
    const Audit *audit = audit_run(scene->world, &options, &scene->arena, NULL);
    assert_int_equal(audit->scenarios, 14);
    assert_int_equal(calls, 14);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_audited_world_goes_on_as_a_fresh_one),
        cmocka_unit_test(progress_counts_each_scenario),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
