#include "report/capacity.h"

#include "report/grid.h"
#include "report/plan_record.h"

enum { NODES_SHOWN = 10, RULES_SHOWN = 8 };

static const char *const limit_names[] = {
    [LIMIT_NODES] = "Nodes",          [LIMIT_QUOTA] = "ResourceQuota",
    [LIMIT_ADMISSION] = "Admission",  [LIMIT_CONTROLLER] = "Controller",
    [LIMIT_GATED] = "Gated",          [LIMIT_NOT_MODELLED] = "NotModelled",
    [LIMIT_DAEMON_SET] = "DaemonSet", [LIMIT_MAX] = "Max",
};

static const char *more_replicas(Arena *arena, int64_t count, bool is_bound)
{
    return arena_printf(arena, "%s%s", is_bound ? "at least " : "", text_count(arena, (size_t)count, "more replica"));
}

static const char *headline(Arena *arena, const Capacity *capacity)
{
    if (capacity->limit == LIMIT_NOT_MODELLED)
        return "berth cannot tell how many more fit";
    if (capacity->limit == LIMIT_DAEMON_SET)
        return "it grows only with the nodes";
    if (capacity->more == 0)
        return "no more replicas fit";
    return arena_printf(arena, "%s %s", more_replicas(arena, capacity->more, capacity->limit == LIMIT_MAX),
                        capacity->more == 1 ? "fits" : "fit");
}

static void print_verdict(Page *page, const Capacity *capacity)
{
    Arena *arena = &page->arena;
    const WorkloadOutcome *workload = &capacity->workload;
    bool is_moot = capacity->limit == LIMIT_NOT_MODELLED || capacity->limit == LIMIT_DAEMON_SET;
    story_begin_verdict(page, 0, is_moot ? TONE_WARNING : capacity->more > 0 ? TONE_GOOD : TONE_BAD);
    page_print(page, TONE_STRONG, "%s: %s.", story_workload_name(arena, workload), headline(arena, capacity));
    page_end(page);
    page_begin(page, 2, 2);
    page_print(page, TONE_PLAIN, "It has %s of %s ready", text_number(arena, workload->ready),
               text_count(arena, (size_t)workload->desired, "pod"));
    if (workload->pending > 0)
        page_print(page, TONE_BAD, ", and %s Pending already", text_number(arena, workload->pending));
    else if (capacity->more > 0)
        page_print(page, TONE_PLAIN, ", and would have %s", text_number(arena, workload->ready + capacity->more));
    page_print(page, TONE_PLAIN, ".");
    page_end(page);
}

static void print_obstacles(Page *page, const char *heading, Obstacles obstacles)
{
    if (obstacles.n == 0)
        return;
    story_heading(page, heading);
    size_t shown = page_limit(page, obstacles.n, RULES_SHOWN);
    for (const Obstacle *obstacle = obstacles.items; obstacle < obstacles.items + shown; obstacle++) {
        page_begin(page, 2, 4);
        page_print(page, TONE_STRONG, "%s: ", text_count(&page->arena, obstacle->nodes, "node"));
        page_print(page, TONE_PLAIN, "%s", obstacle->rule);
        page_end(page);
    }
    page_left_out(page, 2, obstacles.n - shown, "rule");
}

static void print_limit(const Story *story, const Capacity *capacity)
{
    Page *page = story->page;
    print_obstacles(page, "What runs out first", capacity->exhausted);
    print_obstacles(page, "Nodes that never take it", capacity->unsuitable);
    if (capacity->exhausted.n + capacity->unsuitable.n > 0)
        return;
    if (capacity->limit == LIMIT_MAX) {
        page_line(page, 2, TONE_PLAIN, "Nothing has run out yet: raise --max to search further.");
        return;
    }
    story_heading(page, capacity->limit == LIMIT_QUOTA ? "What runs out first" : "What stops the next one");
    page_line(page, 2, TONE_PLAIN, "%s", capacity->message);
    if (capacity->limit == LIMIT_DAEMON_SET)
        story_suggest_why(story, 2, &capacity->workload);
}

