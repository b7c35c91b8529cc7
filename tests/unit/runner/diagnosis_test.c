#include "runner/scheduling/diagnosis.h"
#include "support/test.h"

#define NOW (1800000000 * INSTANT_SECOND)
#define CPUS(count) "containers: [{name: c, image: i, resources: {requests: {cpu: '" count "'}}}]"

static void add(Catalog *catalog, const Object *object)
{
    object_unref(catalog_put(catalog, object));
    object_unref(object);
}

static void add_node(Catalog *catalog, int number, const char *spec)
{
    add(catalog, test_object("{apiVersion: v1, kind: Node, spec: {%s}, metadata: {name: n%d, labels: {zone: z%d,"
                             " kubernetes.io/hostname: n%d}}, status: {allocatable: {cpu: '2', pods: '10'}}}",
                             spec, number, number / 100, number));
}

static const Pod *add_pod(Catalog *catalog, const char *namespace, const char *name, const char *spec)
{
    const Object *pod = test_object("{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s, uid: %s,"
                                    " labels: {app: web}}, spec: {schedulerName: default-scheduler, %s}}",
                                    namespace, name, name, spec);
    add(catalog, pod);
    return (const Pod *)pod;
}

/* Also checks that the search leaves no trace. */
static const char *diagnose(const Catalog *catalog, const char *spec, Arena *arena)
{
    const Pod *pod = add_pod((Catalog *)catalog, "mine", "p", spec);
    g_autoptr(SchedulerConfig) config = scheduler_config_new(NULL, NULL);
    g_autoptr(Engine) engine = engine_new(catalog, config);
    const char *message = engine_message(engine, pod, arena);
    uint64_t serial = catalog_last_serial(catalog);
    const char *note = diagnosis_write(&(Patient){engine, catalog, config, pod, 1}, NOW, arena);
    assert_int_equal(catalog_last_serial(catalog), serial);
    assert_ptr_equal(catalog_find(catalog, KIND_POD, "mine", "p"), pod);
    assert_int_equal(g_strcmp0(engine_message(engine, pod, arena), message), 0);
    assert_true(!note || (strlen(note) <= DIAGNOSIS_LONGEST && g_utf8_validate(note, -1, NULL)));
    return note;
}

static void assert_holds(const char *note, const char *text)
{
    if (!strstr(note, text))
        fail_msg("no \"%s\" in: %s", text, note);
}

TEST(names_the_obstacle_and_a_fix_that_was_tried)
{
    g_auto(Arena) arena = {0};
    g_autoptr(Catalog) catalog = catalog_new();
    add_node(catalog, 1, "unschedulable: true");
    assert_string_equal(diagnose(catalog, CPUS("1"), &arena),
                        "n1: the node is cordoned. Fix: Uncordon n1 (kubectl uncordon n1). That placed this pod in a "
                        "simulation, which had no other Pending pods, workloads or admission rules.");
    add_node(catalog, 2, "");
    assert_null(diagnose(catalog, CPUS("1"), &arena));
}

#define REPELS_WEB \
    "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{namespaces: [mine, %s]," \
    " labelSelector: {matchLabels: {app: web}}, topologyKey: kubernetes.io/hostname}]}}"
#define HOLDS_PORT "containers: [{name: c, image: i, ports: [{containerPort: 80, hostPort: 80, protocol: TCP}]}]"

TEST(tells_of_the_pods_of_its_own_namespace_alone)
{
    const char *namespaces[] = {"mine", "secret"};
    for (size_t i = 0; i < G_N_ELEMENTS(namespaces); i++) {
        g_auto(Arena) arena = {0};
        g_autoptr(Catalog) catalog = catalog_new();
        add_node(catalog, 1, "");
        add_node(catalog, 2, "");
        add_pod(catalog, namespaces[i], "holder", "nodeName: n1, " HOLDS_PORT);
        add_pod(catalog, namespaces[i], "loner",
                arena_printf(&arena, "nodeName: n2, " CPUS("0") ", " REPELS_WEB, namespaces[i]));
        const char *note = diagnose(catalog, HOLDS_PORT, &arena);
        assert_holds(note, i == 0 ? "held by mine/holder" : "held by a pod of another namespace");
        assert_holds(note, i == 0 ? "mine/loner is on this node" : "a pod of another namespace is on this node");
        assert_true(i == 0 || !(strstr(note, "secret") || strstr(note, "holder") || strstr(note, "loner")));
    }
}

TEST(a_large_cluster_is_tried_in_part_and_told_in_brief)
{
    g_auto(Arena) arena = {0};
    g_autoptr(Catalog) catalog = catalog_new();
    for (int i = 0; i < 300; i++)
        add_node(catalog, i, arena_printf(&arena, "taints: [{key: example.com/team-%d, effect: NoSchedule}]", i));
    const char *note = diagnose(catalog, CPUS("1"), &arena);
    assert_holds(note, "n0: taint example.com/team-0:NoSchedule is not tolerated. ");
    assert_holds(note, "other nodes left out. Fix: ");
    assert_holds(note, "in a simulation of 64 of the 300 nodes");
}

TEST(no_fix_is_claimed_where_the_part_would_mislead)
{
    g_auto(Arena) arena = {0};
    g_autoptr(Catalog) catalog = catalog_new();
    for (int i = 0; i < 100; i++)
        add_node(catalog, i, "unschedulable: true");
    add_pod(catalog, "mine", "far", "nodeName: n99, " CPUS("0"));
    const char *note =
        diagnose(catalog,
                 CPUS("1") ", affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:"
                           " [{labelSelector: {matchLabels: {app: web}}, topologyKey: zone}]}}",
                 &arena);
    assert_holds(note, "mine/far is on n99");
    assert_null(strstr(note, "Fix:"));
}

TEST(a_rule_longer_than_an_event_is_cut)
{
    g_auto(Arena) arena = {0};
    g_autoptr(Catalog) catalog = catalog_new();
    g_autofree char *value = g_strnfill(2000, 'v');
    add_node(catalog, 1, arena_printf(&arena, "taints: [{key: k, value: %s, effect: NoSchedule}]", value));
    add_node(catalog, 2, arena_printf(&arena, "taints: [{key: l, value: %s, effect: NoSchedule}]", value));
    assert_holds(diagnose(catalog, CPUS("1"), &arena), "vvv... 1 other node left out.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_the_obstacle_and_a_fix_that_was_tried),
        cmocka_unit_test(tells_of_the_pods_of_its_own_namespace_alone),
        cmocka_unit_test(a_large_cluster_is_tried_in_part_and_told_in_brief),
        cmocka_unit_test(no_fix_is_claimed_where_the_part_would_mislead),
        cmocka_unit_test(a_rule_longer_than_an_event_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
