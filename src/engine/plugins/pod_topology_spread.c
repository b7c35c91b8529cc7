/* PodTopologySpread keeps a pod out of domains that have too many of its peers beside the emptiest one, and favours
 * those that have few. */
#include <math.h>

#include "engine/plugins/spread_rules.h"

typedef struct {
    const SpreadRule *rule;
    int64_t self;            /* 1 when the pod is one of the peers. */
    size_t domains;          /* Those in scope. */
    int64_t least, next;     /* The two lowest counts among them. */
    bool lacks_domains;      /* There are fewer than minDomains, so skew is measured from 0. */
    const char *explanation; /* Worded once, since it lists the domains. */
} Limit;

typedef SPAN(Limit) Limits;

/* Explaining. */

typedef struct {
    Symbol value;
    int32_t count;
} Standing;

static int compare_standings(const void *a, const void *b)
{
    const Standing *x = a, *y = b;
    return x->count != y->count ? (x->count > y->count) - (x->count < y->count) : strverscmp(x->value, y->value);
}

static void append_standings(Cycle *cycle, GString *out, const Tally *tally)
{
    enum { MOST_LISTED = 6 };
    SPAN(Standing) standings = {0};
    SPAN_EACH (domain, tally->topology->domains) {
        if (group_meets(*domain, tally->scope->nodes))
            span_append(cycle->arena, standings,
                        (Standing){(*domain)->key.value, tally_in_domain(tally, (*domain)->datum)});
    }
    if (standings.n == 0)
        return;
    qsort(standings.items, standings.n, sizeof(Standing), compare_standings);
    for (size_t i = 0; i < MIN(standings.n, MOST_LISTED); i++)
        g_string_append_printf(out, "%s%s has %d", i ? ", " : "; ", standings.items[i].value, standings.items[i].count);
    if (standings.n > MOST_LISTED)
        g_string_append_printf(out, ", %zu others up to %d", standings.n - MOST_LISTED,
                               standings.items[standings.n - 1].count);
}

static void describe_skew(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    Limit *limit = (Limit *)finding->culprit;
    const SpreadConstraint *constraint = &limit->rule->constraint;
    if (!limit->explanation) {
        GString *text = g_string_new(limit->rule->is_default ? "the profile's default spread" : "spread");
        g_string_append_printf(text, " over %s allows a skew of %d among pods with ", constraint->topology_key,
                               constraint->max_skew);
        selector_format(text, &constraint->selector);
        append_standings(cycle, text, limit->rule->tally);
        if (limit->lacks_domains)
            g_string_append_printf(text, "; with fewer than minDomains (%d), the skew counts from 0",
                                   constraint->min_domains);
        limit->explanation = cycle_keep_text(cycle, text);
    }
    objection->culprit = (Culprit){CULPRIT_SKEW, constraint->topology_key, finding->amount};
    objection->rule = limit->explanation;
    objection->fact = arena_printf(cycle->arena, "the skew of %s would be %d",
                                   labels_get(host->node->meta.labels, constraint->topology_key), (int)finding->amount);
}

static void describe_missing(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    Symbol key = ((const Limit *)finding->culprit)->rule->constraint.topology_key;
    objection->rule = arena_printf(cycle->arena, "spread needs the label %s, which the node lacks", key);
    objection->culprit = (Culprit){CULPRIT_SPREAD_KEY, key};
}

static const Reason skewed = {
    .text = "node(s) didn't match pod topology spread constraints",
    .preemption_helps = true,
    .describe = describe_skew,
};
static const Reason unlabelled = {
    .text = "node(s) didn't match pod topology spread constraints (missing required label)",
    .describe = describe_missing,
};

/* Filtering. */

static void note_count(Limit *limit, int64_t count)
{
    limit->next = MIN(limit->next, MAX(limit->least, count));
    limit->least = MIN(limit->least, count);
}

static void note_lowest_of_many(Cycle *cycle, Limit *limit, Tally *tally)
{
    Bitset lowest = bitset_clone(cycle->arena, tally->scope->nodes), others = bitset_clone(cycle->arena, lowest);
    note_count(limit, planes_keep_lowest(tally_planes(tally), lowest));
    group_remove_from(tally->topology->domains.items[tally->topology->domain_of[bitset_next(lowest, 0)]], others);
    note_count(limit, planes_keep_lowest(tally_planes(tally), others));
}