static void print_nodes(Page *page, const Capacity *capacity)
{
    if (capacity->nodes.n == 0)
        return;
    Arena *arena = &page->arena;
    story_heading(page, arena_printf(arena, "Where they would go: %s", text_count(arena, capacity->nodes.n, "node")));
    Grid grid = {.page = page, .indent = 2};
    grid_column(&grid, "NODE", COLUMN_TEXT);
    grid_column(&grid, "REPLICAS", COLUMN_NUMBER);
    size_t shown = page_limit(page, capacity->nodes.n, NODES_SHOWN);
    for (const Berthing *row = capacity->nodes.items; row < capacity->nodes.items + shown; row++) {
        grid_cell(&grid, TONE_PLAIN, row->node);
        grid_cell(&grid, TONE_GOOD, arena_printf(arena, "+%s", text_number(arena, row->replicas)));
    }
    grid_print(&grid);
    page_left_out(page, 2, capacity->nodes.n - shown, "node");
}

static void print_preemption(Page *page, const Capacity *capacity)
{
    if (capacity->by_preemption == 0)
        return;
    Arena *arena = &page->arena;
    page_gap(page);
    story_begin_verdict(page, 0, TONE_WARNING);
    page_print(page, TONE_PLAIN, "Beyond that, %s would fit by preempting %s of lower priority.",
               more_replicas(arena, capacity->by_preemption, capacity->preemption_reached_max),
               text_count(arena, capacity->victims, "pod"));
    page_end(page);
}

void capacity_print(const Story *story, const Capacity *capacity)
{
    print_verdict(story->page, capacity);
    print_limit(story, capacity);
    print_nodes(story->page, capacity);
    print_preemption(story->page, capacity);
    story_print_notes(story->page, capacity->notes.items, capacity->notes.n);
}

static Value *obstacle_entry(Arena *arena, const Obstacle *obstacle)
{
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "plugin", plugin_name(obstacle->plugin));
    record_add_text(arena, entry, "resource", obstacle->resource);
    record_add_int(arena, entry, "nodes", (int64_t)obstacle->nodes);
    record_add_text(arena, entry, "reason", obstacle->reason);
    record_add_text(arena, entry, "detail", obstacle->rule);
    return entry;
}

static Value *node_entry(Arena *arena, const Berthing *berthing)
{
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "name", berthing->node);
    record_add_int(arena, entry, "replicas", berthing->replicas);
    return entry;
}

static Value *limit_entry(Arena *arena, const Capacity *capacity)
{
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "kind", limit_names[capacity->limit]);
    record_add_text(arena, entry, "message", capacity->message);
    return entry;
}

static Value *preemption_entry(Arena *arena, const Capacity *capacity)
{
    if (capacity->by_preemption == 0)
        return value_new(arena, VALUE_NULL);
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_int(arena, entry, "more", capacity->by_preemption);
    record_add_int(arena, entry, "victims", (int64_t)capacity->victims);
    value_set_bool(arena, entry, "reachedMax", capacity->preemption_reached_max);
    return entry;
}

void capacity_write(Record *record, const Capacity *capacity)
{
    g_auto(Arena) arena = {0};
    VALUE_EACH (member, plan_record_workload(&arena, &capacity->workload))
        record_member(record, member->key, member);
    bool is_known = capacity->limit != LIMIT_NOT_MODELLED;
    record_member(record, "more", is_known ? value_new_int(&arena, capacity->more) : value_new(&arena, VALUE_NULL));
    record_member(record, "limit", limit_entry(&arena, capacity));
    RECORD_LIST(record, "exhausted", capacity->exhausted, obstacle_entry);
    RECORD_LIST(record, "unsuitable", capacity->unsuitable, obstacle_entry);
    RECORD_LIST(record, "nodes", capacity->nodes, node_entry);
    record_member(record, "preemption", preemption_entry(&arena, capacity));
    RECORD_LIST(record, "notes", capacity->notes, plan_record_note);
    record_end(record);
}
