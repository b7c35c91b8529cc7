/* The load tree and the sweep against the plain scores of every node, on more nodes than a cluster of objects could
 * afford. */
#include "base/rng.h"
#include "engine/column.h"
#include "engine/load_tree_parts.h"
#include "engine/sweep.h"
#include "support/test.h"

enum { NODES = 72 * BITSET_WORD, STEPS = 150 };

typedef struct {
    Rng rng;
    Cluster *cluster;
    Column *columns[AXES];
} Bench;

/* The tree reads nothing of a cluster but its columns and its log of changes. */
static void set_amounts(Bench *bench, size_t slot, const int64_t *allocatable, const int64_t *requested)
{
    Cluster *cluster = bench->cluster;
    for (Axis axis = 0; axis < AXES; axis++) {
        Column *column = bench->columns[axis];
        column->allocatable[slot] = allocatable[axis];
        column->requested[slot] = requested[axis];
        column->scored[slot] = requested[axis] + (requested[axis] % 7 == 1 ? 100 : 0);
    }
    bitset_put(cluster->present, slot, allocatable[AXIS_CPU] > 0);
    cluster->hosts[slot].changed_at = ++cluster->n_changes;
    cluster->change_log[cluster->n_changes % CHANGE_LOG_SIZE] = (uint32_t)slot;
}

/* Nodes of a few sizes, the last of which stand for no node and for one without memory. */
static void renew_node(Bench *bench, size_t slot, size_t percent_empty)
{
    static const int64_t sizes[][AXES] = {{4000, 16000}, {16000, 32000}, {0, 0}, {8000, 0}};
    Rng *rng = &bench->rng;
    const int64_t *size = sizes[rng_below(rng, rng_below(rng, 200) ? 2 : G_N_ELEMENTS(sizes))];
    int64_t requested[AXES] = {0};
    for (Axis axis = rng_below(rng, 100) < percent_empty ? AXES : 0; axis < AXES; axis++)
        requested[axis] = (int64_t)rng_below(rng, size[axis] + 100);
    set_amounts(bench, slot, size, requested);
}

static Formula some_formula(Rng *rng)
{
    Formula formula = {1 + (int32_t)rng_below(rng, 2), (int32_t)rng_below(rng, 3), rng_below(rng, 2)};
    for (Axis axis = 0; axis < AXES; axis++) {
        formula.weights[axis] = 1 + (int32_t)rng_below(rng, 2);
        formula.needs[axis] = formula.requests[axis] = (int64_t)rng_below(rng, 30) * 100;
        formula.padded_requests[axis] = MAX(formula.requests[axis], 200);
    }
    return formula;
}

static void check_answer(Bitset kept, int64_t best, Bitset leaders, int64_t top, int64_t floor)
{
    assert_true(floor > top ? best < floor : best == top);
    if (floor <= top)
        assert_memory_equal(kept.words, leaders.words, leaders.n_words * sizeof *leaders.words);
}

/* Returns whether the tree gave an answer. */
static bool check_search(Bench *bench, LoadTree *tree)
{
    g_auto(Arena) arena = {0};
    Cluster *cluster = bench->cluster;
    Formula formula = some_formula(&bench->rng);
    Load padded[AXES], plain[AXES];
    Bitset nodes = bitset_clone(&arena, cluster->present);
    for (Axis axis = 0; axis < AXES; axis++) {
        padded[axis] = column_load(bench->columns[axis], formula.padded_requests[axis], true);
        padded[axis].weight = formula.weights[axis];
        plain[axis] = column_load(bench->columns[axis], formula.requests[axis], false);
        if (formula.needs[axis] > 0)
            portable_kernels.keep_fitting(nodes, plain[axis]);
    }
    size_t one_in = 1 << rng_below(&bench->rng, 6);
    int64_t *scores = arena_new(&arena, int64_t, cluster->width), top = 0;
    BITSET_EACH (slot, nodes) {
        if (rng_below(&bench->rng, one_in) > 0) {
            bitset_put(nodes, slot, false);
            continue;
        }
        scores[slot] = formula.allocation_factor * load_allocation_score(padded, AXES, slot, formula.favors_used) +
                       formula.balance_factor * load_balance_score(plain, AXES, slot);
        top = MAX(top, scores[slot]);
    }

    int64_t floor = top + 1 - (int64_t)rng_below(&bench->rng, 8), best;
    Bitset leaders = bitset_clone(&arena, nodes), kept = bitset_clone(&arena, nodes);
    BITSET_EACH (slot, leaders)
        bitset_put(leaders, slot, scores[slot] == top);
    check_answer(kept, sweep_keep_best(cluster, &formula, kept, floor, &arena), leaders, top, floor);

    bitset_assign(kept, nodes);
    if (!load_tree_keep_best(tree, &formula, kept, floor, &best, &arena)) {
        assert_memory_equal(kept.words, nodes.words, nodes.n_words * sizeof *nodes.words);
        return false;
    }
    check_answer(kept, best, leaders, top, floor);
    return true;
}

/* The nodes start empty, in crowds, which then thin out and are dissolved. */
TEST(a_search_finds_what_scoring_every_node_would)
{
    g_autoptr(Catalog) catalog = catalog_new();
    for (size_t i = 0; i < NODES; i++) {
        AUTO_UNREF const Object *node = test_object("{kind: Node, metadata: {name: n%zu}}", i);
        assert_null(catalog_put(catalog, node));
    }
    g_autoptr(Cluster) cluster = cluster_new(catalog, kernels_fastest());
    Bench bench = {{1}, cluster, {cluster->cpu, cluster->memory}};
    LoadTree *tree = cluster->load_tree = load_tree_new(cluster);
    for (size_t slot = 0; slot < NODES; slot++)
        renew_node(&bench, slot, 95);
    size_t answers = 0, most_crowds = 0;
    for (size_t step = 0; step < STEPS; step++) {
        cluster->kernels = step % 2 ? kernels_fastest() : &portable_kernels;
        for (size_t slot = step % 128; slot < NODES; slot += 128)
            renew_node(&bench, slot, step < 128 ? 0 : 50);
        answers += check_search(&bench, tree);
        most_crowds = MAX(most_crowds, tree->crowds.n);
        if (step == 127)
            assert_int_equal(tree->crowds.n, 0);
    }
    assert_int_equal(most_crowds, 2);
    assert_true(answers > STEPS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_search_finds_what_scoring_every_node_would)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
