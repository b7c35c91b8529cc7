#include "support/test.h"

#include "engine/config.h"
#include "support/expect.h"

#define PLUGINS(yaml) "profiles: [{plugins: " yaml "}]"
#define ARGS(plugin, yaml) "profiles: [{pluginConfig: [{name: " plugin ", args: " yaml "}]}]"
#define AT_PLUGINS "profiles[0].plugins"
#define AT_ARGS "profiles[0].pluginConfig[0].args"

static SchedulerConfig *read_config(const char *yaml, Faults *faults)
{
    g_auto(Arena) arena = {0};
    return scheduler_config_new(
        test_value(&arena, "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n%s", yaml),
        faults);
}

static SchedulerConfig *sound_config(const char *yaml)
{
    g_auto(Faults) faults = {0};
    SchedulerConfig *config = read_config(yaml, &faults);
    expect_no_fault(faults.errors);
    expect_no_fault(faults.warnings);
    return config;
}

TEST(has_kube_schedulers_defaults)
{
    g_auto(Faults) faults = {0};
    g_autoptr(SchedulerConfig) config = scheduler_config_new(NULL, &faults);
    const Profile *profile = scheduler_config_profile(config, symbol_find("default-scheduler"));
    static const int32_t weights[PLUGIN_COUNT] = {
        [PLUGIN_TAINT_TOLERATION] = 3,    [PLUGIN_NODE_AFFINITY] = 2,      [PLUGIN_NODE_RESOURCES_FIT] = 1,
        [PLUGIN_POD_TOPOLOGY_SPREAD] = 2, [PLUGIN_INTER_POD_AFFINITY] = 2, [PLUGIN_BALANCED_ALLOCATION] = 1,
        [PLUGIN_IMAGE_LOCALITY] = 1,
    };
    assert_memory_equal(profile->weights, weights, sizeof weights);
    assert_int_equal(profile->filters.n, 13);
    assert_int_equal(profile->filters.items[0], PLUGIN_NODE_UNSCHEDULABLE);
    assert_int_equal(profile->prefilters.items[0], PLUGIN_NODE_AFFINITY);
    assert_true(profile->honors_gates && profile->preempts && profile->default_spread_is_system);
    assert_int_equal(profile->default_spread.items[1].max_skew, 5);
    assert_int_equal(amounts_get(profile->fit.weights, "memory"), 1);
    assert_int_equal(profile->balanced_resources.n, 2);
    assert_int_equal(profile->hard_affinity_weight, 1);
    assert_null(scheduler_config_profile(config, SYMBOL_EMPTY));
}

TEST(orders_plugins_as_kube_scheduler_does)
{
    g_autoptr(SchedulerConfig) config = sound_config(
        PLUGINS("{filter: {enabled: [{name: NodeName}, {name: NodePorts}], disabled: [{name: NodeName}]}}"));
    PluginIds filters = config->profiles.items->filters;
    assert_int_equal(filters.items[0], PLUGIN_NODE_PORTS);
    assert_int_equal(filters.items[1], PLUGIN_NODE_UNSCHEDULABLE);
    assert_int_equal(filters.items[filters.n - 1], PLUGIN_NODE_NAME);
}

TEST(takes_a_weight_from_the_nearest_mention)
{
    g_autoptr(SchedulerConfig) config = sound_config(
        PLUGINS("{multiPoint: {enabled: [{name: TaintToleration}, {name: ImageLocality, weight: 5},"
                "                        {name: NodeAffinity, weight: 6}], disabled: [{name: DefaultPreemption}]},"
                " score: {enabled: [{name: NodeAffinity, weight: 7}], disabled: [{name: InterPodAffinity}]}}"));
    const Profile *profile = config->profiles.items;
    assert_int_equal(profile->weights[PLUGIN_TAINT_TOLERATION], 1);
    assert_int_equal(profile->weights[PLUGIN_IMAGE_LOCALITY], 5);
    assert_int_equal(profile->weights[PLUGIN_NODE_AFFINITY], 7);
    assert_int_equal(profile->weights[PLUGIN_INTER_POD_AFFINITY], 0);
    assert_false(profile->preempts);
}

TEST(a_star_disables_all_that_is_not_named)
{
    g_autoptr(SchedulerConfig) config =
        sound_config(PLUGINS("{multiPoint: {disabled: [{name: '*'}],"
                             " enabled: [{name: PrioritySort}, {name: DefaultBinder}, {name: NodePorts}]}}"));
    assert_int_equal(config->profiles.items->filters.n, 1);
    assert_false(config->profiles.items->honors_gates);
}

TEST(reads_arguments)
{
    g_autoptr(SchedulerConfig) config = sound_config(
        "profiles:\n"
        "- schedulerName: plain\n"
        "- schedulerName: tuned\n"
        "  pluginConfig:\n"
        "  - name: NodeResourcesFit\n"
        "    args:\n"
        "      ignoredResourceGroups: [example.com]\n"
        "      scoringStrategy:\n"
        "        type: RequestedToCapacityRatio\n"
        "        resources: [{name: cpu, weight: 3}, {name: example.com/gpu}]\n"
        "        requestedToCapacityRatio: {shape: [{utilization: 0, score: 0}, {utilization: 100, score: 7}]}\n"
        "  - {name: InterPodAffinity, args: {hardPodAffinityWeight: 0}}\n"
        "  - {name: PodTopologySpread, args: {defaultingType: List}}\n"
        "  - name: NodeAffinity\n"
        "    args: {addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [\n"
        "      {matchExpressions: [{key: pool, operator: Exists}]}]}}}\n");
    const Profile *profile = scheduler_config_profile(config, symbol_find("tuned"));
    assert_int_equal(profile->fit.strategy, STRATEGY_RATIO);
    assert_int_equal(amounts_get(profile->fit.weights, "cpu"), 3);
    assert_int_equal(amounts_get(profile->fit.weights, "example.com/gpu"), 1);
    assert_int_equal(profile->fit.curve.items[1].score, 70);
    assert_string_equal(profile->fit.ignored_groups.items[0], "example.com");
    assert_int_equal(profile->hard_affinity_weight, 0);
    assert_int_equal(profile->default_spread.n, 0);
    assert_int_equal(profile->added_affinity.required.n, 1);
    assert_int_equal(config->profiles.items[0].fit.strategy, STRATEGY_LEAST_ALLOCATED);
}

