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
    if (removal->replacement)
        value_add(entry, "replacement", plan_record_placement(arena, removal->replacement));
    if (removal->step)
        record_add_text(arena, entry, "step", removal->step);
    return entry;
}

static Value *blockage_entry(Arena *arena, const Blockage *blockage)
{
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "step", blockage->step);
    record_add_text(arena, entry, "pod", blockage->pod ? object_key(arena, &blockage->pod->meta) : NULL);
    record_add_text(arena, entry, "reason", blockage->reason);
    if (blockage->pod && *blockage->budget)
        record_add_text(arena, entry, "budget",
                        arena_printf(arena, "%s/%s", blockage->pod->meta.namespace, blockage->budget));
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

static Value *with_course(Arena *arena, Value *entry, int64_t ready_before, int64_t lowest_ready)
{
    record_add_int(arena, entry, "readyBefore", ready_before);
    record_add_int(arena, entry, "lowestReady", lowest_ready);
    return entry;
}

static Value *change_entry(Arena *arena, const WorkloadChange *change)
{
    WorkloadOutcome end = {change->namespace,       change->kind,  change->name,
                           change->desired,         change->ready, change->pending,
                           .reason = change->reason};
    return with_course(arena, plan_record_workload(arena, &end), change->ready_before, change->lowest_ready);
}

static Value *step_entry(Arena *arena, const StepOutcome *step)
{
    const Difference *difference = step->difference;
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "step", step->step);
    Value *pods = value_ensure(arena, entry, "pods", VALUE_LIST),
          *workloads = value_ensure(arena, entry, "workloads", VALUE_LIST);
    Value *removed = value_ensure(arena, entry, "removed", VALUE_LIST),
          *blocked = value_ensure(arena, entry, "blocked", VALUE_LIST);
    SPAN_EACH (pod, difference->placed)
        value_append(pods, plan_record_placement(arena, *pod));
    for (size_t i = 0; i < difference->pending.n; i++)
        value_append(pods, pod_entry(arena, &(PodOutcome){difference->pending.items[i], step->messages[i]}));
    SPAN_EACH (change, difference->workloads)
        value_append(workloads, change_entry(arena, change));
    SPAN_EACH (removal, difference->removed)
        value_append(removed, removal_entry(arena, removal));
    SPAN_EACH (blockage, difference->blocked)
        value_append(blocked, blockage_entry(arena, blockage));
    return entry;
}

static void write_workloads(Record *record, const Outcome *outcome, const Difference *whole)
{
    g_auto(Arena) arena = {0};
    record_begin_list(record, "workloads");
    SPAN_EACH (workload, outcome->workloads) {
        Value *entry = plan_record_workload(&arena, workload);
        WorkloadChange same = {workload->namespace, workload->kind, workload->name, .ready_before = workload->ready,
                               .lowest_ready = workload->ready};
        if (whole) {
            const WorkloadChange *change =
                bsearch(&same, whole->workloads.items, whole->workloads.n, sizeof same, difference_compare_workloads);
            change = change ? change : &same;
            with_course(&arena, entry, change->ready_before, change->lowest_ready);
        }
        record_item(record, entry);
        arena_reset(&arena);
    }
    record_end_list(record);
}

void plan_record_write(Record *record, const Outcome *outcome, const Rehearsal *rehearsal)
{
    g_auto(Arena) arena = {0};
    record_member(record, "summary", summary_entry(&arena, outcome));
    RECORD_LIST(record, "pods", outcome->pods, pod_entry);
    RECORD_LIST(record, "nodes", outcome->nodes, node_entry);
    write_workloads(record, outcome, rehearsal ? rehearsal->whole : NULL);
    RECORD_LIST(record, "removed", outcome->removed, removal_entry);
    RECORD_LIST(record, "blocked", outcome->blocked, blockage_entry);
    RECORD_LIST(record, "notes", outcome->notes, plan_record_note);
    if (rehearsal)
        RECORD_LIST(record, "steps", rehearsal->steps, step_entry);
    record_end(record);
}
