/* Holds the tuned path to the plain rules while a random cluster changes under it.
 * BERTH_SEEDS=FIRST,COUNT runs other seeds. */
#include "engine/candidates.h"
#include "engine/census.h"
#include "engine/demand.h"
#include "engine/dossier.h"
#include "engine/internal.h"
#include "engine/ladder.h"
#include "engine/load_tree_parts.h"
#include "engine/preempt.h"
#include "engine/ranking.h"
#include "engine/search.h"
#include "support/random_objects.h"
#include "support/test.h"

enum { STEPS = 120, LARGE_STEPS = 200, SPECS = 10, MODELS = 3 };

typedef struct {
    uint64_t seed;
    Dice dice;
    Catalog *catalog;
    SchedulerConfig *config;
    Engine *engine;
    const char *specs[SPECS];  /* Few, so that what the engine keeps for one gets used again. */
    const Pod *models[MODELS]; /* Recent pods, of which replicas come. */
} Trial;

static size_t decisions_seen[DECISION_NOT_MODELLED + 1], tree_searches, dossiers_reused, patches_by_kernel;

#define EXPECT(trial, condition) \
    do { \
        if (!(condition)) \
            fail_msg("seed %" G_GUINT64_FORMAT ": %s", (trial)->seed, #condition); \
    } while (0)

static void put(Trial *trial, const Object *object)
{
    AUTO_UNREF const Object *old = catalog_put(trial->catalog, object);
    engine_observe(trial->engine, old, object);
}

static void put_text(Trial *trial, const char *yaml)
{
    AUTO_UNREF const Object *object = test_object("%s", yaml);
    put(trial, object);
}

static void take_out(Trial *trial, const Object *object)
{
    AUTO_UNREF const Object *old = catalog_remove(trial->catalog, object);
    if (old)
        engine_observe(trial->engine, old, NULL);
}

static const char *some_pod(Trial *trial, const char *node, const char *nominated_node)
{
    Dice *dice = &trial->dice;
    const char *name = arena_printf(dice->arena, "p%zu", rng_below(&dice->rng, 4 * dice->n_node_names));
    return random_pod(dice, name, trial->specs[rng_below(&dice->rng, SPECS)], node, nominated_node);
}

static const char *some_object(Trial *trial)
{
    Dice *dice = &trial->dice;
    if (dice_chance(dice, 20))
        return random_node(dice, random_node_name(dice));
    if (dice_chance(dice, 25))
        return random_other(dice);
    return dice_chance(dice, 8) ? some_pod(trial, "", random_node_name(dice))
                                : some_pod(trial, random_node_name(dice), "");
}

static void change_something(Trial *trial)
{
    AUTO_UNREF const Object *object = test_object("%s", some_object(trial));
    if (dice_chance(&trial->dice, 20))
        take_out(trial, object);
    else
        put(trial, object);
}

/* The counts, from the catalog alone. */

static bool term_matches(const Trial *trial, const PodTerm *term, const Pod *pod)
{
    const Object *namespace = catalog_get(trial->catalog, KIND_NAMESPACE, SYMBOL_EMPTY, pod->meta.namespace);
    const LabelSet *labels = namespace ? namespace->labels : &(LabelSet){0};
    return selector_matches(&term->selector, pod->meta.labels) &&
           (symbols_contain(term->namespaces, pod->meta.namespace) ||
            selector_matches(&term->namespace_selector, labels));
}

static bool in_scope(const Scope *scope, const Node *node)
{
    if (!scope)
        return true;
    SPAN_EACH (key, scope->rule.keys) {
        if (!labels_get(node->meta.labels, *key))
            return false;
    }
    if (scope->rule.honors_taints && taints_first_repelling(node->taints, scope->rule.spec->tolerations))
        return false;
    return !scope->rule.honors_node_affinity || pod_spec_selects_node(scope->rule.spec, node);
}

static Symbol domain_name(const Topology *topology, const Node *node)
{
    Symbol value = labels_get(node->meta.labels, topology->key);
    if (topology->division == DIVIDE_BY_NODE)
        return node->meta.name;
    return value || topology->division == DIVIDE_BY_VALUE ? value : SYMBOL_EMPTY;
}

static void check_selecting_tally(const Trial *trial, const Tally *tally)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    CATALOG_EACH (Pod, pod, catalog_all(trial->catalog, KIND_POD)) {
        const Node *node = catalog_get(trial->catalog, KIND_NODE, SYMBOL_EMPTY, pod->node);
        bool counted = node && !pod_is_finished(pod) && !(tally->skips_terminating && pod->meta.deleted);
        SPAN_EACH (term, tally->terms)
            counted &= term_matches(trial, term, pod);
        Symbol domain = counted && in_scope(tally->scope, node) ? domain_name(tally->topology, node) : NULL;
        if (domain)
            g_hash_table_insert(counts, (char *)domain,
                                GINT_TO_POINTER(GPOINTER_TO_INT(g_hash_table_lookup(counts, domain)) + 1));
    }
    CATALOG_EACH (Node, node, catalog_all(trial->catalog, KIND_NODE)) {
        int expected = GPOINTER_TO_INT(g_hash_table_lookup(counts, domain_name(tally->topology, node)));
        EXPECT(trial, tally_at(tally, cluster_host(tally->cluster, node->meta.name)->slot) == expected);
    }
}

