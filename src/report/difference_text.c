#include "report/difference_text.h"

#include "report/grid.h"

enum { INDENT = 2, REMOVALS_SHOWN = 15, WORKLOADS_SHOWN = 20, BLOCKAGES_SHOWN = 10, NAMES_SHOWN = 3, PLACES_SHOWN = 6 };

static void add_replacement(Grid *grid, const Removal *removal)
{
    const Pod *pod = removal->replacement;
    if (!pod)
        grid_cell(grid, TONE_BAD, removal->replaced ? "" : "lost");
    else if (!*pod->node)
        grid_cell(grid, TONE_BAD, "replacement Pending");
    else
        grid_cell(grid, TONE_GOOD, arena_printf(&grid->page->arena, "replaced on %s", pod->node));
}

static void add_removal(Grid *grid, const Removal *removal)
{
    Arena *arena = &grid->page->arena;
    grid_cell(grid, TONE_PLAIN, object_key(arena, &removal->pod->meta));
    grid_cell(grid, TONE_PLAIN, removal->pod->node);
    grid_cell(grid, TONE_PLAIN, removal->after_seconds ? text_duration(arena, removal->after_seconds) : "");
    add_replacement(grid, removal);
    grid_cell(grid, TONE_PLAIN,
              *removal->detail ? arena_printf(arena, "%s: %s", removal->cause, removal->detail) : removal->cause);
}

enum { RANKS = 3 };

static int rank_removal(const Removal *removal)
{
    return !removal->replaced ? 0 : removal->replacement && !*removal->replacement->node ? 1 : 2;
}

void difference_print_removals(Page *page, Removals removals, size_t indent)
{
    Grid grid = {.page = page, .indent = indent};
    grid_column(&grid, "REMOVED POD", COLUMN_TEXT);
    grid_column(&grid, "NODE", COLUMN_TEXT);
    grid_column(&grid, "AFTER", COLUMN_NUMBER);
    grid_column(&grid, "STATUS", COLUMN_TEXT);
    grid_column(&grid, "CAUSE", COLUMN_TEXT);
    size_t room = page_limit(page, removals.n, REMOVALS_SHOWN), shown = 0;
    for (int rank = 0; rank < RANKS; rank++) {
        SPAN_EACH (removal, removals) {
            if (rank_removal(removal) == rank && shown < room) {
                add_removal(&grid, removal);
                shown++;
            }
        }
    }
    page_gap(page);
    grid_print(&grid);
    page_left_out(page, indent, removals.n - shown, "pod");
}

static bool goes_down(const WorkloadChange *change)
{
    return change->lowest_ready == 0 && change->ready_before > 0 && change->desired > 0;
}

static int rank_workload(const WorkloadChange *change)
{
    return change->ready < change->desired || change->reason ? 0 : goes_down(change) ? 1 : 2;
}

static const char *status_of(Arena *arena, const WorkloadChange *change)
{
    if (change->is_gone)
        return change->desired > 0 ? "lost" : "deleted";
    if (change->pending > 0)
        return arena_printf(arena, "%s Pending", text_number(arena, change->pending));
    if (change->reason)
        return change->reason;
    return goes_down(change) ? "down for a while" : "";
}

static void add_workload(Grid *grid, const WorkloadChange *change, const char *namespace)
{
    static const Tone tones[RANKS] = {TONE_BAD, TONE_WARNING, TONE_GOOD};
    Arena *arena = &grid->page->arena;
    g_autofree char *kind = g_ascii_strdown(change->kind, -1);
    Tone tone = tones[rank_workload(change)];
    grid_cell(grid, TONE_PLAIN, namespace);
    grid_cell(grid, TONE_PLAIN, arena_printf(arena, "%s/%s", kind, change->name));
    grid_cell(grid, TONE_PLAIN, text_number(arena, change->ready_before));
    grid_cell(grid, goes_down(change) ? TONE_BAD : TONE_PLAIN, text_number(arena, change->lowest_ready));
    grid_cell(grid, tone,
              arena_printf(arena, "%" G_GINT64_FORMAT "/%" G_GINT64_FORMAT, change->ready, change->desired));
    grid_cell(grid, tone, status_of(arena, change));
}

