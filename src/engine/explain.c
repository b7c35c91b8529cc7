#include "engine/internal.h"
#include "engine/scorer.h"

static bool has_objection(Objections objections, const Objection *objection)
{
    SPAN_EACH (other, objections) {
        if (other->plugin == objection->plugin && g_str_equal(other->rule, objection->rule))
            return true;
    }
    return false;
}

static void add_objections(Cycle *cycle, PluginId plugin, const Site *site, NodeReport *report)
{
    cycle_passes(cycle, plugin, site);
    SPAN_EACH (finding, cycle->findings) {
        Objection objection = {
            .plugin = plugin,
            .reason = finding_text(finding, cycle->arena),
            .fact = "",
            .preemption_helps = finding->reason->preemption_helps,
        };
        finding->reason->describe(cycle, site->host, finding, &objection);
        if (has_objection(report->objections, &objection))
            continue;
        if (site->changes.n > 0)
            objection.fact = arena_printf(
                cycle->arena, "%s%scounting %s%s, nominated to this node", objection.fact, *objection.fact ? ", " : "",
                cycle_name_pod(cycle, site->changes.items[0].resident->pod), site->changes.n > 1 ? " and others" : "");
        span_append(cycle->arena, report->objections, objection);
    }
}

static NodeReport report_on(Cycle *cycle, const Host *host)
{
    NodeReport report = {.node = host->node};
    if (cycle->refusal.reason)
        span_append(cycle->arena, report.objections, cycle->refusal);
    Site as_it_is = site_of(host), crowded = host->nominees.n ? site_open(cycle->arena, host, 0) : as_it_is;
    bool has_nominees = site_add_nominees(&crowded, cycle) > 0;
    for (size_t i = 0; i < cycle->n_filters; i++) {
        add_objections(cycle, cycle->filters[i], &as_it_is, &report);
        if (has_nominees)
            add_objections(cycle, cycle->filters[i], &crowded, &report);
    }
    /* A profile can turn NodeAffinity's filter off, and still have its prefilter name the nodes. */
    if (report.objections.n == 0 && cycle_judge_host(cycle, host) != VERDICT_FITS) {
        const char *reason = cycle->findings.items[0].reason->text;
        span_append(cycle->arena, report.objections,
                    (Objection){PLUGIN_NODE_AFFINITY, reason, "node affinity names other nodes", ""});
    }
    return report;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(((const NodeReport *)a)->node->meta.name, ((const NodeReport *)b)->node->meta.name);
}

static void report_on_nodes(Cycle *cycle, Explanation *explanation)
{
    const Cluster *cluster = cycle->cluster;
    Bitset feasible = bitset_new(cycle->arena, cluster->width);
    span_reserve(cycle->arena, explanation->nodes, cluster->n_nodes);
    BITSET_EACH (slot, cluster->present) {
        NodeReport report = report_on(cycle, &cluster->hosts[slot]);
        bitset_put(feasible, slot, report.objections.n == 0);
        *span_next(explanation->nodes) = report;
    }
    Scorecard card = bitset_is_empty(feasible) ? (Scorecard){0} : scorecard_of(cycle, feasible);
    for (PluginId id = 0; id < PLUGIN_COUNT; id++) {
        explanation->scored[id] = card.scores[id] != NULL;
        if (!card.scores[id])
            continue;
        NodeReport *report = explanation->nodes.items;
        BITSET_EACH (slot, cluster->present) {
            report->scores[id] = (int64_t)cycle->profile->weights[id] * card.scores[id][slot];
            report++->score = card.totals[slot];
        }
    }
    qsort(explanation->nodes.items, explanation->nodes.n, sizeof(NodeReport), compare_names);
}

static Explanation explain(Engine *engine, const Pod *pod, Rng *rng, bool is_discreet, Arena *arena)
{
    Explanation explanation = {0};
    Cycle cycle;
    const char *note;
    if (!engine_begin(engine, pod, &cycle, &explanation.decision.kind, &note)) {
        explanation.message = arena_strdup(arena, note);
        return explanation;
    }
    /* From here on the cycle allocates what the caller keeps. */
    cycle.arena = arena;
    cycle.is_discreet = is_discreet;
    if (cycle.refusal.reason) {
        cycle.refusal.reason = arena_strdup(arena, cycle.refusal.reason);
        cycle.refusal.rule = arena_strdup(arena, cycle.refusal.rule);
    }
    Bitset tied = {0};
    explanation.decision = engine_run(&cycle, rng, arena, &tied);
    DecisionKind kind = explanation.decision.kind;
    explanation.took_nomination = kind == DECISION_PLACE && !tied.words;
    explanation.tied = explanation.took_nomination ? 1 : bitset_count(tied);
    if (kind != DECISION_PLACE)
        explanation.message = message_of_failure(&cycle, kind == DECISION_PREEMPT);
    report_on_nodes(&cycle, &explanation);
    return explanation;
}

Explanation engine_explain(Engine *engine, const Pod *pod, Rng *rng, Arena *arena)
{
    return explain(engine, pod, rng, false, arena);
}

Explanation engine_explain_discreetly(Engine *engine, const Pod *pod, Arena *arena)
{
    return explain(engine, pod, &(Rng){0}, true, arena);
}