static void check_counts(const Trial *trial, Arena *arena)
{
    const Cluster *cluster = trial->engine->cluster;
    CACHE_EACH (const Shape, shape, &cluster->shapes) {
        Candidates tallies = label_index_selecting(&cluster->selecting_tallies, shape->example->meta.labels, arena);
        if (tallies.n > 0 && shape->example->meta.serial % 16 == 0)
            check_selecting_tally(trial, tallies.items[shape->example->meta.serial / 16 % tallies.n]);
    }
}

/* One decision. */

static void check_ranking(const Trial *trial, Cycle *cycle, Bitset feasible)
{
    const Scorecard card = scorecard_of(cycle, feasible);
    int64_t top = 0;
    BITSET_EACH (slot, feasible)
        top = MAX(top, card.totals[slot]);
    Bitset best = bitset_clone(cycle->arena, feasible);
    ranking_keep_best(cycle, best);
    for (size_t slot = 0; slot < cycle->cluster->width; slot++)
        EXPECT(trial, bitset_has(best, slot) == (bitset_has(feasible, slot) && card.totals[slot] == top));

    /* A wrong score far down would seldom show in the best. */
    Scorers scorers;
    scorers_of_rules(cycle, feasible, &scorers);
    for (const Scorer *scorer = scorers.items; scorer < scorers.items + scorers.n; scorer++) {
        Ladder ladder = ladder_of(cycle, scorer, feasible);
        size_t count = 0;
        SPAN_EACH (rung, ladder) {
            count += bitset_count(rung->nodes);
            BITSET_EACH (slot, rung->nodes)
                EXPECT(trial, rung->score == (int64_t)scorer->weight * card.scores[scorer->id][slot]);
        }
        EXPECT(trial, count == bitset_count(feasible));
        int32_t *column = arena_new(cycle->arena, int32_t, cycle->cluster->width);
        if (!scorer->plugin->score_all(cycle, scorer->state, column, 1))
            continue;
        BITSET_EACH (slot, scorer->audience)
            EXPECT(trial, column[slot] == scorer->plugin->score(cycle, scorer->state, &cycle->cluster->hosts[slot]));
    }
}

