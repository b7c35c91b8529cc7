/* InterPodAffinity places a pod by the pods already in each domain: by its own terms, and by theirs that match it. */
#include "engine/plugin.h"

typedef struct {
    Tally *tally;
    const Resident **witnesses; /* By domain, the first pod counted there. Found anew for each explanation. */
} Rule;

typedef SPAN(Rule) Rules;

typedef struct {
    Rules attracting; /* The pod's required affinity. Each counts the pods that match all of its terms. */
    Rules repelling;  /* Its required anti-affinity. */
    Rules repelled;   /* Others' required anti-affinity that matches it. */
    bool attracts_itself;
} State;

/* Explaining. */

static const Resident *witness(Cycle *cycle, Rule *rule, const Host *host)
{
    const Topology *topology = rule->tally->topology;
    if (!rule->witnesses) {
        rule->witnesses = arena_new(cycle->arena, const Resident *, topology->domains.n);
        BITSET_EACH (slot, topology->labelled) {
            const Resident **first = &rule->witnesses[topology->domain_of[slot]];
            SPAN_EACH (resident, cycle->cluster->hosts[slot].residents) {
                bool is_earlier = !*first || (*resident)->pod->meta.serial < (*first)->pod->meta.serial;
                if (is_earlier && shape_counts_in((*resident)->shape, rule->tally))
                    *first = *resident;
            }
        }
    }
    return rule->witnesses[topology->domain_of[host->slot]];
}

static const char *name_witness(Cycle *cycle, const Finding *finding, const Host *host)
{
    Rule *rule = (Rule *)finding->culprit;
    const Resident *resident = witness(cycle, rule, host);
    if (!resident)
        return "";
    const char *name = cycle_name_pod(cycle, resident->pod);
    const char *more =
        finding->amount > 1 ? arena_printf(cycle->arena, " (and %d more)", (int)finding->amount - 1) : "";
    if (resident->slot == host->slot)
        return arena_printf(cycle->arena, "%s is on this node%s", name, more);
    Symbol key = rule->tally->topology->key;
    return arena_printf(cycle->arena, "%s is on %s, also in %s=%s%s", name, resident->pod->node, key,
                        labels_get(host->node->meta.labels, key), more);
}

static Culprit blame_witness(Cycle *cycle, CulpritKind kind, const Finding *finding, const Host *host)
{
    Rule *rule = (Rule *)finding->culprit;
    const Resident *resident = witness(cycle, rule, host);
    return (Culprit){kind, rule->tally->topology->key, finding->amount, resident ? resident->pod : NULL};
}

static const char *which_pods(Cycle *cycle, const Tally *tally)
{
    GString *text = g_string_new(NULL);
    SPAN_EACH (term, tally->terms) {
        g_string_append(text, text->len ? " and " : "");
        selector_format(text, &term->selector);
        bool is_own_namespace = term->namespace_selector.absent && term->namespaces.n == 1 &&
                                term->namespaces.items[0] == cycle->pod->meta.namespace;
        if (is_own_namespace)
            continue;
        g_string_append(text, " in namespaces");
        SPAN_EACH (namespace, term->namespaces)
            g_string_append_printf(text, " %s", *namespace);
        if (!term->namespace_selector.absent) {
            g_string_append(text, term->namespaces.n ? " or with " : " with ");
            selector_format(text, &term->namespace_selector);
        }
    }
    return cycle_keep_text(cycle, text);
}

static void describe_attracting(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    const Tally *tally = ((const Rule *)finding->culprit)->tally;
    Symbol key = tally->topology->key, value = labels_get(host->node->meta.labels, key);
    objection->rule = arena_printf(cycle->arena, "pod affinity needs a pod with %s in the same %s%s",
                                   which_pods(cycle, tally), key, tally->total ? "" : ", and there is none anywhere");
    objection->culprit = (Culprit){CULPRIT_POD_AFFINITY, key};
    if (!value)
        objection->fact = arena_printf(cycle->arena, "has no label %s", key);
    else if (tally->total && key != cycle->cluster->hostname_key)
        objection->fact = arena_printf(cycle->arena, "none is in %s", value);
}

static void describe_repelling(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    const Tally *tally = ((const Rule *)finding->culprit)->tally;
    objection->rule = arena_printf(cycle->arena, "pod anti-affinity forbids a pod with %s in the same %s",
                                   which_pods(cycle, tally), tally->topology->key);
    objection->fact = name_witness(cycle, finding, host);
    objection->culprit = blame_witness(cycle, CULPRIT_ANTI_AFFINITY, finding, host);
}

static void describe_repelled(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    const Tally *tally = ((const Rule *)finding->culprit)->tally;
    objection->culprit = blame_witness(cycle, CULPRIT_REPELLED, finding, host);
    const char *whom = cycle_may_tell_of(cycle, objection->culprit.pod)
                           ? arena_printf(cycle->arena, "pods with %s", which_pods(cycle, tally))
                           : "this pod";
    objection->rule =
        arena_printf(cycle->arena, "another pod's anti-affinity keeps %s out of its %s", whom, tally->topology->key);
    objection->fact = name_witness(cycle, finding, host);
}

