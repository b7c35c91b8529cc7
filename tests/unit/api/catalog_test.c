#include "support/test.h"

#include "base/rng.h"

TEST(catalog_keeps_each_index_through_changes)
{
    g_auto(Arena) arena = {0};
    g_autoptr(Catalog) catalog = catalog_new();
    Selector web = selector_read_map(&arena, test_value(&arena, "{app: web}"));
    Symbol shop = symbol_in(&arena, "shop"), n1 = symbol_in(&arena, "n1");
    AUTO_UNREF const Object *first =
        test_object("{kind: Pod, metadata: {name: p, namespace: shop, labels: {app: web}}, spec: {nodeName: n1}}");
    AUTO_UNREF const Object *second =
        test_object("{kind: Pod, metadata: {name: p, namespace: shop, labels: {app: db}}}");

    assert_null(catalog_put(catalog, first));
    assert_int_equal(catalog_on_node(catalog, KIND_POD, n1)->n, 1);
    assert_int_equal(catalog_pods_selected(catalog, shop, &web, &arena).n, 1);
    assert_int_equal(catalog_pods_selected(catalog, n1, &web, &arena).n, 0);

    AUTO_UNREF const Object *replaced = catalog_put(catalog, second);
    assert_ptr_equal(replaced, first);
    assert_int_equal(second->serial, first->serial);
    assert_int_equal(catalog_on_node(catalog, KIND_POD, n1)->n, 0);
    assert_int_equal(catalog_pods_selected(catalog, shop, &web, &arena).n, 0);

    AUTO_UNREF const Object *removed = catalog_remove(catalog, first);
    assert_ptr_equal(removed, second);
    assert_int_equal(catalog_all(catalog, KIND_POD)->n, 0);
}

enum { N_NAMES = 40, N_NODES = 3 };

/* What a catalog should hold: each pod, and when it joined the lists of all pods and of its node. */
typedef struct {
    Catalog *catalog;
    const Pod *pods[N_NAMES];
    int joined[N_NAMES], joined_node[N_NAMES];
} Shadow;

static int number_of(const Pod *pod)
{
    return (int)g_ascii_strtoll(pod->meta.name + 1, NULL, 10);
}

/* node is NULL for the list of all. */
static void assert_list(const Shadow *shadow, const CatalogList *list, Symbol node)
{
    size_t expected = 0, seen = 0;
    for (int i = 0; i < N_NAMES; i++)
        expected += shadow->pods[i] && (!node || shadow->pods[i]->node == node);
    int last = -1;
    CATALOG_EACH (Pod, pod, list) {
        int joined = (node ? shadow->joined_node : shadow->joined)[number_of(pod)];
        assert_ptr_equal(pod, shadow->pods[number_of(pod)]);
        assert_true(joined > last && (!node || pod->node == node));
        last = joined;
        seen++;
    }
    assert_int_equal(seen, expected);
    assert_int_equal(list->n, expected);
}

static void change(Shadow *shadow, const Pod *pod, bool removes, int now)
{
    int i = number_of(pod);
    const Pod *old = shadow->pods[i];
    assert_ptr_equal(catalog_current(shadow->catalog, &pod->meta), old);
    assert_ptr_equal(catalog_get(shadow->catalog, KIND_POD, pod->meta.namespace, pod->meta.name), old);
    AUTO_UNREF const Object *former = (removes ? catalog_remove : catalog_put)(shadow->catalog, &pod->meta);
    assert_ptr_equal(former, old);
    shadow->joined[i] = old ? shadow->joined[i] : now;
    shadow->joined_node[i] = old && old->node == pod->node ? shadow->joined_node[i] : now;
    shadow->pods[i] = removes ? NULL : pod;
}

/* The same views go in and out of two catalogs, so the slot that one remembers is often another's. */
TEST(a_remembered_slot_never_misleads)
{
    g_auto(Arena) arena = {0};
    const Pod *versions[N_NAMES][N_NODES];
    for (int i = 0; i < N_NAMES * N_NODES; i++) {
        const Object *pod = test_object("{kind: Pod, metadata: {name: p%d, namespace: shop}, spec: {nodeName: n%d}}",
                                        i / N_NODES, i % N_NODES);
        arena_defer(&arena, (GDestroyNotify)object_unref, pod);
        versions[i / N_NODES][i % N_NODES] = (const Pod *)pod;
    }
    Shadow shadows[] = {{catalog_new()}, {catalog_new()}};
    Rng rng = {1};
    for (int now = 0; now < 3000; now++) {
        Shadow *shadow = &shadows[rng_below(&rng, 2)];
        const Pod *const *ones = versions[rng_below(&rng, N_NAMES)];
        const Pod *pod = ones[rng_below(&rng, N_NODES)];
        change(shadow, pod, rng_below(&rng, 3) == 0, now);
        if (now % 500 == 7)
            catalog_reserve(shadow->catalog, (size_t)now);
        assert_list(shadow, catalog_all(shadow->catalog, KIND_POD), NULL);
        for (int node = 0; node < N_NODES; node++)
            assert_list(shadow, catalog_on_node(shadow->catalog, KIND_POD, ones[node]->node), ones[node]->node);
    }
    catalog_free(shadows[0].catalog);
    catalog_free(shadows[1].catalog);
}

TEST(a_pod_knows_its_node_whichever_comes_first)
{
    g_autoptr(Catalog) catalog = catalog_new();
    AUTO_UNREF const Object *early = test_object("{kind: Pod, metadata: {name: a}, spec: {nodeName: n1}}");
    AUTO_UNREF const Object *late = test_object("{kind: Pod, metadata: {name: b}, spec: {nodeName: n1}}");
    AUTO_UNREF const Object *node = test_object("{kind: Node, metadata: {name: n1}}");
    AUTO_UNREF const Object *cordoned = test_object("{kind: Node, metadata: {name: n1}, spec: {unschedulable: true}}");

    assert_null(catalog_put(catalog, early));
    assert_null(catalog_node_of(catalog, (const Pod *)early));
    assert_null(catalog_put(catalog, node));
    assert_ptr_equal(catalog_node_of(catalog, (const Pod *)early), node);

    object_unref(catalog_remove(catalog, early));
    object_unref(catalog_put(catalog, cordoned));
    assert_ptr_equal(catalog_node_of(catalog, (const Pod *)early), cordoned);
    assert_null(catalog_first(catalog_on_node(catalog, KIND_POD, node->name)));

    assert_null(catalog_put(catalog, late));
    assert_ptr_equal(catalog_node_of(catalog, (const Pod *)late), cordoned);
    object_unref(catalog_remove(catalog, node));
    assert_null(catalog_node_of(catalog, (const Pod *)late));
    assert_ptr_equal(catalog_first(catalog_on_node(catalog, KIND_POD, node->name)), late);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(catalog_keeps_each_index_through_changes),
        cmocka_unit_test(a_remembered_slot_never_misleads),
        cmocka_unit_test(a_pod_knows_its_node_whichever_comes_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
