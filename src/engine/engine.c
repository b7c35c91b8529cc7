#include "base/prefetch.h"
#include "engine/candidates.h"
#include "engine/column.h"
#include "engine/internal.h"
#include "engine/plugins/node_affinity.h"
#include "engine/plugins/volume_binding.h"
#include "engine/preempt.h"
#include "engine/ranking.h"
#include "engine/search.h"

Engine *engine_new(const Catalog *catalog, const SchedulerConfig *config)
{
    Engine *engine = g_new0(Engine, 1);
    engine->config = config;
    engine->cluster = cluster_new(catalog, kernels_fastest());
    return engine;
}

void engine_free(Engine *engine)
{
    if (!engine)
        return;
    arena_clear(&engine->scratch);
    cluster_free(engine->cluster);
    g_free(engine);
}

void engine_observe(Engine *engine, const Object *before, const Object *after)
{
    if (!cluster_observe(engine->cluster, before, after)) {
        g_autoptr(Cluster) outgrown = engine->cluster;
        engine->cluster = cluster_new(outgrown->catalog, outgrown->kernels);
    }
    cluster_trim(engine->cluster);
}

int64_t engine_requested(const Engine *engine, const Node *node, Symbol resource)
{
    const Host *host = cluster_host(engine->cluster, node->meta.name);
    int64_t sum = 0;
    SPAN_EACH (resident, host->residents)
        sum += g_str_equal(resource, "pods") ? 1 : amounts_get((*resident)->pod->spec->requests, resource);
    return sum;
}

static bool needs_extender(const SchedulerConfig *config, const PodSpec *spec)
{
    SPAN_EACH (name, config->extended_resources) {
        if (amounts_get(spec->requests, *name) || amounts_get(spec->limits, *name))
            return true;
    }
    return config->extends_every_pod;
}

static const char *what_is_not_modelled(Engine *engine, const Profile *profile, const PodSpec *spec)
{
    if (!profile)
        return arena_printf(&engine->scratch,
                            "berth does not model the scheduler \"%s\", which this pod names; "
                            "if it is a profile of kube-scheduler, give its configuration with --config",
                            spec->scheduler_name);
    if (spec->has_resource_claims)
        return "berth does not model dynamic resource allocation, and this pod has resourceClaims";
    if (needs_extender(engine->config, spec))
        return "berth does not call scheduler extenders, and one of them has a say on this pod";
    return NULL;
}

bool engine_begin(Engine *engine, const Pod *pod, Cycle *cycle, DecisionKind *kind, const char **note)
{
    arena_reset(&engine->scratch);
    cluster_trim(engine->cluster);
    const Profile *profile = scheduler_config_profile(engine->config, pod->spec->scheduler_name);
    bool is_gated = pod->spec->gates.n > 0 && (!profile || profile->honors_gates);
    const char *obstacle = is_gated ? "Scheduling is blocked due to non-empty scheduling gates"
                                    : what_is_not_modelled(engine, profile, pod->spec);
    if (!obstacle) {
        cycle_begin(cycle, engine->cluster, profile, pod, &engine->scratch);
        return true;
    }
    *kind = is_gated ? DECISION_GATED : DECISION_NOT_MODELLED;
    if (note)
        *note = obstacle;
    return false;
}

bool cycle_speaks_for_shape(const Cycle *cycle)
{
    SPAN_EACH (claim, cycle->spec->claims) {
        if (claim->is_ephemeral) /* Its claim is named after the pod. */
            return false;
    }
    return !*cycle->pod->nominated_node;
}

static const Host *draw(const Cycle *cycle, Bitset nodes, Rng *rng)
{
    size_t count = bitset_count(nodes);
    return &cycle->cluster->hosts[bitset_select(nodes, count > 1 ? rng_below(rng, count) : 0)];
}

/* Binding reads all of this, and would wait for one part after the other. */
static void expect_binding(const Cluster *cluster, const Host *host)
{
    columns_expect_pod(cluster, (size_t)(host - cluster->hosts));
    catalog_expect_pod_on(cluster->catalog, host->name);
    prefetch(host->name);
    prefetch_all(host->node, sizeof(Node));
    prefetch(host->residents.items);
}

static Decision place_on(Cycle *cycle, const Host *host, Arena *arena)
{
    cycle->cluster->last_chosen = host;
    expect_binding(cycle->cluster, host);
    return (Decision){
        .kind = DECISION_PLACE,
        .node = host->node,
        .volumes = volume_binding_choices(cycle->states[PLUGIN_VOLUME_BINDING], host, arena),
    };
}

static Decision preempt_on(Cycle *cycle, const Host *host, Arena *arena)
{
    Decision decision = {.kind = DECISION_PREEMPT, .node = host->node, .victims = preempt_victims(cycle, host, arena)};
    SPAN_EACH (nominee, host->nominees) {
        if ((*nominee)->pod->spec->priority < cycle->spec->priority)
            span_append(arena, decision.displaced, (*nominee)->pod);
    }
    return decision;
}

Decision engine_run(Cycle *cycle, Rng *rng, Arena *arena, Bitset *tied)
{
    Symbol nominated_node = cycle->pod->nominated_node;
    const Host *nominated = *nominated_node ? cluster_host(cycle->cluster, nominated_node) : NULL;
    if (nominated && !cycle->refusal.reason && cycle_judge_host(cycle, nominated) == VERDICT_FITS)
        return place_on(cycle, nominated, arena);
    Bitset feasible = search_feasible(cycle);
    /* A single feasible node is taken without scoring. */
    if (cycle->spec->node_affinity.prefers_nonsense && cycle->profile->parses_preferences &&
        bitset_count(feasible) > 1) {
        node_affinity_fail_scoring(cycle);
        return (Decision){.kind = DECISION_NO_FIT};
    }
    if (!bitset_is_empty(feasible)) {
        ranking_keep_best(cycle, feasible);
        *tied = feasible;
        return place_on(cycle, draw(cycle, *tied, rng), arena);
    }

    Decision no_fit = {.kind = DECISION_NO_FIT};
    if (!cycle->profile->preempts || preempt_obstacle(cycle)) {
        no_fit.keeps_nomination = nominated != NULL;
        return no_fit;
    }
    bool is_shared = cycle_speaks_for_shape(cycle);
    if (is_shared && cycle->shape->no_fit_at == cycle->cluster->revision)
        return no_fit;
    *tied = candidates_best(cycle);
    if (!bitset_is_empty(*tied))
        return preempt_on(cycle, draw(cycle, *tied, rng), arena);
    if (is_shared)
        cycle->shape->no_fit_at = cycle->cluster->revision;
    return no_fit;
}

Decision engine_decide(Engine *engine, const Pod *pod, Rng *rng, Arena *arena)
{
    Cycle cycle;
    Bitset tied;
    Decision decision = {0};
    return engine_begin(engine, pod, &cycle, &decision.kind, NULL) ? engine_run(&cycle, rng, arena, &tied) : decision;
}
