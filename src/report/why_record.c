#include "report/why_record.h"

#include "report/advice.h"
#include "report/plan_record.h"

static const char *const decision_names[] = {
    [DECISION_PLACE] = "Fits",  [DECISION_PREEMPT] = "Preempts",         [DECISION_NO_FIT] = "Unschedulable",
    [DECISION_GATED] = "Gated", [DECISION_NOT_MODELLED] = "NotModelled",
};

static Value *pod_names(Arena *arena, Pods pods)
{
    Value *names = value_new(arena, VALUE_LIST);
    SPAN_EACH (pod, pods)
        value_append(names, value_new_text(arena, object_key(arena, &(*pod)->meta)));
    return names;
}

static Value *reason_entry(Arena *arena, const Objection *objection)
{
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "plugin", plugin_name(objection->plugin));
    record_add_text(arena, entry, "reason", objection->reason);
    record_add_text(arena, entry, "detail",
                    *objection->fact ? arena_printf(arena, "%s (%s)", objection->rule, objection->fact)
                                     : objection->rule);
    return entry;
}

static Value *node_entry(Arena *arena, const Explanation *explanation, const NodeReport *node)
{
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "name", node->node->meta.name);
    value_set_bool(arena, entry, "feasible", node->objections.n == 0);
    SPAN_EACH (objection, node->objections)
        value_append(value_ensure(arena, entry, "reasons", VALUE_LIST), reason_entry(arena, objection));
    if (node->objections.n > 0)
        return entry;
    record_add_int(arena, entry, "score", node->score);
    Value *scores = value_ensure(arena, entry, "scores", VALUE_MAP);
    for (PluginId plugin = 0; plugin < PLUGIN_COUNT; plugin++) {
        if (explanation->scored[plugin])
            record_add_int(arena, scores, plugin_name(plugin), node->scores[plugin]);
    }
    return entry;
}

static Value *preemption_entry(Arena *arena, const Decision *decision)
{
    if (decision->kind != DECISION_PREEMPT)
        return value_new(arena, VALUE_NULL);
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "node", decision->node->meta.name);
    value_add(entry, "victims", pod_names(arena, decision->victims));
    return entry;
}

/* With no pod, the same fields, each null or empty. */
static Value *answer_entry(Arena *arena, const Pod *pod, const Explanation *explanation, const Advice *advice)
{
    const Decision *decision = &explanation->decision;
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "pod", pod ? object_key(arena, &pod->meta) : NULL);
    record_add_text(arena, entry, "decision", pod ? decision_names[decision->kind] : NULL);
    record_add_text(arena, entry, "node", pod && decision->kind == DECISION_PLACE ? decision->node->meta.name : NULL);
    record_add_text(arena, entry, "currentNode", pod && *pod->node ? pod->node : NULL);
    record_add_int(arena, entry, "tied", (int64_t)explanation->tied);
    record_add_text(arena, entry, "message", explanation->message);
    Value *nodes = value_ensure(arena, entry, "nodes", VALUE_LIST);
    SPAN_EACH (node, explanation->nodes)
        value_append(nodes, node_entry(arena, explanation, node));
    value_add(entry, "preemption", preemption_entry(arena, decision));
    advice_record(arena, entry, advice);
    return entry;
}

static Value *workload_entry(Arena *arena, const WorkloadOutcome *workload)
{
    Value *entry = plan_record_workload(arena, workload);
    Value *pods = value_ensure(arena, entry, "pods", VALUE_LIST);
    SPAN_EACH (pod, workload->pods)
        value_append(pods, plan_record_placement(arena, *pod));
    return entry;
}

static void write_workloads(Record *record, const Question *question, const Advice *advice)
{
    record_begin_list(record, "workloads");
    for (size_t i = 0; i < question->workloads.n; i++) {
        g_auto(Arena) arena = {0};
        Value *entry = workload_entry(&arena, &question->workloads.items[i]);
        advice_record(&arena, entry, &advice[i]);
        record_item(record, entry);
    }
    record_end_list(record);
}

static void write_groups(Record *record, World *world, PendingGroups groups, const Advice *advice, uint64_t seed)
{
    record_begin_list(record, "pods");
    for (size_t i = 0; i < groups.n && !record->page->error; i++) {
        g_auto(Arena) arena = {0};
        Pods pods = groups.items[i].pods;
        Explanation explanation = question_explain(world, pods.items[0], seed, &arena);
        Value *entry = answer_entry(&arena, pods.items[0], &explanation, &advice[i]);
        value_add(entry, "replicas", pod_names(&arena, pods));
        record_item(record, entry);
    }
    record_end_list(record);
}

bool why_record_write(Record *record, World *world, const Question *question, Counsel counsel, uint64_t seed)
{
    g_auto(Arena) arena = {0};
    const Pod *first = question->groups.n ? question->groups.items[0].pods.items[0] : NULL;
    Explanation explanation = first ? question_explain(world, first, seed, &arena) : (Explanation){0};
    const Advice *advice = first ? counsel.groups : question->workloads.n ? counsel.workloads : &(Advice){0};
    VALUE_EACH (member, answer_entry(&arena, first, &explanation, advice))
        record_member(record, member->key, member);
    bool is_one_pod = question->kind == QUESTION_GIVEN_POD || question->kind == QUESTION_CREATED_POD;
    if (!is_one_pod) {
        write_groups(record, world, question->groups, counsel.groups, seed);
        write_workloads(record, question, counsel.workloads);
        RECORD_LIST(record, "notes", question->notes, plan_record_note);
    }
    record_end(record);
    return is_one_pod ? explanation.decision.kind == DECISION_PLACE : !first;
}
