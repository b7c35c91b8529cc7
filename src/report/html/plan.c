#include "plan/target.h"
#include "report/html/island.h"
#include "report/objections.h"
#include "report/plan_text.h"

/* An explanation costs a verdict for each node, so a large cluster gets fewer. */
enum { MOST_EXPLAINED = 500, MOST_VERDICTS = 250000, MOST_NODE_GROUPS = 20, NODES_NAMED = 4 };

static void add_count(Island *island, Value *map, const char *key, size_t count)
{
    record_add_int(&island->arena, map, key, (int64_t)count);
}

/* The place of an objection's rule in rules, which gains it if need be. */
static int64_t place_of_rule(Island *island, Value *rules, const Objection *objection)
{
    Value *text = island_text(island, objection->rule);
    int64_t place = 0;
    VALUE_EACH (rule, rules) {
        if (value_equal(value_get(rule, "text"), text))
            return place;
        place++;
    }
    Value *rule = island_add(island, rules, NULL, VALUE_MAP);
    island_add_text(island, rule, "plugin", plugin_name(objection->plugin));
    value_add(rule, "text", text);
    return place;
}

static void fill_group(Island *island, Value *entry, const NodeGroup *group, Value *rules)
{
    add_count(island, entry, "count", group->nodes.n);
    Value *places = island_add(island, entry, "rules", VALUE_LIST);
    SPAN_EACH (objection, group->nodes.items[0]->objections)
        value_append(places, value_new_int(&island->arena, place_of_rule(island, rules, objection)));
    Value *nodes = island_add(island, entry, "nodes", VALUE_LIST);
    for (size_t i = 0; i < MIN(group->nodes.n, NODES_NAMED); i++) {
        Value *node = island_add(island, nodes, NULL, VALUE_MAP);
        island_add_text(island, node, "name", group->nodes.items[i]->node->meta.name);
        Value *facts = island_add(island, node, "facts", VALUE_LIST);
        SPAN_EACH (objection, group->nodes.items[i]->objections)
            island_add_text(island, facts, NULL, objection->fact);
    }
}

static void fill_matrix(Island *island, Value *matrix, const Story *story, const Pod *pod)
{
    g_auto(Arena) arena = {0};
    Rng rng = {story->seed};
    Explanation explanation = engine_explain(world_engine(story->world), pod, &rng, &arena);
    NodeGroups groups = objections_group(&arena, &explanation);
    Value *rules = island_add(island, matrix, "rules", VALUE_LIST);
    Value *list = island_add(island, matrix, "groups", VALUE_LIST);
    size_t other_nodes = 0;
    for (size_t i = 0; i < groups.n; i++) {
        if (i < MOST_NODE_GROUPS)
            fill_group(island, island_add(island, list, NULL, VALUE_MAP), &groups.items[i], rules);
        else
            other_nodes += groups.items[i].nodes.n;
    }
    add_count(island, matrix, "otherNodes", other_nodes);
}

static const char *why_command(Arena *arena, const Story *story, const PendingGroup *group)
{
    const char *name = group->workload ? target_text(arena, group->workload, story->namespace)
                                       : object_key(arena, &group->pods.items[0]->meta);
    return arena_printf(arena, "berth why %s%s", text_shell_word(arena, name), story->input_flags);
}

static void add_pending(Island *island, Value *list, const Story *story, const Outcome *outcome)
{
    Arena *arena = &island->arena;
    PendingGroups groups = pending_groups(outcome, arena);
    size_t explained = CLAMP(MOST_VERDICTS / MAX(outcome->nodes.n, 1), 1, MOST_EXPLAINED);
    SPAN_EACH (group, groups) {
        Value *entry = island_add(island, list, NULL, VALUE_MAP), *pods = island_add(island, entry, "pods", VALUE_LIST);
        SPAN_EACH (pod, group->pods)
            value_append(pods, island_share_text(island, object_key(arena, &(*pod)->meta)));
        island_add_text(island, entry, "workload",
                        group->workload ? story_workload_name(arena, group->workload) : NULL);
        island_add_text(island, entry, "message", group->message);
        island_add_text(island, entry, "command", why_command(arena, story, group));
        if ((size_t)(group - groups.items) < explained)
            fill_matrix(island, island_add(island, entry, "matrix", VALUE_MAP), story, group->pods.items[0]);
    }
}

