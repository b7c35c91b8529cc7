#include "engine/wake.h"

#include "engine/cycle.h"

/* The node on which a pod takes room or is promised it, or NULL. */
static Symbol place_of(const Pod *pod)
{
    if (!pod || pod_is_finished(pod) || (!*pod->node && pod->meta.deleted))
        return NULL;
    Symbol node = *pod->node ? pod->node : pod->nominated_node;
    return *node ? node : NULL;
}

static Help offer_of_pod(const Pod *before, const Pod *after)
{
    if (!place_of(before))
        return place_of(after) ? HELP_NEIGHBOURS : 0;
    if (place_of(before) != place_of(after) || !pods_ask_the_same(before, after) || (*before->node && !*after->node))
        return HELP_ROOM;
    return before->node != after->node || before->meta.deleted != after->meta.deleted ? HELP_NEIGHBOURS : 0;
}

static bool have_same_room(const Node *a, const Node *b)
{
    SPAN_EACH (amount, a->allocatable) {
        if (amounts_get(b->allocatable, amount->name) != amount->value)
            return false;
    }
    return a->allocatable.n == b->allocatable.n;
}

static Help offer_of_node(const Node *before, const Node *after)
{
    if (!after)
        return HELP_ROOM; /* Its pods count no more, and nor may its domain. */
    bool is_the_same = before && before->meta.labels == after->meta.labels &&
                       before->unschedulable == after->unschedulable && taints_equal(before->taints, after->taints) &&
                       have_same_room(before, after);
    return is_the_same ? 0 : HELP_NODES;
}

Help wake_offer(const Object *before, const Object *after)
{
    switch ((after ? after : before)->kind) {
    case KIND_POD:
        return offer_of_pod((const Pod *)before, (const Pod *)after);
    case KIND_NODE:
        return offer_of_node((const Node *)before, (const Node *)after);
    case KIND_NAMESPACE: /* Its labels decide which terms its pods fall under, another pod's anti-affinity too. */
        return before && after && before->labels == after->labels ? 0 : HELP_ROOM;
    case KIND_SERVICE: /* Default spread constraints take their selector from it. */
        return HELP_NEIGHBOURS;
    case KIND_STORAGE_CLASS:
    case KIND_CSI_DRIVER:
    case KIND_CSI_NODE:
    case KIND_CSI_STORAGE_CAPACITY:
    case KIND_VOLUME_ATTACHMENT:
    case KIND_VOLUME:
    case KIND_CLAIM:
        return HELP_STORAGE;
    default:
        return 0;
    }
}

static bool has_hard_constraint(SpreadConstraints constraints)
{
    SPAN_EACH (constraint, constraints) {
        if (constraint->is_hard)
            return true;
    }
    return false;
}

Help wake_needs(const SchedulerConfig *config, const PodSpec *spec)
{
    const Profile *profile = scheduler_config_profile(config, spec->scheduler_name);
    bool has_hard_spread =
        has_hard_constraint(spec->spread) || (profile && has_hard_constraint(profile->default_spread));
    /* A pod that cannot be scored is placed once the others leave it one node. */
    bool minds_neighbours = has_hard_spread || spec->affinity.required.n > 0 || spec->node_affinity.prefers_nonsense;
    return HELP_NODES | HELP_ROOM | (minds_neighbours ? HELP_NEIGHBOURS : 0) |
           (spec->claims.n + spec->disks.n > 0 ? HELP_STORAGE : 0);
}

Help wake_needs_after(const SchedulerConfig *config, const PodSpec *spec, PluginSet objectors)
{
    for (PluginId id = 0; id < PLUGIN_COUNT; id++) {
        if (objectors & plugin_bit(id) && plugin_of(id)->basis != BASIS_NODE)
            return wake_needs(config, spec);
    }
    return HELP_NODES;
}