static void check_census(const Trial *trial, Cycle *cycle)
{
    Census census = census_take(cycle);
    Histogram reasons = {0};
    PluginSet objectors = 0;
    BITSET_EACH (slot, cycle->cluster->present) {
        Verdict verdict = cycle_judge_host(cycle, &cycle->cluster->hosts[slot]);
        EXPECT(trial, bitset_has(census.blocked, slot) == (verdict == VERDICT_BLOCKED));
        histogram_add_findings(&reasons, cycle, 1);
        objectors |= plugin_bit(cycle->finder);
    }
    EXPECT(trial, objectors == cycle->objectors);
    EXPECT(trial, g_str_equal(histogram_format(&reasons, 0, cycle->arena),
                              histogram_format(&census.reasons, 0, cycle->arena)));
}

static void check_candidates(const Trial *trial, Cycle *cycle)
{
    const Cluster *cluster = cycle->cluster;
    g_auto(Arena) scratch = {0};
    Bitset expected = bitset_new(cycle->arena, cluster->width), best = candidates_best(cycle);
    Harm least = {{INT64_MAX}};
    BITSET_EACH (slot, cluster->present) {
        Harm harm = preempt_harm(cycle, &cluster->hosts[slot], &scratch);
        int order = harm.by[HARM_VICTIMS] ? harm_compare(&harm, &least) : 1;
        if (order < 0) {
            least = harm;
            bitset_clear(expected);
        }
        bitset_put(expected, slot, order <= 0);
    }
    EXPECT(trial, memcmp(best.words, expected.words, best.n_words * sizeof *best.words) == 0);
}

static void check_sets_against_rules(const Trial *trial, Cycle *cycle)
{
    const Cluster *cluster = cycle->cluster;
    Bitset feasible = search_feasible(cycle);
    for (size_t slot = 0; slot < cluster->width; slot++) {
        const Host *host = &cluster->hosts[slot];
        bool fits = host->node && !cycle->refusal.reason && cycle_judge_host(cycle, host) == VERDICT_FITS;
        EXPECT(trial, bitset_has(feasible, slot) == fits);
    }
    if (cycle->refusal.reason)
        return;
    if (bitset_is_empty(feasible))
        check_census(trial, cycle);
    else
        check_ranking(trial, cycle, feasible);
    check_candidates(trial, cycle); /* Even beside a feasible node, or large clusters would hardly get here. */
}

/* What is kept for frequent requests need not wait until it pays. */
static void keep_scores(Cycle *cycle)
{
    if (demand_of(cycle))
        cycle->demand->is_frequent = true;
}

/* All that the engine says about a pod, in a form that does not depend on slots. */
static const char *full_account(Trial *trial, Engine *engine, const Pod *pod, Arena *arena)
{
    Cycle cycle;
    DecisionKind kind;
    Bitset tied = {0};
    EXPECT(trial, engine_begin(engine, pod, &cycle, &kind, NULL));
    if (engine == trial->engine && trial->seed % 3 > 0)
        keep_scores(&cycle);
    dossiers_reused += cycle.dossier->has_scores;
    check_sets_against_rules(trial, &cycle);
    kind = engine_run(&cycle, &(Rng){0}, arena, &tied).kind;
    g_autoptr(GString) account = g_string_new(NULL);
    CATALOG_EACH (Node, node, catalog_all(trial->catalog, KIND_NODE)) {
        const Host *host = cluster_host(engine->cluster, node->meta.name);
        if (!tied.words || !bitset_has(tied, host->slot))
            continue;
        g_string_append_printf(account, "best %s\n", node->meta.name);
        Pods victims = kind == DECISION_PREEMPT ? preempt_victims(&cycle, host, arena) : (Pods){0};
        SPAN_EACH (victim, victims)
            g_string_append_printf(account, "victim %s\n", (*victim)->meta.name);
    }
    const char *message = engine_message(engine, pod, arena);
    Explanation explanation = engine_explain(engine, pod, &(Rng){0}, arena);
    EXPECT(trial, g_strcmp0(message, explanation.message) == 0);
    SPAN_EACH (report, explanation.nodes) {
        g_string_append_printf(account, "%s: score %" G_GINT64_FORMAT ", %zu objections\n", report->node->meta.name,
                               report->score, report->objections.n);
        EXPECT(trial, kind == DECISION_PLACE || report->objections.n > 0);
    }
    return arena_printf(arena, "%d %s\n%s", kind, message ? message : "", account->str);
}

