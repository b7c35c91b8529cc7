/* The ranking skips nodes by bounds. It must keep those that reach the best total only just. */
#include "engine/internal.h"
#include "support/test.h"

#define PREFERENCE(weight, key) \
    "{weight: " #weight ", preference: {matchExpressions: [{key: " key ", operator: Exists}]}}"

static const Object *node(const char *name, int cpus, const char *spec)
{
    return test_object("{kind: Node, metadata: {name: %s, labels: {%s: ''}}, spec: {%s}, "
                       "status: {allocatable: {cpu: '%d', memory: %dGi, pods: '9'}}}",
                       name, name, spec, cpus, cpus);
}

static const Object *hog(const char *name, const char *node_name)
{
    return test_object("{kind: Pod, metadata: {name: %s, namespace: default}, spec: {nodeName: %s, "
                       "containers: [{name: c, resources: {requests: {cpu: '9e15', memory: 1Gi}}}]}}",
                       name, node_name);
}

/* How many nodes have the best of the plain scores, after checking that the ranking keeps just those. objects are two
 * nodes and any pods, and end in NULL. Takes their references. The pod to place asks for one cpu and 1Gi. */
static size_t count_best(const char *profile, const char *preferences, const Object *const *objects)
{
    g_auto(Arena) arena = {0};
    g_auto(Faults) faults = {0};
    g_autoptr(Catalog) catalog = catalog_new();
    for (; *objects; objects++) {
        object_unref(catalog_put(catalog, *objects));
        object_unref(*objects);
    }
    SchedulerConfig *config = scheduler_config_new(
        test_value(&arena,
                   "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: [{%s}]}",
                   profile),
        &faults);
    assert_non_null(config);
    Engine *engine = engine_new(catalog, config);
    AUTO_UNREF const Object *pod =
        test_object("{kind: Pod, metadata: {name: p, namespace: default}, spec: {containers: [{name: c, resources: "
                    "{requests: {cpu: '1', memory: 1Gi}}}], affinity: {nodeAffinity: "
                    "{preferredDuringSchedulingIgnoredDuringExecution: [%s]}}}}",
                    preferences);

    Explanation explanation = engine_explain(engine, (const Pod *)pod, &(Rng){0}, &arena);
    int64_t best = MAX(explanation.nodes.items[0].score, explanation.nodes.items[1].score);
    Cycle cycle;
    DecisionKind kind;
    Bitset tied = {0};
    assert_true(engine_begin(engine, (const Pod *)pod, &cycle, &kind, NULL));
    engine_run(&cycle, &(Rng){0}, &arena, &tied);
    SPAN_EACH (verdict, explanation.nodes) {
        const Host *host = cluster_host(engine->cluster, verdict->node->meta.name);
        assert_int_equal(bitset_has(tied, host->slot), verdict->score == best);
    }
    size_t count = bitset_count(tied);
    engine_free(engine);
    scheduler_config_free(config);
    return count;
}

static void expect_a_tie(const char *profile, const char *preferences, const Object *a, const Object *b)
{
    assert_int_equal(count_best(profile, preferences, (const Object *[]){a, b, NULL}), 2);
}

/* 200 for affinity and 50 for resources, against 150 and 100. */
TEST(a_perfect_resource_score_may_just_make_up_for_a_rule)
{
    expect_a_tie("plugins: {score: {disabled: [{name: NodeResourcesBalancedAllocation}]}}, "
                 "pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]",
                 PREFERENCE(4, "liked") "," PREFERENCE(3, "full"), node("liked", 2, ""), node("full", 1, ""));
}

TEST(two_rules_may_cancel_where_resources_have_no_say)
{
    expect_a_tie("plugins: {score: {disabled: [{name: '*'}], "
                 "enabled: [{name: NodeAffinity, weight: 1}, {name: TaintToleration, weight: 1}]}}",
                 PREFERENCE(1, "liked"), node("liked", 2, "taints: [{key: old, effect: PreferNoSchedule}]"),
                 node("plain", 2, ""));
}

/* Only without the filter can such a node be scored at all. */
TEST(requests_whose_sum_wraps_are_scored_with_no_bound)
{
    static const char profile[] = "plugins: {filter: {disabled: [{name: NodeResourcesFit}]}}, "
                                  "pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: %s}}}]";
    static const char *const strategies[] = {"LeastAllocated", "MostAllocated"};
    for (int i = 0; i < 40; i++) {
        g_autofree char *text = g_strdup_printf(profile, strategies[i % 2]);
        const Object *objects[] = {node("liked", 2, ""), node("odd", 2 + i, ""), hog("a", "odd"), hog("b", "odd"),
                                   NULL};
        assert_int_equal(count_best(text, PREFERENCE(1, "liked"), objects), 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_perfect_resource_score_may_just_make_up_for_a_rule),
        cmocka_unit_test(two_rules_may_cancel_where_resources_have_no_say),
        cmocka_unit_test(requests_whose_sum_wraps_are_scored_with_no_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