static void find_lowest(Cycle *cycle, Limit *limit)
{
    Tally *tally = limit->rule->tally;
    size_t empty = limit->domains - tally->n_occupied;
    limit->least = limit->next = INT32_MAX;
    if (empty >= 2) {
        limit->least = limit->next = 0;
    } else if (tally_is_widespread(tally)) {
        note_lowest_of_many(cycle, limit, tally);
    } else {
        if (empty)
            note_count(limit, 0);
        TALLY_EACH (item, tally)
            note_count(limit, item->count);
    }
}

static const void *study_filter(Cycle *cycle)
{
    SpreadRules rules = spread_rules(cycle, true, cycle->lasting);
    if (rules.n == 0)
        return NULL;
    Limits *limits = arena_new(cycle->lasting, Limits, 1);
    span_reserve(cycle->lasting, *limits, rules.n);
    SPAN_EACH (rule, rules) {
        size_t domains = topology_count_domains(rule->tally->topology, rule->tally->scope->nodes, cycle->arena);
        *span_next(*limits) = (Limit){
            .rule = rule,
            .self = selector_matches(&rule->constraint.selector, cycle->pod->meta.labels),
            .domains = domains,
            .lacks_domains = (int64_t)domains < rule->constraint.min_domains,
        };
    }
    return limits;
}

static const void *prepare_filter(Cycle *cycle, const void *notes)
{
    SPAN_EACH (limit, *(const Limits *)notes) {
        limit->explanation = NULL;
        find_lowest(cycle, limit);
    }
    return notes;
}

/* Upstream adjusts for any matching pod, even a terminating one that it never counted. */
static bool is_adjusted_for(const Cycle *cycle, const SpreadRule *rule, const Object *pod)
{
    return pod->namespace == cycle->pod->meta.namespace && selector_matches(&rule->constraint.selector, pod->labels);
}

static int64_t change_on(const Cycle *cycle, const Site *site, const SpreadRule *rule)
{
    int64_t sum = 0;
    SPAN_EACH (change, site->changes)
        sum += is_adjusted_for(cycle, rule, &change->resident->pod->meta) ? change->sign : 0;
    return tally_covers(rule->tally, site->host->slot) ? sum : 0;
}

/* For a domain that has count peers, and would have change more. */
static int64_t skew_of(const Limit *limit, int64_t count, int64_t change)
{
    int64_t least = change ? MIN(count + change, count == limit->least ? limit->next : limit->least) : limit->least;
    return count + change + limit->self - (limit->lacks_domains ? 0 : least);
}

static void filter(Cycle *cycle, const void *state, const Site *site)
{
    SPAN_EACH (limit, *(const Limits *)state) {
        const SpreadRule *rule = limit->rule;
        int64_t skew = skew_of(limit, tally_at(rule->tally, site->host->slot), change_on(cycle, site, rule));
        if (!labels_get(site->host->node->meta.labels, rule->constraint.topology_key))
            cycle_object(cycle, (Finding){&unlabelled, limit});
        else if (skew > rule->constraint.max_skew)
            cycle_object(cycle, (Finding){&skewed, limit, skew});
    }
}

static void keep_within_skew(Cycle *cycle, const Limit *limit, Bitset nodes)
{
    Tally *tally = limit->rule->tally;
    int64_t most_peers = limit->rule->constraint.max_skew - skew_of(limit, 0, 0);
    if (most_peers < 0) {
        bitset_clear(nodes);
    } else if (most_peers == 0) {
        bitset_subtract(nodes, tally_occupied(tally));
    } else if (tally_is_widespread(tally)) {
        bitset_subtract(nodes,
                        planes_compare(tally_planes(tally), (int32_t)MIN(most_peers, INT32_MAX), cycle->arena).above);
    } else {
        TALLY_EACH (item, tally) {
            if (item->count > most_peers)
                group_remove_from(tally->topology->domains.items[item->domain], nodes);
        }
    }
}

static void narrow(Cycle *cycle, const void *state, Bitset nodes)
{
    SPAN_EACH (limit, *(const Limits *)state) {
        if (!topology_labels_all(limit->rule->tally->topology, cycle->cluster))
            bitset_intersect(nodes, limit->rule->tally->topology->labelled);
        keep_within_skew(cycle, limit, nodes);
    }
}

static void part_by_reason(Cycle *cycle, const void *state, Partition *nodes)
{
    SPAN_EACH (limit, *(const Limits *)state) {
        Bitset passing = bitset_clone(cycle->arena, limit->rule->tally->topology->labelled);
        partition_by_set(nodes, passing);
        keep_within_skew(cycle, limit, passing);
        partition_by_set(nodes, passing);
    }
}