static void carry_out(Trial *trial, const Pod *pod, Arena *arena)
{
    Decision decision = engine_decide(trial->engine, pod, &trial->dice.rng, arena);
    decisions_seen[decision.kind]++;
    if (!decision.node)
        return;
    AUTO_UNREF Pod *bound = pod_copy(pod);
    symbol_assign(&bound->node, decision.node->meta.name);
    SPAN_EACH (victim, decision.victims)
        take_out(trial, &(*victim)->meta);
    put(trial, &bound->meta);
}

/* Half are replicas, which find what the engine noted for an earlier pod, whatever has changed since. */
static const Pod *next_pod(Trial *trial, const char *nominated_node)
{
    Dice *dice = &trial->dice;
    const Pod *pod = (const Pod *)test_object("%s", some_pod(trial, "", nominated_node));
    const Pod **model = &trial->models[rng_below(&dice->rng, MODELS)];
    if (*model && dice_chance(dice, 50)) {
        Pod *replica = pod_copy(*model);
        symbol_assign(&replica->meta.name, pod->meta.name);
        symbol_assign(&replica->nominated_node, pod->nominated_node);
        pod_unref(pod);
        return replica;
    }
    pod_unref(*model);
    *model = pod_ref(pod);
    return pod;
}

/* As a far larger cluster would. The dossiers stay, and must not use what is gone. */
static void forget_idle(Cluster *cluster)
{
    Cache *caches[] = {&cluster->demands, &cluster->allowed_memos, &cluster->tallies,
                       &cluster->scopes,  &cluster->topologies,    &cluster->columns};
    for (size_t i = 0; i < G_N_ELEMENTS(caches); i++)
        cache_trim(caches[i], 0);
}

static void ask(Trial *trial)
{
    g_auto(Arena) arena = {0};
    const char *nominated_node = dice_chance(&trial->dice, 5) ? random_node_name(&trial->dice) : "";
    AUTO_UNREF const Pod *pod = next_pod(trial, nominated_node);
    take_out(trial, &pod->meta); /* Its name may be in use. */
    if (*nominated_node)
        put(trial, &pod->meta);
    g_autoptr(Engine) fresh = engine_new(trial->catalog, trial->config);
    fresh->cluster->kernels = &portable_kernels;
    const char *kept = full_account(trial, trial->engine, pod, &arena), *anew = full_account(trial, fresh, pod, &arena);
    if (!g_str_equal(kept, anew))
        fail_msg("seed %" G_GUINT64_FORMAT ": the running engine says\n%s\nand a new one\n%s", trial->seed, kept, anew);
    check_counts(trial, &arena);
    if (dice_chance(&trial->dice, 5))
        forget_idle(trial->engine->cluster);
    carry_out(trial, pod, &arena);
}

static void begin_trial(Trial *trial)
{
    Dice *dice = &trial->dice;
    g_auto(Faults) faults = {0};
    trial->catalog = catalog_new();
    trial->config = scheduler_config_new(test_value(dice->arena, "%s", random_scheduler_config(dice)), &faults);
    assert_non_null(trial->config);
    trial->engine = engine_new(trial->catalog, trial->config);
    for (size_t i = 0; i < SPECS; i++)
        trial->specs[i] = random_pod_spec(dice);

    for (size_t i = 0; i < dice->n_node_names; i++) {
        put_text(trial, random_node(dice, random_node_name(dice)));
        put_text(trial, some_pod(trial, random_node_name(dice), ""));
    }
    for (size_t i = 0; i < 30; i++)
        put_text(trial, random_other(dice));
}

