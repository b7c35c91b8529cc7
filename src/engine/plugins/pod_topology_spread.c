/* PodTopologySpread keeps a pod out of domains that have too many of its peers beside the emptiest one, and favours
 * those that have few. */
#include <math.h>

#include "engine/plugins/spread_rules.h"

typedef struct {
    const SpreadRule *rule;
    int64_t self;            /* 1 when the pod is one of the peers. */
    int64_t least, next;     /* The two lowest counts among the domains in scope. */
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

static Limit limit_of(Cycle *cycle, const SpreadRule *rule)
{
    const Tally *tally = rule->tally;
    size_t domains = topology_count_domains(tally->topology, tally->scope->nodes, cycle->arena);
    Limit limit = {
        .rule = rule,
        .self = selector_matches(&rule->constraint.selector, cycle->pod->meta.labels),
        .least = INT32_MAX,
        .next = INT32_MAX,
        .lacks_domains = (int64_t)domains < rule->constraint.min_domains,
    };
    for (size_t empty = MIN(domains - tally->n_occupied, 2); empty > 0; empty--)
        note_count(&limit, 0);
    if (limit.next > 0) {
        TALLY_EACH (item, tally)
            note_count(&limit, item->count);
    }
    return limit;
}

static const void *prepare_filter(Cycle *cycle)
{
    SpreadRules rules = spread_rules(cycle, true);
    if (rules.n == 0)
        return NULL;
    Limits *limits = arena_new(cycle->arena, Limits, 1);
    SPAN_EACH (rule, rules)
        span_append(cycle->arena, *limits, limit_of(cycle, rule));
    return limits;
}

/* Upstream adjusts for any matching pod, even a terminating one that it never counted. */
static int64_t change_on(const Cycle *cycle, const Site *site, const SpreadRule *rule)
{
    int64_t sum = 0;
    SPAN_EACH (change, site->changes) {
        const Object *pod = &change->resident->pod->meta;
        if (pod->namespace == cycle->pod->meta.namespace && selector_matches(&rule->constraint.selector, pod->labels))
            sum += change->sign;
    }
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

static void narrow(Cycle *cycle, const void *state, Bitset nodes)
{
    SPAN_EACH (limit, *(const Limits *)state) {
        Tally *tally = limit->rule->tally;
        int32_t max_skew = limit->rule->constraint.max_skew;
        bitset_intersect(nodes, tally->topology->labelled);
        if (skew_of(limit, 0, 0) > max_skew) {
            bitset_clear(nodes);
        } else if (skew_of(limit, 1, 0) > max_skew) {
            bitset_subtract(nodes, tally_occupied(tally));
        } else {
            TALLY_EACH (item, tally) {
                if (skew_of(limit, item->count, 0) > max_skew)
                    group_remove_from(tally->topology->domains.items[item->domain], nodes);
            }
        }
    }
}

/* Scoring. */

typedef struct {
    Tally *tally;
    double per_peer; /* More with more domains, so that a few large ones do not drown out many small ones. */
    double offset;   /* A larger maxSkew waters the differences down. */
} Penalty;

typedef SPAN(Penalty) Penalties;

static const void *prepare_score(Cycle *cycle, Bitset audience)
{
    SpreadRules rules = spread_rules(cycle, false);
    if (rules.n == 0)
        return NULL;
    SPAN_EACH (rule, rules) {
        if (rules.needs_every_key)
            bitset_intersect(audience, rule->tally->topology->labelled);
    }
    Penalties *penalties = arena_new(cycle->arena, Penalties, 1);
    SPAN_EACH (rule, rules) {
        size_t domains = topology_count_domains(rule->tally->topology, audience, cycle->arena);
        span_append(cycle->arena, *penalties,
                    (Penalty){rule->tally, log((double)domains + 2), rule->constraint.max_skew - 1});
    }
    return penalties;
}

static int64_t score(Cycle *cycle, const void *state, const Host *host)
{
    double sum = 0;
    SPAN_EACH (penalty, *(const Penalties *)state) {
        if (labels_get(host->node->meta.labels, penalty->tally->topology->key))
            sum += tally_at(penalty->tally, host->slot) * penalty->per_peer + penalty->offset;
    }
    return llround(sum);
}

static double penalty_for(const Penalty *penalty, int32_t peers)
{
    return peers * penalty->per_peer + penalty->offset;
}

/* The default constraints, on a workload that is small beside the cluster. */
static bool is_by_few_hosts_and_zones(const Cluster *cluster, Penalties penalties)
{
    enum { SPARSE_SHARE = 8, MOST_ZONES = 8 };
    if (penalties.n != 2)
        return false;
    const Tally *hosts = penalties.items[0].tally, *zones = penalties.items[1].tally;
    return hosts->topology->division == DIVIDE_BY_NODE && hosts->n_occupied <= cluster->width / SPARSE_SHARE &&
           zones->topology->domains.n <= MOST_ZONES && bitset_count(hosts->topology->labelled) == cluster->n_nodes &&
           bitset_count(zones->topology->labelled) == cluster->n_nodes;
}

/* All the nodes of a zone score alike, but for the few that have a peer. */
static void score_zone_by_zone(const Cluster *cluster, const Penalty *host, const Penalty *zone, int32_t *column)
{
    const Topology *zones = zone->tally->topology;
    for (DomainId id = 0; id < zones->domains.n; id++) {
        double sum = penalty_for(host, 0) + penalty_for(zone, tally_in_domain(zone->tally, id));
        group_raise(zones->domains.items[id], cluster->kernels, column, (int32_t)lround(sum));
    }
    TALLY_EACH (item, host->tally) {
        uint32_t slot = host->tally->topology->only_slots.items[item->domain];
        column[slot] = (int32_t)lround(penalty_for(host, item->count) + penalty_for(zone, tally_at(zone->tally, slot)));
    }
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
    if (is_by_few_hosts_and_zones(cluster, *penalties)) {
        score_zone_by_zone(cluster, &penalties->items[0], &penalties->items[1], column);
        return true;
    }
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

static int64_t normalize(int64_t penalty, int64_t least, int64_t most)
{
    return most > 0 ? 100 * (most + least - penalty) / most : 100;
}

const Plugin pod_topology_spread_plugin = {
    .basis = BASIS_CLUSTER,
    .prepare_filter = prepare_filter,
    .filter = filter,
    .narrow = narrow,
    .prepare_score = prepare_score,
    .score = score,
    .score_all = score_all,
    .normalize = normalize,
};
