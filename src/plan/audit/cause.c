#include "engine/explain.h"
#include "plan/audit/auditor.h"

enum {
    RULES_TOLD = 3,
    /* An explanation passes over every node. Past this many in all, kube-scheduler's own summary has to do. */
    MOST_NODES_EXPLAINED = 250000,
};

/* The nodes that refuse a pod for the same first reason. */
typedef struct {
    const NodeReport *first;
    size_t nodes;
} Refusal;

typedef SPAN(Refusal *) Refusals;

static int compare_refusals(const void *first, const void *second)
{
    const Refusal *a = *(Refusal *const *)first, *b = *(Refusal *const *)second;
    if (a->nodes != b->nodes)
        return a->nodes > b->nodes ? -1 : 1;
    return strcmp(a->first->node->meta.name, b->first->node->meta.name);
}

static Refusals group_refusals(Arena *arena, const Explanation *explanation, const Scenario *scenario)
{
    g_autoptr(GHashTable) by_rule = g_hash_table_new(g_str_hash, g_str_equal);
    Refusals refusals = {0};
    SPAN_EACH (report, explanation->nodes) {
        if (report->objections.n == 0 || (scenario && scenario_takes(scenario, report->node)))
            continue;
        Refusal *refusal = g_hash_table_lookup(by_rule, report->objections.items[0].rule);
        if (!refusal) {
            refusal = arena_copy(arena, &(Refusal){report}, sizeof *refusal);
            g_hash_table_insert(by_rule, (char *)report->objections.items[0].rule, refusal);
            span_append(arena, refusals, refusal);
        }
        refusal->nodes++;
    }
    if (refusals.n > 1)
        qsort(refusals.items, refusals.n, sizeof(void *), compare_refusals);
    return refusals;
}

static void append_refusal(GString *text, const Refusal *refusal)
{
    const Objection *objection = &refusal->first->objections.items[0];
    g_string_append_printf(text, "%son %s", text->len ? "; " : "", refusal->first->node->meta.name);
    if (refusal->nodes > 1)
        g_string_append_printf(text, " and %zu more", refusal->nodes - 1);
    g_string_append_printf(text, ", %s", objection->rule);
    if (refusal->nodes == 1 && *objection->fact)
        g_string_append_printf(text, " (%s)", objection->fact);
}

const char *cause_of_pending(Auditor *auditor, const Pod *pod, const Scenario *scenario)
{
    Engine *engine = world_engine(auditor->world);
    if (auditor->nodes_explained > MOST_NODES_EXPLAINED) {
        const char *message = engine_message(engine, pod, &auditor->scratch);
        return message ? message : "";
    }
    g_auto(Arena) arena = {0};
    Explanation explanation = engine_explain(engine, pod, &(Rng){0}, &arena);
    auditor->nodes_explained += explanation.nodes.n;
    if (explanation.nodes.n == 0)
        return arena_strdup(&auditor->scratch, explanation.message ? explanation.message : "");
    Refusals refusals = group_refusals(&arena, &explanation, scenario);
    g_autoptr(GString) text = g_string_new(refusals.n ? "" : "no other node is left");
    for (size_t i = 0; i < MIN(refusals.n, RULES_TOLD); i++)
        append_refusal(text, refusals.items[i]);
    if (refusals.n > RULES_TOLD)
        g_string_append(text, "; other rules on the rest");
    return arena_strdup(&auditor->scratch, text->str);
}

const char *cause_of_stranding(Auditor *auditor, const Pod *pod)
{
    if (pod->meta.deleted)
        return arena_printf(&auditor->scratch,
                            "its pod stays Terminating until the node returns or is deleted, and the %s waits for that",
                            pod->meta.owner.kind_name);
    const Node *node = catalog_get(world_catalog(auditor->world), KIND_NODE, SYMBOL_EMPTY, pod->node);
    SPAN_EACH (taint, node->taints) {
        if (taint->effect == EFFECT_NO_EXECUTE && g_str_equal(taint->key, TAINT_UNREACHABLE))
            return "its pod tolerates " TAINT_UNREACHABLE " with no limit, so it is never evicted";
    }
    return "so many nodes are lost that Kubernetes evicts no pod from them";
}
