#include "report/plan_record.h"

static Value *summary_entry(Arena *arena, const Outcome *outcome)
{
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_int(arena, entry, "nodes", (int64_t)outcome->nodes.n);
    record_add_int(arena, entry, "scheduled", (int64_t)outcome->scheduled);
    record_add_int(arena, entry, "pending", (int64_t)outcome->pending);
    return entry;
}

Value *plan_record_placement(Arena *arena, const Pod *pod)
{
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "pod", object_key(arena, &pod->meta));
    record_add_text(arena, entry, "node", *pod->node ? pod->node : NULL);
    return entry;
}

static Value *pod_entry(Arena *arena, const PodOutcome *pod)
{
    Value *entry = plan_record_placement(arena, pod->pod);
    if (!*pod->pod->node)
        record_add_text(arena, entry, "message", pod->message);
    return entry;
}

static Value *node_entry(Arena *arena, const NodeOutcome *node)
{
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "name", node->node->meta.name);
    record_add_int(arena, entry, "pods", (int64_t)node->pods);
    return entry;
}

Value *plan_record_workload(Arena *arena, const WorkloadOutcome *workload)
{
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "workload",
                    arena_printf(arena, "%s/%s/%s", workload->namespace, workload->kind, workload->name));
    record_add_int(arena, entry, "desired", workload->desired);
    record_add_int(arena, entry, "ready", workload->ready);
    record_add_int(arena, entry, "pending", workload->pending);
    record_add_text(arena, entry, "reason", workload->reason);
    return entry;
}

static Value *removal_entry(Arena *arena, const Removal *removal)
{
    Value *entry = plan_record_placement(arena, removal->pod);
    record_add_text(arena, entry, "cause", removal->cause);
    record_add_text(arena, entry, "detail", removal->detail);
    record_add_int(arena, entry, "afterSeconds", removal->after_seconds);
    value_set_bool(arena, entry, "replaced", removal->replaced);
    return entry;
}

static Value *blockage_entry(Arena *arena, const Blockage *blockage)
{
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "step", blockage->step);
    record_add_text(arena, entry, "pod", blockage->pod ? object_key(arena, &blockage->pod->meta) : NULL);
    record_add_text(arena, entry, "reason", blockage->reason);
    return entry;
}

Value *plan_record_note(Arena *arena, const Note *note)
{
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "subject", note->subject);
    record_add_text(arena, entry, "message", note->message);
    value_set_bool(arena, entry, "badNews", note->is_bad_news);
    return entry;
}

void plan_record_write(Record *record, const Outcome *outcome)
{
    g_auto(Arena) arena = {0};
    record_member(record, "summary", summary_entry(&arena, outcome));
    RECORD_LIST(record, "pods", outcome->pods, pod_entry);
    RECORD_LIST(record, "nodes", outcome->nodes, node_entry);
    RECORD_LIST(record, "workloads", outcome->workloads, plan_record_workload);
    RECORD_LIST(record, "removed", outcome->removed, removal_entry);
    RECORD_LIST(record, "blocked", outcome->blocked, blockage_entry);
    RECORD_LIST(record, "notes", outcome->notes, plan_record_note);
    record_end(record);
}
