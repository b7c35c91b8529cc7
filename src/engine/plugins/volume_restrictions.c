/* VolumeRestrictions keeps two pods from writing to one disk on a node, and from sharing a ReadWriteOncePod claim. */
#include "engine/plugins/claims.h"

typedef struct {
    Symbols exclusive; /* The pod's ReadWriteOncePod claims. */
    Symbols taken;     /* Those that a pod uses already. */
} State;

static bool share_a_monitor(const InlineDisk *a, const InlineDisk *b)
{
    SPAN_EACH (monitor, a->monitors) {
        if (symbols_contain(b->monitors, *monitor))
            return true;
    }
    return false;
}

static bool disks_clash(const InlineDisk *a, const InlineDisk *b)
{
    if (a->type != b->type || a->type == DISK_OTHER || a->id != b->id ||
        (a->type == DISK_RBD && !share_a_monitor(a, b)))
        return false;
    return a->type == DISK_AWS || !a->read_only || !b->read_only;
}

static const InlineDisk *clashing_disk(const PodSpec *spec, const PodSpec *other)
{
    SPAN_EACH (wanted, spec->disks) {
        SPAN_EACH (held, other->disks) {
            if (disks_clash(wanted, held))
                return wanted;
        }
    }
    return NULL;
}

static int64_t count_uses(const Pod *pod, Symbols claims)
{
    int64_t count = 0;
    SPAN_EACH (use, pod->spec->claims)
        count += !use->is_ephemeral && symbols_contain(claims, use->name);
    return count;
}

static void describe_disk(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    const Pod *holder = finding->culprit;
    objection->rule = arena_printf(cycle->arena, "disk %s cannot be mounted twice on one node",
                                   clashing_disk(cycle->spec, holder->spec)->id);
    objection->fact = arena_printf(cycle->arena, "held by %s", cycle_name_pod(cycle, holder));
    objection->culprit = (Culprit){CULPRIT_DISK, .pod = holder};
}

static const Pod *user_of(Cycle *cycle, Symbol claim)
{
    Bitset nodes = tally_occupied(tally_of_claim(cycle->cluster, cycle->pod->meta.namespace, claim));
    SPAN_EACH (resident, cycle->cluster->hosts[bitset_next(nodes, 0)].residents) {
        const Pod *pod = (*resident)->pod;
        if (pod->meta.namespace == cycle->pod->meta.namespace && count_uses(pod, (Symbols){&claim, 1}))
            return pod;
    }
    g_assert_not_reached();
}

static void describe_claim(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    const State *state = finding->culprit;
    Symbol claim = state->taken.n ? state->taken.items[0] : state->exclusive.items[0];
    const Pod *user = state->taken.n ? user_of(cycle, claim) : NULL;
    objection->culprit = (Culprit){CULPRIT_DISK, .pod = user};
    objection->rule = arena_printf(cycle->arena, "claim %s is ReadWriteOncePod, and %s uses it", claim,
                                   user ? user->meta.name : "another pod");
}

static const Reason disk_in_use = {
    .text = "node(s) had no available disk", .preemption_helps = true, .describe = describe_disk};
static const Reason claim_in_use = {
    .text = "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by "
            "another pod",
    .preemption_helps = true,
    .describe = describe_claim,
};

static const void *prepare(Cycle *cycle, const void *notes)
{
    State state = {0};
    SPAN_EACH (use, cycle->spec->claims) {
        if (use->is_ephemeral)
            continue;
        const Claim *claim = claim_of(cycle, cycle->pod, use);
        if (!claim)
            return refuse_missing_claim(cycle, PLUGIN_VOLUME_RESTRICTIONS, use);
        if (!(claim->terms.access_modes & ACCESS_READ_WRITE_ONCE_POD) || symbols_contain(state.exclusive, use->name))
            continue;
        span_append(cycle->arena, state.exclusive, use->name);
        const Tally *users = tally_of_claim(cycle->cluster, claim->meta.namespace, use->name);
        if (users && users->total > 0)
            span_append(cycle->arena, state.taken, use->name);
    }
    return cycle->spec->disks.n + state.taken.n > 0 ? arena_copy(cycle->arena, &state, sizeof state) : NULL;
}

static void filter(Cycle *cycle, const void *untyped, const Site *site)
{
    const State *state = untyped;
    for (size_t i = 0; cycle->spec->disks.n > 0 && i < site->residents.n; i++) {
        const Pod *pod = site->residents.items[i]->pod;
        if (clashing_disk(cycle->spec, pod->spec))
            cycle_object(cycle, (Finding){&disk_in_use, pod});
    }
    int64_t in_use = (int64_t)state->taken.n;
    SPAN_EACH (change, site->changes)
        in_use += change->sign * count_uses(change->resident->pod, state->exclusive);
    if (in_use > 0)
        cycle_object(cycle, (Finding){&claim_in_use, state});
}

const Plugin volume_restrictions_plugin = {
    .basis = BASIS_CLUSTER,
    .study_filter = study_volumes,
    .prepare_filter = prepare,
    .filter = filter,
};