static void end_trial(Trial *trial)
{
    for (size_t i = 0; i < MODELS; i++)
        pod_unref(trial->models[i]);
    engine_free(trial->engine);
    scheduler_config_free(trial->config);
    catalog_free(trial->catalog);
}

static void run_small_trial(uint64_t seed)
{
    static const size_t sizes[] = {3, 8, 30, 150};
    g_auto(Arena) arena = {0};
    Trial trial = {.seed = seed, .dice = {{seed}, &arena, sizes[seed % G_N_ELEMENTS(sizes)]}};
    begin_trial(&trial);
    for (size_t step = 0; step < STEPS; step++) {
        while (dice_chance(&trial.dice, 50))
            change_something(&trial);
        ask(&trial);
    }
    end_trial(&trial);
}

/* Enough nodes for a load tree of many leaves, and pods whose requests mostly differ, so that it is searched. */
static void run_large_trial(uint64_t seed)
{
    g_auto(Arena) arena = {0};
    Trial trial = {.seed = seed, .dice = {{seed}, &arena, 700}};
    Dice *dice = &trial.dice;
    begin_trial(&trial);
    if (seed % 2)
        trial.engine->cluster->kernels = &portable_kernels;
    for (size_t step = 0; step < LARGE_STEPS; step++) {
        while (dice_chance(dice, 60))
            change_something(&trial);
        const char *spec = dice_chance(dice, 50) ? random_pod_spec(dice) : trial.specs[step % SPECS];
        if (dice_chance(dice, 75))
            spec = arena_printf(&arena, "%s overhead: {cpu: %zum, memory: %zuMi}, ", spec, rng_below(&dice->rng, 900),
                                rng_below(&dice->rng, 3000));
        const char *name = arena_printf(&arena, "q%zu", step);
        bool is_frequent = step % 3 == 0;
        if (is_frequent)
            spec = trial.specs[step / 3 % 2 + step / 60];
        AUTO_UNREF const Pod *pod = (const Pod *)test_object("%s", random_pod(dice, name, spec, "", ""));
        Cycle cycle;
        DecisionKind kind;
        EXPECT(&trial, engine_begin(trial.engine, pod, &cycle, &kind, NULL));
        Cluster *cluster = cycle.cluster;
        cluster->load_tree_rest = 0;
        cluster->search_credit = step % 4 ? INT32_MAX : 0; /* The tree need not wait until it pays. */
        if (is_frequent)
            keep_scores(&cycle);
        check_sets_against_rules(&trial, &cycle);
        patches_by_kernel += cluster->recent.to == cluster->n_changes;
        tree_searches += cluster->load_tree && cluster->load_tree->changes_seen == cluster->n_changes;
        carry_out(&trial, pod, &arena);
    }
    end_trial(&trial);
}

/* Returns whether the seeds were the usual ones. */
static bool run_trials(void (*run)(uint64_t seed), uint64_t count)
{
    uint64_t first = 1;
    const char *seeds = g_getenv("BERTH_SEEDS");
    if (seeds) {
        char *comma;
        first = g_ascii_strtoull(seeds, &comma, 10);
        count = *comma ? g_ascii_strtoull(comma + 1, NULL, 10) : 1;
    }
    for (uint64_t seed = first; seed < first + count; seed++)
        run(seed);
    return !seeds;
}

TEST(tuned_path_equals_plain_rules)
{
    if (!run_trials(run_small_trial, 24))
        return;
    for (DecisionKind kind = DECISION_PLACE; kind <= DECISION_NO_FIT; kind++)
        assert_true(decisions_seen[kind] > 50);
    assert_true(dossiers_reused > 50);
}

TEST(so_it_does_where_nodes_are_skipped)
{
    if (!run_trials(run_large_trial, 6))
        return;
    assert_true(tree_searches > 100);
    assert_true(patches_by_kernel > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tuned_path_equals_plain_rules),
        cmocka_unit_test(so_it_does_where_nodes_are_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
