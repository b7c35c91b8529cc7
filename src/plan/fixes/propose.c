#include "plan/fixes/remedy.h"
#include "plan/step.h"

enum { NEAREST_CROWDS = 8, MOST_OBJECTIONS = 5, BEAM = 8, MOST_REMEDIES = 5 };

static Remedy *const remedies[CULPRIT_KINDS][MOST_REMEDIES] = {
    [CULPRIT_CORDON] = {remedy_uncordon},
    [CULPRIT_TAINT] = {remedy_tolerate, remedy_tolerate_in_place, remedy_untaint, remedy_heal, remedy_uncordon},
    [CULPRIT_NODE_SELECTOR] = {remedy_label_for_selector, remedy_drop_selector},
    [CULPRIT_NODE_AFFINITY] = {remedy_label_for_affinity, remedy_prefer_nodes},
    [CULPRIT_HOST_PORT] = {remedy_drop_host_port, remedy_remove_holder},
    [CULPRIT_RESOURCE] = {remedy_lower_to_room, remedy_lower_for_all, remedy_make_room, remedy_grow_node,
                          remedy_drop_request},
    [CULPRIT_DISK] = {remedy_remove_holder},
    [CULPRIT_CLAIM] = {remedy_create_volumes},
    [CULPRIT_SKEW] = {remedy_honor_taints, remedy_raise_skew, remedy_schedule_anyway},
    [CULPRIT_SPREAD_KEY] = {remedy_label_for_topology, remedy_schedule_anyway},
    [CULPRIT_POD_AFFINITY] = {remedy_prefer_company},
    [CULPRIT_ANTI_AFFINITY] = {remedy_prefer_distance, remedy_remove_holder},
    [CULPRIT_REPELLED] = {remedy_relax_other, remedy_remove_holder},
};

/* These answer all that other pods on a node can cause, at once. */
static Remedy *const remedies_for_crowding[] = {remedy_add_nodes, remedy_raise_priority};

/* These need no node. */
static Remedy *const general_remedies[] = {remedy_allow_unavailable, remedy_raise_quota, remedy_ungate,
                                           remedy_create_claims, remedy_provide_class};

Value *scene_spec(const Scene *scene, Proposal *proposal)
{
    const Subject *subject = scene->subject;
    return amendment_pod_spec(
        proposal_amendment(scene->arena, proposal, subject->workload ? &subject->workload->meta : &subject->pod->meta));
}

bool scene_nudge(const Scene *scene, Proposal *proposal)
{
    const Workload *workload = scene->subject->workload;
    if (!workload || workload->meta.kind == KIND_JOB || workload->selector.n == 0)
        return false;
    g_autoptr(GString) selector = g_string_new(NULL);
    selector_format(selector, &workload->selector);
    Arena *arena = scene->arena;
    proposal->nudge = arena_printf(arena, "kubectl delete pods -n %s -l %s --field-selector spec.nodeName=",
                                   step_quote(arena, workload->meta.namespace), step_quote(arena, selector->str));
    return true;
}

const char *scene_name(const Scene *scene)
{
    const Workload *workload = scene->subject->workload;
    return workload ? arena_printf(scene->arena, "%s %s", kind_name(workload->meta.kind), workload->meta.name)
                    : arena_printf(scene->arena, "pod %s", scene->subject->pod->meta.name);
}

/* Nodes with the same objections. One is tried for all. */
typedef struct {
    const NodeReport *nearest;
    double gap;
    NodeList nodes;
} Crowd;

typedef SPAN(Crowd) Crowds;

/* 1 for each objection, and up to 1 more for how far it is from being met. Infinite where one has no remedy. */
static double gap_of(const Pod *pod, const NodeReport *report)
{
    double gap = 0;
    SPAN_EACH (objection, report->objections) {
        const Culprit *culprit = &objection->culprit;
        bool pins_daemon = culprit->kind == CULPRIT_NODE_AFFINITY && pod->meta.owner.kind == KIND_DAEMON_SET;
        if (culprit->kind == CULPRIT_OTHER || pins_daemon)
            return G_MAXDOUBLE;
        double amount = (double)MAX(culprit->amount, 0);
        gap += 1;
        if (culprit->kind == CULPRIT_RESOURCE)
            gap += 1 - amount / (double)MAX(amounts_get(pod->spec->requests, culprit->key), 1);
        else if (culprit->kind != CULPRIT_HOST_PORT)
            gap += amount / (amount + 1);
    }
    return gap;
}

static void describe_objections(GString *out, const NodeReport *report)
{
    g_string_truncate(out, 0);
    SPAN_EACH (objection, report->objections)
        g_string_append_c(g_string_append(out, objection->rule), '\n');
}