static Value *add_workload(Island *island, Value *list, const WorkloadChange *row)
{
    Arena *arena = &island->arena;
    Value *entry = island_add(island, list, NULL, VALUE_MAP);
    island_add_text(island, entry, "kind", row->kind);
    island_add_text(island, entry, "name", arena_printf(arena, "%s/%s", row->namespace, row->name));
    record_add_int(arena, entry, "desired", row->desired);
    record_add_int(arena, entry, "ready", row->ready);
    island_add_text(island, entry, "reason", row->reason);
    return entry;
}

static void add_workloads(Island *island, Value *list, const Outcome *outcome, const Difference *difference)
{
    SPAN_EACH (row, difference->workloads) {
        Value *change = island_add(island, add_workload(island, list, row), "change", VALUE_MAP);
        record_add_int(&island->arena, change, "before", row->ready_before);
        record_add_int(&island->arena, change, "lowest", row->lowest_ready);
        value_set_bool(&island->arena, change, "gone", row->is_gone);
    }
    size_t changed = difference->workloads.n;
    SPAN_EACH (workload, outcome->workloads) {
        WorkloadChange row = {workload->namespace, workload->kind,           workload->name,
                              workload->desired,   .ready = workload->ready, .reason = workload->reason};
        if (!changed || !bsearch(&row, difference->workloads.items, changed, sizeof row, difference_compare_workloads))
            add_workload(island, list, &row);
    }
}

static void add_removals(Island *island, Value *list, Removals removals)
{
    Arena *arena = &island->arena;
    SPAN_EACH (removal, removals) {
        Value *entry = island_add(island, list, NULL, VALUE_MAP);
        island_add_text(island, entry, "pod", object_key(arena, &removal->pod->meta));
        island_add_text(island, entry, "node", removal->pod->node);
        island_add_text(island, entry, "step", removal->step);
        island_add_text(island, entry, "cause", removal->cause);
        island_add_text(island, entry, "detail", removal->detail);
        island_add_text(island, entry, "after", text_duration(arena, removal->after_seconds));
        value_set_bool(arena, entry, "replaced", removal->replaced);
        if (!removal->replacement)
            continue;
        Value *replacement = island_add(island, entry, "replacement", VALUE_MAP);
        island_add_text(island, replacement, "pod", removal->replacement->meta.name);
        island_add_text(island, replacement, "node", removal->replacement->node);
    }
}

static void add_blockages(Island *island, Value *list, Blockages blockages)
{
    SPAN_EACH (blockage, blockages) {
        Value *entry = island_add(island, list, NULL, VALUE_MAP);
        island_add_text(island, entry, "step", blockage->step);
        island_add_text(island, entry, "pod", blockage->pod ? object_key(&island->arena, &blockage->pod->meta) : NULL);
        island_add_text(island, entry, "reason", blockage->reason);
    }
}

void html_write_plan(const Story *story, const Outcome *outcome, const Rehearsal *rehearsal, Snapshot before)
{
    Tone tone = outcome_is_bad_news(outcome) ? TONE_BAD : TONE_GOOD;
    g_auto(Island) island = island_new(story, "plan", tone, plan_text_headline(&story->page->arena, outcome));
    Value *map = island_add(&island, island.root, "plan", VALUE_MAP);
    Value *steps = island_add(&island, map, "steps", VALUE_LIST);
    for (size_t i = 0; rehearsal && i < rehearsal->steps.n; i++)
        island_add_text(&island, steps, NULL, rehearsal->steps.items[i].step);
    const Difference *difference = rehearsal ? rehearsal->whole : &(Difference){0};
    add_workloads(&island, island_add(&island, map, "workloads", VALUE_LIST), outcome, difference);
    add_pending(&island, island_add(&island, map, "pending", VALUE_LIST), story, outcome);
    add_removals(&island, island_add(&island, map, "removed", VALUE_LIST), outcome->removed);
    add_blockages(&island, island_add(&island, map, "blocked", VALUE_LIST), outcome->blocked);
    island_add_notes(&island, outcome->notes.items, outcome->notes.n);
    island_add_cluster(&island, story->world, before);
    island_write_page(&island, story->page);
}
