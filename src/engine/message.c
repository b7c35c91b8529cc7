/* The message that kube-scheduler writes on a pod that it cannot place. */
#include "engine/census.h"
#include "engine/internal.h"
#include "engine/preempt.h"

static bool allocates_devices(const Profile *profile)
{
    SPAN_EACH (id, profile->prefilters) {
        if (*id == PLUGIN_DYNAMIC_RESOURCES)
            return true;
    }
    return false;
}

static const char *why_not_preempt(Cycle *cycle, Bitset blocked)
{
    const char *obstacle = preempt_obstacle(cycle);
    if (obstacle)
        return obstacle;
    Histogram reasons = preempt_reasons(cycle, blocked);
    return histogram_format(&reasons, cycle->cluster->n_nodes, cycle->arena);
}

static const char *message_of_refusal(Cycle *cycle)
{
    const Profile *profile = cycle->profile;
    size_t n_nodes = cycle->cluster->n_nodes;
    const char *start = arena_printf(cycle->arena, "0/%zu nodes are available: %s.", n_nodes, cycle->refusal.reason);
    /* DynamicResources comes first after a failure, misses the state that it had no turn to write, and says so. */
    if (allocates_devices(profile))
        return arena_printf(cycle->arena, "%s not found", start);
    if (!profile->preempts)
        return start;
    Bitset none = bitset_new(cycle->arena, cycle->cluster->width);
    return arena_printf(cycle->arena, "%s preemption: %s", start, why_not_preempt(cycle, none));
}

const char *message_of_failure(Cycle *cycle, bool preemption_helps)
{
    const Cluster *cluster = cycle->cluster;
    if (cluster->n_nodes == 0)
        return "no nodes available to schedule pods";
    if (cycle->refusal.reason)
        return cycle->has_failed ? cycle->refusal.reason : message_of_refusal(cycle);

    bool preempts = cycle->profile->preempts;
    Census census = census_take(cycle);
    const char *start = histogram_format(&census.reasons, cluster->n_nodes, cycle->arena);
    if (preemption_helps)
        return start;
    GString *message = g_string_new(start);
    if (allocates_devices(cycle->profile))
        g_string_append_printf(message, " no new claims to deallocate%s", preempts ? "," : "");
    if (preempts)
        g_string_append_printf(message, " preemption: %s", why_not_preempt(cycle, census.blocked));
    return cycle_keep_text(cycle, message);
}

static Rejection rejection_of(Cycle *cycle)
{
    Rng any = {0};
    Bitset tied;
    DecisionKind kind = engine_run(cycle, &any, cycle->arena, &tied).kind;
    if (kind == DECISION_PLACE)
        return (Rejection){0};
    const char *message = message_of_failure(cycle, kind == DECISION_PREEMPT);
    return (Rejection){message, cycle->refusal.reason ? plugin_bit(cycle->refusal.plugin) : cycle->objectors,
                       cycle->has_failed};
}

static Rejection shared_rejection(Cycle *cycle)
{
    Shape *shape = cycle->shape;
    if (shape->rejected_at != cycle->cluster->revision) {
        g_free((char *)shape->rejection.message);
        shape->rejection = rejection_of(cycle);
        shape->rejection.message = g_strdup(shape->rejection.message);
        shape->rejected_at = cycle->cluster->revision;
    }
    return shape->rejection;
}

Rejection engine_rejection(Engine *engine, const Pod *pod, Arena *arena)
{
    Cycle cycle;
    DecisionKind kind;
    Rejection rejection = {0};
    if (engine_begin(engine, pod, &cycle, &kind, &rejection.message))
        rejection = cycle_speaks_for_shape(&cycle) ? shared_rejection(&cycle) : rejection_of(&cycle);
    rejection.message = rejection.message ? arena_strdup(arena, rejection.message) : NULL;
    return rejection;
}