static int compare_crowds(const void *a, const void *b)
{
    const Crowd *x = a, *y = b;
    return x->gap != y->gap ? (x->gap > y->gap) - (x->gap < y->gap)
                            : strverscmp(x->nearest->node->meta.name, y->nearest->node->meta.name);
}

static Crowds nearest_crowds(const Pod *pod, const Explanation *explanation, Arena *arena)
{
    Crowds crowds = {0};
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal); /* From 1. */
    g_autoptr(GString) key = g_string_new(NULL);
    SPAN_EACH (report, explanation->nodes) {
        double gap = gap_of(pod, report);
        if (gap == G_MAXDOUBLE || report->objections.n == 0 || report->objections.n > MOST_OBJECTIONS)
            continue;
        describe_objections(key, report);
        size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, key->str));
        if (number == 0) {
            span_append(arena, crowds, (Crowd){report, gap});
            number = crowds.n;
            g_hash_table_insert(numbers, arena_strdup(arena, key->str), GSIZE_TO_POINTER(number));
        }
        Crowd *crowd = &crowds.items[number - 1];
        span_append(arena, crowd->nodes, report->node);
        if (gap < crowd->gap)
            *crowd = (Crowd){report, gap, crowd->nodes};
    }
    if (crowds.n > 1)
        qsort(crowds.items, crowds.n, sizeof(Crowd), compare_crowds);
    crowds.n = MIN(crowds.n, NEAREST_CROWDS);
    return crowds;
}

static void extend(Proposals *out, const Scene *scene, const Proposal *base, Remedy *remedy, const Culprit *culprit)
{
    Proposal *proposal = proposal_copy(scene->arena, base);
    /* What the remedy wrote may borrow from objects that an undo frees, so it is copied once more. */
    if (remedy(proposal, scene, culprit))
        span_append(scene->arena, *out, proposal_copy(scene->arena, proposal));
}

/* Mixing many kinds of change for one node is rarely the simplest way, and there are very many such mixes. */
static void keep_cheapest(Proposals *proposals)
{
    while (proposals->n > BEAM) {
        Proposal **dearest = proposals->items;
        SPAN_EACH (proposal, *proposals)
            dearest = proposal_cost(*proposal) >= proposal_cost(*dearest) ? proposal : dearest;
        span_drop(*proposals, dearest);
    }
}

/* Each way to add one remedy for each of the objections. */
static Proposals answer(const Scene *scene, const Proposal *base, Objections objections)
{
    Proposals partial = {0};
    span_append(scene->arena, partial, proposal_copy(scene->arena, base));
    SPAN_EACH (objection, objections) {
        Proposals longer = {0};
        Remedy *const *choices = remedies[objection->culprit.kind];
        SPAN_EACH (proposal, partial) {
            for (size_t i = 0; i < MOST_REMEDIES && choices[i]; i++)
                extend(&longer, scene, *proposal, choices[i], &objection->culprit);
        }
        keep_cheapest(&longer);
        partial = longer;
    }
    return partial;
}

static void propose_for_crowd(Proposals *out, Scene scene, const Proposal *base, const Crowd *crowd)
{
    scene.node = crowd->nearest->node;
    scene.alike = crowd->nodes;
    Objections all = crowd->nearest->objections, lasting = {0};
    Proposals direct = answer(&scene, base, all);
    SPAN_EACH (proposal, direct)
        span_append(scene.arena, *out, *proposal);

    SPAN_EACH (objection, all) {
        if (objection->preemption_helps)
            continue;
        if (objection->culprit.kind == CULPRIT_RESOURCE)
            return; /* Even an empty node of this size is too small. */
        span_append(scene.arena, lasting, *objection);
    }
    if (lasting.n == all.n)
        return;
    Proposals groundwork = answer(&scene, base, lasting);
    SPAN_EACH (proposal, groundwork) {
        for (size_t i = 0; i < G_N_ELEMENTS(remedies_for_crowding); i++)
            extend(out, &scene, *proposal, remedies_for_crowding[i], NULL);
    }
}

Proposals propose(const Scene *scene, const Proposal *base)
{
    Proposals proposals = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(general_remedies); i++)
        extend(&proposals, scene, base, general_remedies[i], NULL);
    if (!scene->pod || !scene->subject->pod || base->new_nodes > 0)
        return proposals;
    if (proposals.n == 0)
        extend(&proposals, scene, base, remedy_create_volumes, NULL);
    g_auto(Arena) scratch = {0};
    Explanation explanation = engine_explain(world_engine(scene->world), scene->pod, &(Rng){0}, &scratch);
    Crowds crowds = nearest_crowds(scene->pod, &explanation, &scratch);
    SPAN_EACH (crowd, crowds)
        propose_for_crowd(&proposals, *scene, base, crowd);
    return proposals;
}