static void add_swayed(Cycle *cycle, const void *state, Bitset nodes)
{
    SPAN_EACH (limit, *(const Limits *)state) {
        const Selector *selector = &limit->rule->constraint.selector;
        Candidates shapes = shapes_selected_by(cycle->cluster, selector, cycle->arena);
        SPAN_EACH (candidate, shapes) {
            const Shape *shape = *candidate;
            const Pod *pod = shape->example;
            if (pod->spec->priority >= cycle->spec->priority || !is_adjusted_for(cycle, limit->rule, &pod->meta))
                continue;
            SHAPE_EACH_RESIDENT (resident, shape)
                bitset_put(nodes, resident->slot, true);
        }
    }
}

/* Scoring. */

typedef struct {
    Tally *tally;
    size_t domains;  /* Among the audience. */
    double per_peer; /* More with more domains, so that a few large ones do not drown out many small ones. */
    double offset;   /* A larger maxSkew waters the differences down. */
} Penalty;

typedef struct {
    Penalty *items;
    size_t n;
    bool needs_every_key;
} Penalties;

static const void *study_score(Cycle *cycle)
{
    SpreadRules rules = spread_rules(cycle, false, cycle->arena);
    if (rules.n == 0)
        return NULL;
    Penalties *penalties = arena_new(cycle->lasting, Penalties, 1);
    penalties->needs_every_key = rules.needs_every_key;
    span_reserve(cycle->lasting, *penalties, rules.n);
    SPAN_EACH (rule, rules)
        *span_next(*penalties) = (Penalty){rule->tally, .domains = SIZE_MAX, .offset = rule->constraint.max_skew - 1};
    return penalties;
}

static const void *prepare_score(Cycle *cycle, const void *notes, Bitset *audience)
{
    const Penalties *penalties = notes;
    SPAN_EACH (penalty, *penalties) {
        if (penalties->needs_every_key && !topology_labels_all(penalty->tally->topology, cycle->cluster))
            *audience = bitset_common(cycle->arena, *audience, penalty->tally->topology->labelled);
    }
    SPAN_EACH (penalty, *penalties) {
        size_t domains = topology_count_domains(penalty->tally->topology, *audience, cycle->arena);
        if (domains != penalty->domains)
            penalty->per_peer = log((double)domains + 2);
        penalty->domains = domains;
    }
    return penalties;
}

static int64_t score(Cycle *cycle, const void *state, const Host *host)
{
    double sum = 0;
    SPAN_EACH (penalty, *(const Penalties *)state) {
        if (bitset_has(penalty->tally->topology->labelled, host->slot))
            sum += tally_at(penalty->tally, host->slot) * penalty->per_peer + penalty->offset;
    }
    return llround(sum);
}

static bool score_all(Cycle *cycle, const void *state, int32_t *column, int32_t factor)
{
    const Penalties *penalties = state;
    const Cluster *cluster = cycle->cluster;
    double bound = 0;
    SPAN_EACH (penalty, *penalties)
        bound += penalty->offset < 0 ? INFINITY : (double)penalty->tally->total * penalty->per_peer + penalty->offset;
    if (bound >= INT32_MAX)
        return false;
    double *sums = arena_new(cycle->arena, double, cluster->width);
    SPAN_EACH (penalty, *penalties) {
        if (penalty != penalties->items)
            memset(column, 0, cluster->width * sizeof *column);
        tally_add_to_column(penalty->tally, column, 1);
        cluster->kernels->accumulate(sums, penalty->tally->topology->labelled, column, penalty->per_peer,
                                     penalty->offset);
    }
    cluster->kernels->round(column, cluster->width, sums);
    return true;
}

static void part_by_score(Cycle *cycle, const void *state, Partition *nodes)
{
    SPAN_EACH (penalty, *(const Penalties *)state) {
        if (!topology_labels_all(penalty->tally->topology, cycle->cluster))
            partition_by_set(nodes, penalty->tally->topology->labelled);
    }
    SPAN_EACH (penalty, *(const Penalties *)state)
        partition_by_tally(nodes, penalty->tally);
}

static int64_t normalize(int64_t penalty, int64_t least, int64_t most)
{
    return most > 0 ? 100 * (most + least - penalty) / most : 100;
}

const Plugin pod_topology_spread_plugin = {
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
