#include "support/test.h"

#include "registry/eviction.h"

#define READY "phase: Running, conditions: [{type: Ready, status: 'True'}]"
#define UNREADY "phase: Running"

static void add_budget(Catalog *catalog, const char *name, const char *policy, int desired, int healthy)
{
    AUTO_UNREF const Object *budget =
        test_object("{kind: PodDisruptionBudget, metadata: {name: %s, namespace: a}, spec: {selector: {}, "
                    "unhealthyPodEvictionPolicy: %s}, status: {expectedPods: 3, desiredHealthy: %d, currentHealthy: "
                    "%d, disruptionsAllowed: %d}}",
                    name, policy, desired, healthy, MAX(healthy - desired, 0));
    object_unref(catalog_put(catalog, budget));
}

static EvictionVerdict verdict_on(const Catalog *catalog, const char *status)
{
    g_auto(Arena) arena = {0};
    AUTO_UNREF const Object *pod = test_object("{kind: Pod, metadata: {name: p, namespace: a}, status: {%s}}", status);
    Eviction eviction = eviction_judge(catalog, (const Pod *)pod, &arena);
    assert_int_equal(eviction.refusal != NULL, eviction.verdict >= EVICTION_REFUSED);
    return eviction.verdict;
}

TEST(goes_by_the_budget_and_the_pods_health)
{
    static const struct {
        const char *status, *policy;
        int desired, healthy;
        EvictionVerdict verdict;
    } cases[] = {
        {READY, "IfHealthyBudget", 2, 3, EVICTION_CHARGED},
        {READY, "IfHealthyBudget", 2, 2, EVICTION_REFUSED},
        {READY, "AlwaysAllow", 2, 2, EVICTION_REFUSED},
        {UNREADY, "IfHealthyBudget", 2, 2, EVICTION_FREE},
        {UNREADY, "IfHealthyBudget", 2, 1, EVICTION_REFUSED},
        {UNREADY, "IfHealthyBudget", 0, 0, EVICTION_REFUSED},
        {UNREADY, "AlwaysAllow", 2, 0, EVICTION_FREE},
        {"phase: Pending", "IfHealthyBudget", 2, 0, EVICTION_FREE},
        {"phase: Failed", "IfHealthyBudget", 2, 0, EVICTION_FREE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Catalog) catalog = catalog_new();
        add_budget(catalog, "b", cases[i].policy, cases[i].desired, cases[i].healthy);
        assert_int_equal(verdict_on(catalog, cases[i].status), cases[i].verdict);
    }
}

TEST(needs_at_most_one_budget)
{
    g_autoptr(Catalog) catalog = catalog_new();
    assert_int_equal(verdict_on(catalog, READY), EVICTION_FREE);
    add_budget(catalog, "b", "AlwaysAllow", 0, 3);
    add_budget(catalog, "c", "AlwaysAllow", 0, 3);
    assert_int_equal(verdict_on(catalog, READY), EVICTION_AMBIGUOUS);
    assert_int_equal(verdict_on(catalog, "phase: Succeeded"), EVICTION_FREE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(goes_by_the_budget_and_the_pods_health),
        cmocka_unit_test(needs_at_most_one_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