static const Reason no_companion = {.text = "node(s) didn't match pod affinity rules", .describe = describe_attracting};
static const Reason repels = {
    .text = "node(s) didn't match pod anti-affinity rules",
    .preemption_helps = true,
    .describe = describe_repelling,
};
static const Reason is_repelled = {
    .text = "node(s) didn't satisfy existing pods anti-affinity rules",
    .preemption_helps = true,
    .describe = describe_repelled,
};

/* Filtering. */

static Tally *count_matching(Cycle *cycle, PodTerms resolved, Symbol topology_key)
{
    Topology *topology = topology_get(cycle->cluster, topology_key, DIVIDE_BY_VALUE);
    return tally_selecting(cycle->cluster, resolved, false, topology, NULL, cycle->arena);
}

static Tally *count_matching_one(Cycle *cycle, const PodTerm *term)
{
    PodTerm resolved = pod_term_resolve(term, cycle->pod);
    return count_matching(cycle, (PodTerms){&resolved, 1}, term->topology_key);
}

/* Tallies come in no order, and the first finding must not depend on that. */
static int compare_rules(const void *a, const void *b)
{
    uint64_t x = ((const Rule *)a)->tally->serial, y = ((const Rule *)b)->tally->serial;
    return (x > y) - (x < y);
}

static const void *study_filter(Cycle *cycle)
{
    Arena *arena = cycle->lasting;
    State state = {.attracts_itself = true};
    PodTerms together = {0};
    SPAN_EACH (term, cycle->spec->affinity.required)
        span_append(cycle->arena, together, pod_term_resolve(term, cycle->pod));
    SPAN_EACH (term, together) {
        span_append(arena, state.attracting, (Rule){count_matching(cycle, together, term->topology_key)});
        state.attracts_itself &= shape_matches_term(cycle->shape, term);
    }
    SPAN_EACH (term, cycle->spec->anti_affinity.required)
        span_append(arena, state.repelling, (Rule){count_matching_one(cycle, term)});
    Tallies aimed = tallies_aimed_at(cycle->shape, cycle->arena);
    SPAN_EACH (tally, aimed) {
        if ((*tally)->stance == STANCE_REPELS)
            span_append(arena, state.repelled, (Rule){*tally});
    }
    if (state.repelled.n > 1)
        qsort(state.repelled.items, state.repelled.n, sizeof(Rule), compare_rules);
    bool has_rules = state.attracting.n + state.repelling.n + state.repelled.n > 0;
    return has_rules ? arena_copy(arena, &state, sizeof state) : NULL;
}

static const void *prepare_filter(Cycle *cycle, const void *notes)
{
    const State *state = notes;
    SPAN_EACH (rule, state->repelling)
        rule->witnesses = NULL;
    /* With nothing against the pod now, upstream skips the plugin, and so never sees a nominee's anti-affinity. */
    bool has_rules = state->attracting.n + state->repelling.n > 0;
    SPAN_EACH (rule, state->repelled) {
        rule->witnesses = NULL;
        has_rules |= rule->tally->total > 0;
    }
    return has_rules ? state : NULL;
}

static int64_t change_on(const Site *site, const Tally *tally)
{
    int64_t sum = 0;
    SPAN_EACH (change, site->changes)
        sum += shape_counts_in(change->resident->shape, tally) ? change->sign : 0;
    return tally_covers(tally, site->host->slot) ? sum : 0;
}

/* Pods that need each other would all wait for ever, so the first of them may go anywhere. site may be NULL. */
static bool is_first_of_its_kind(const State *state, const Site *site)
{
    SPAN_EACH (rule, state->attracting) {
        if (rule->tally->total + (site ? change_on(site, rule->tally) : 0) != 0)
            return false;
    }
    return state->attracts_itself;
}

static void object_where_present(Cycle *cycle, Rules rules, const Site *site, const Reason *reason)
{
    SPAN_EACH (rule, rules) {
        int64_t count = tally_at(rule->tally, site->host->slot) + change_on(site, rule->tally);
        if (count > 0)
            cycle_object(cycle, (Finding){reason, rule, count});
    }
}

static void filter(Cycle *cycle, const void *untyped, const Site *site)
{
    const State *state = untyped;
    size_t slot = site->host->slot;
    SPAN_EACH (rule, state->attracting) {
        bool has_company = tally_at(rule->tally, slot) + change_on(site, rule->tally) > 0;
        if (!tally_covers(rule->tally, slot) || !(has_company || is_first_of_its_kind(state, site)))
            cycle_object(cycle, (Finding){&no_companion, rule});
    }
    object_where_present(cycle, state->repelling, site, &repels);
    object_where_present(cycle, state->repelled, site, &is_repelled);
}