TEST(records_extenders)
{
    g_autoptr(SchedulerConfig) config = sound_config(
        "extenders: [{filterVerb: filter, managedResources: [{name: example.com/gpu, ignoredByScheduler: true}]}]");
    assert_true(config->has_extenders);
    assert_false(config->extends_every_pod);
    assert_string_equal(config->extended_resources.items[0], "example.com/gpu");
    assert_string_equal(config->profiles.items->fit.ignored_resources.items[0], "example.com/gpu");
}

TEST(refuses_what_kube_scheduler_cannot_run)
{
    static const struct {
        const char *yaml, *field, *words;
    } cases[] = {
        {"profile: []", "profile", "did you mean `profiles`?"},
        {"percentageOfNodesToScore: 101", "percentageOfNodesToScore", "from 0 to 100"},
        {"profiles: [{schedulerName: a}, {}]", "profiles[1].schedulerName", "required"},
        {"profiles: [{schedulerName: a}, {schedulerName: a}]", "profiles[1].schedulerName", "an earlier profile"},
        {PLUGINS("{score: {enabled: [{name: NodeResourceFit}]}}"), AT_PLUGINS ".score.enabled[0].name",
         "did you mean `NodeResourcesFit`?"},
        {PLUGINS("{score: {enabled: [{name: NodePorts}]}}"), AT_PLUGINS ".score.enabled[0].name", "does not run at"},
        {PLUGINS("{bind: {disabled: [{name: '*'}]}}"), AT_PLUGINS, "needs a bind plugin"},
        {PLUGINS("{preFilter: {disabled: [{name: NodePorts}]}}"), AT_PLUGINS, "not at preFilter"},
        {PLUGINS("{preScore: {disabled: [{name: TaintToleration}]}}"), AT_PLUGINS, "not at preScore"},
        {ARGS("NodeResourcesFit", "{scoringStrategy: {type: MostAlocated}}"), AT_ARGS ".scoringStrategy.type",
         "did you mean `MostAllocated`?"},
        {ARGS("NodeResourcesFit", "{type: MostAllocated}"), AT_ARGS ".type", "under `scoringStrategy`"},
        {ARGS("NodeResourcesFit", "{scoringStrategy: {type: RequestedToCapacityRatio}}"),
         AT_ARGS ".scoringStrategy.requestedToCapacityRatio.shape", "at least one point"},
        {ARGS("NodeResourcesBalancedAllocation", "{resources: [{name: cpu, weight: 2}]}"),
         AT_ARGS ".resources[0].weight", "must be 1"},
        {ARGS("PodTopologySpread",
              "{defaultConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule}]}"),
         AT_ARGS ".defaultingType", "must be `List`"},
        {ARGS("InterPodAffinity", "{kind: NodeAffinityArgs}"), AT_ARGS ".kind", "InterPodAffinityArgs"},
        {ARGS("NodeAffinity", "{addedAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 500, "
                              "preference: {matchExpressions: [{key: age, operator: Gt, values: [old]}]}}]}}"),
         AT_ARGS ".addedAffinity", "take a whole number"},
        {ARGS("InterPodAffinity", "[]"), AT_ARGS, "must be a map"},
        {"extenders: [{prioritizeVerb: rank}]", "extenders[0].weight", "at least 1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Faults) faults = {0};
        assert_null(read_config(cases[i].yaml, &faults));
        expect_one_fault(faults.errors, cases[i].field, cases[i].words);
    }
}

TEST(refuses_an_old_version)
{
    g_auto(Arena) arena = {0};
    g_auto(Faults) faults = {0};
    assert_null(scheduler_config_new(
        test_value(&arena, "{apiVersion: kubescheduler.config.k8s.io/v1beta3, kind: KubeSchedulerConfiguration}"),
        &faults));
    expect_one_fault(faults.errors, "apiVersion", "was removed");
}

TEST(warns_of_a_name_that_kube_scheduler_ignores)
{
    g_auto(Faults) faults = {0};
    g_autoptr(SchedulerConfig) config = read_config(PLUGINS("{score: {disabled: [{name: ImageLocalty}]}}"), &faults);
    assert_int_equal(config->profiles.items->weights[PLUGIN_IMAGE_LOCALITY], 1);
    expect_one_fault(faults.warnings, AT_PLUGINS ".score.disabled[0].name", "did you mean `ImageLocality`?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(has_kube_schedulers_defaults),
        cmocka_unit_test(orders_plugins_as_kube_scheduler_does),
        cmocka_unit_test(takes_a_weight_from_the_nearest_mention),
        cmocka_unit_test(a_star_disables_all_that_is_not_named),
        cmocka_unit_test(reads_arguments),
        cmocka_unit_test(records_extenders),
        cmocka_unit_test(refuses_what_kube_scheduler_cannot_run),
        cmocka_unit_test(refuses_an_old_version),
        cmocka_unit_test(warns_of_a_name_that_kube_scheduler_ignores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
