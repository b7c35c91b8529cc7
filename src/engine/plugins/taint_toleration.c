/* TaintToleration keeps a pod off nodes with a taint that it does not tolerate, and steers it away from those with
 * such a taint of the effect PreferNoSchedule. */
#include "engine/plugin.h"
#include "engine/selection.h"

/* A toleration of the same key that still does not match is the usual mistake. */
static const char *near_miss(Cycle *cycle, const Taint *taint)
{
    SPAN_EACH (toleration, cycle->spec->tolerations) {
        if (toleration->key != taint->key)
            continue;
        if (!toleration->any_value && toleration->value != taint->value)
            return arena_printf(cycle->arena, " (the pod tolerates only the value \"%s\")", toleration->value);
        return arena_printf(cycle->arena, " (the pod tolerates only %s)", effect_name(toleration->effect));
    }
    return "";
}

static void describe(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    objection->rule = arena_printf(cycle->arena, "taint %s is not tolerated%s",
                                   taint_format(cycle->arena, finding->culprit), near_miss(cycle, finding->culprit));
    const Taint *taint = finding->culprit;
    objection->culprit = (Culprit){CULPRIT_TAINT, taint->key, .taint = taint};
}

static const Reason untolerated = {.text = "node(s) had untolerated taint(s)", .describe = describe};

static const void *study_filter(Cycle *cycle)
{
    return cycle->cluster->taint_groups.n > 0 ? cycle->spec : NULL;
}

static void filter(Cycle *cycle, const void *state, const Site *site)
{
    SPAN_EACH (taint, site->host->node->taints) {
        if (taint_repels(taint) && !tolerations_match(cycle->spec->tolerations, taint))
            cycle_object(cycle, (Finding){.reason = &untolerated, .culprit = taint});
    }
}

static void narrow(Cycle *cycle, const void *state, Bitset nodes)
{
    keep_tolerated(cycle->cluster, nodes, cycle->spec->tolerations);
}

static bool is_disliked(const Cycle *cycle, const Taint *taint)
{
    return taint->effect == EFFECT_PREFER_NO_SCHEDULE && !tolerations_match(cycle->spec->tolerations, taint);
}

static int64_t score(Cycle *cycle, const void *state, const Host *host)
{
    int64_t disliked = 0;
    SPAN_EACH (taint, host->node->taints)
        disliked += is_disliked(cycle, taint);
    return disliked;
}

static bool is_uniform(Cycle *cycle)
{
    TABLE_EACH (const Group, group, &cycle->cluster->taint_groups) {
        Taint taint = taint_of_group(group);
        if (is_disliked(cycle, &taint))
            return false;
    }
    return true;
}

static bool score_all(Cycle *cycle, const void *state, int32_t *column, int32_t factor)
{
    TABLE_EACH (const Group, group, &cycle->cluster->taint_groups) {
        Taint taint = taint_of_group(group);
        if (is_disliked(cycle, &taint))
            group_raise(group, cycle->cluster->kernels, column, 1);
    }
    return true;
}

/* A cluster may have a thousand rare taints, so those are counted together. */
static void part_by_score(Cycle *cycle, const void *state, Partition *nodes)
{
    g_auto(Planes) rare = planes_new(cycle->cluster->width);
    TABLE_EACH (const Group, group, &cycle->cluster->taint_groups) {
        Taint taint = taint_of_group(group);
        if (!is_disliked(cycle, &taint))
            continue;
        if (group->bits.words) {
            partition_by_set(nodes, group->bits);
            continue;
        }
        SPAN_EACH (slot, group->slots)
            planes_set(&rare, *slot, planes_get(&rare, *slot) + 1);
    }
    partition_by_planes(nodes, &rare);
}

static int64_t normalize(int64_t disliked, int64_t least, int64_t most)
{
    return most ? 100 - 100 * disliked / most : 100;
}

const Plugin taint_toleration_plugin = {
    .basis = BASIS_NODE,
    .study_filter = study_filter,
    .filter = filter,
    .narrow = narrow,
    .has_one_reason = true,
    .score = score,
    .is_uniform = is_uniform,
    .score_all = score_all,
    .part_by_score = part_by_score,
    .normalize = normalize,
};