static void narrow(Cycle *cycle, const void *untyped, Bitset nodes)
{
    const State *state = untyped;
    bool is_first = is_first_of_its_kind(state, NULL);
    SPAN_EACH (rule, state->attracting)
        bitset_intersect(nodes, is_first ? rule->tally->topology->labelled : tally_occupied(rule->tally));
    SPAN_EACH (rule, state->repelling)
        bitset_subtract(nodes, tally_occupied(rule->tally));
    SPAN_EACH (rule, state->repelled)
        bitset_subtract(nodes, tally_occupied(rule->tally));
}

/* Affinity is reported before the pod's own anti-affinity, and that before others'. */
static void part_by_reason(Cycle *cycle, const void *untyped, Partition *nodes)
{
    const State *state = untyped;
    SPAN_EACH (rule, state->attracting) {
        partition_by_set(nodes, rule->tally->topology->labelled);
        partition_by_set(nodes, tally_occupied(rule->tally));
    }
    SPAN_EACH (rule, state->repelling)
        partition_by_set(nodes, tally_occupied(rule->tally));
}

static void add_swayed(Cycle *cycle, const void *untyped, Bitset nodes)
{
    const State *state = untyped;
    const Rules all[] = {state->attracting, state->repelling, state->repelled};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        SPAN_EACH (rule, all[i]) {
            if (rule->tally->lowest_priority < cycle->spec->priority)
                bitset_unite(nodes, tally_occupied(rule->tally));
        }
    }
}

/* Scoring. */

typedef struct {
    Tally *tally;
    int32_t weight; /* For each pod in the node's domain. */
} Pull;

typedef SPAN(Pull) Pulls;

static void add_pull(Cycle *cycle, Pulls *pulls, Tally *tally, int32_t weight)
{
    if (weight != 0)
        span_append(cycle->lasting, *pulls, (Pull){tally, weight});
}

static const void *study_score(Cycle *cycle)
{
    const PodSpec *spec = cycle->spec;
    if (cycle->profile->ignores_existing_preferences &&
        spec->affinity.preferred.n + spec->anti_affinity.preferred.n == 0)
        return NULL;
    Pulls pulls = {0};
    SPAN_EACH (term, spec->affinity.preferred)
        add_pull(cycle, &pulls, count_matching_one(cycle, term), term->weight);
    SPAN_EACH (term, spec->anti_affinity.preferred)
        add_pull(cycle, &pulls, count_matching_one(cycle, term), -term->weight);
    Tallies aimed = tallies_aimed_at(cycle->shape, cycle->arena);
    SPAN_EACH (tally, aimed) {
        if ((*tally)->stance == STANCE_REQUIRES)
            add_pull(cycle, &pulls, *tally, cycle->profile->hard_affinity_weight);
        else if ((*tally)->stance == STANCE_PREFERS)
            add_pull(cycle, &pulls, *tally, (*tally)->terms.items[0].weight);
    }
    return pulls.n ? arena_copy(cycle->lasting, &pulls, sizeof pulls) : NULL;
}

static const void *prepare_score(Cycle *cycle, const void *notes, Bitset *audience)
{
    SPAN_EACH (pull, *(const Pulls *)notes) {
        if (pull->tally->total > 0)
            return notes;
    }
    return NULL;
}

static int64_t score(Cycle *cycle, const void *state, const Host *host)
{
    int64_t sum = 0;
    SPAN_EACH (pull, *(const Pulls *)state)
        sum += (int64_t)pull->weight * tally_at(pull->tally, host->slot);
    return sum;
}

static bool score_all(Cycle *cycle, const void *state, int32_t *column, int32_t factor)
{
    const Pulls *pulls = state;
    int64_t bound = 0;
    SPAN_EACH (pull, *pulls)
        bound += ABS((int64_t)pull->weight) * pull->tally->total;
    if (bound > INT32_MAX)
        return false;
    SPAN_EACH (pull, *pulls)
        tally_add_to_column(pull->tally, column, pull->weight);
    return true;
}

static void part_by_score(Cycle *cycle, const void *state, Partition *nodes)
{
    SPAN_EACH (pull, *(const Pulls *)state)
        partition_by_tally(nodes, pull->tally);
}

static int64_t normalize(int64_t sum, int64_t least, int64_t most)
{
    return most > least ? (int64_t)(100 * ((double)(sum - least) / (double)(most - least))) : 0;
}

const Plugin inter_pod_affinity_plugin = {
    .basis = BASIS_CLUSTER,
    .study_filter = study_filter,
    .prepare_filter = prepare_filter,
    .filter = filter,
    .narrow = narrow,
    .part_by_reason = part_by_reason,
    .add_swayed = add_swayed,
    .study_score = study_score,
    .prepare_score = prepare_score,
    .score = score,
    .score_all = score_all,
    .part_by_score = part_by_score,
    .normalize = normalize,
};