/* The table of removals has told all about a bare pod that is gone. */
static bool has_row(const WorkloadChange *change)
{
    return !change->is_gone || !g_str_equal(change->kind, kind_name(KIND_POD));
}

static void print_workloads(const Story *story, const Difference *difference)
{
    Page *page = story->page;
    Grid grid = {.page = page, .indent = INDENT};
    grid_column(&grid, "NAMESPACE", COLUMN_TEXT);
    grid_column(&grid, "WORKLOAD", COLUMN_TEXT);
    grid_column(&grid, "READY BEFORE", COLUMN_NUMBER);
    grid_column(&grid, "LOWEST", COLUMN_NUMBER);
    grid_column(&grid, "AFTER", COLUMN_NUMBER);
    grid_column(&grid, "STATUS", COLUMN_TEXT);
    size_t count = 0, shown = 0;
    bool shows_namespace = false;
    SPAN_EACH (change, difference->workloads) {
        count += has_row(change);
        shows_namespace |= has_row(change) && !g_str_equal(change->namespace, story->namespace);
    }
    size_t room = page_limit(page, count, WORKLOADS_SHOWN);
    for (int rank = 0; rank < RANKS; rank++) {
        SPAN_EACH (change, difference->workloads) {
            if (has_row(change) && rank_workload(change) == rank && shown < room) {
                add_workload(&grid, change, shows_namespace ? change->namespace : "");
                shown++;
            }
        }
    }
    page_gap(page);
    grid_print(&grid);
    page_left_out(page, INDENT, count - shown, "workload");
}

/* Those that the table of removals does not have. */
static void print_newcomers(Page *page, const Difference *difference)
{
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    SPAN_EACH (removal, difference->removed)
        g_hash_table_add(told, (Pod *)removal->replacement);
    Pods pods = {0};
    SPAN_EACH (pod, difference->placed) {
        if (!g_hash_table_contains(told, *pod))
            span_append(&page->arena, pods, *pod);
    }
    page_gap(page);
    if (pods.n > 0)
        page_line(page, INDENT, TONE_PLAIN, "Placed on %s: %s", story_placement(page, pods, PLACES_SHOWN),
                  story_pod_names(page, pods, NAMES_SHOWN));
}

/* Pods that are blocked for one reason share a line. */
static void print_blockages(Page *page, Blockages blockages)
{
    g_autoptr(GHashTable) by_reason = g_hash_table_new(g_str_hash, g_str_equal);
    Texts reasons = {0};
    SPAN_EACH (blockage, blockages) {
        Pods *pods = g_hash_table_lookup(by_reason, blockage->reason);
        if (!pods) {
            pods = arena_new(&page->arena, Pods, 1);
            g_hash_table_insert(by_reason, (char *)blockage->reason, pods);
            span_append(&page->arena, reasons, blockage->reason);
        }
        span_append(&page->arena, *pods, blockage->pod);
    }
    size_t shown = page_limit(page, reasons.n, BLOCKAGES_SHOWN);
    page_gap(page);
    for (size_t i = 0; i < shown; i++) {
        Pods pods = *(Pods *)g_hash_table_lookup(by_reason, reasons.items[i]);
        story_begin_verdict(page, INDENT, TONE_BAD);
        page_print(page, TONE_STRONG, "Blocked at %s on %s: ", story_pod_names(page, pods, NAMES_SHOWN),
                   story_placement(page, pods, NAMES_SHOWN));
        page_print(page, TONE_PLAIN, "%s", reasons.items[i]);
        page_end(page);
    }
    page_left_out(page, INDENT, reasons.n - shown, "reason");
}

void difference_text_print(const Story *story, const StepOutcome *step, size_t number, size_t count)
{
    Page *page = story->page;
    const Difference *difference = step->difference;
    page_gap(page);
    page_begin(page, 0, INDENT);
    page_print(page, TONE_STRONG, "%s: ", count > 1 ? arena_printf(&page->arena, "Step %zu", number) : "Step");
    page_print(page, TONE_COMMAND, "%s", step->step);
    page_end(page);
    if (difference->workloads.n + difference->blocked.n == 0)
        page_line(page, INDENT, TONE_PLAIN, "No pod is affected.");
    difference_print_removals(page, difference->removed, INDENT);
    print_newcomers(page, difference);
    print_workloads(story, difference);
    print_blockages(page, difference->blocked);
}
