#include "report/workloads.h"

#include "report/grid.h"

enum { ROWS_SHOWN = 60, BARE_PODS_SHOWN = 5, PLACES_SHOWN = 3 };

typedef enum { INTEREST_TROUBLE, INTEREST_CHANGE, INTEREST_NONE } Interest;

typedef struct {
    WorkloadOutcome workload; /* With no kind, it stands for several pods that have no controller. */
    int64_t placed;           /* By this plan. */
    bool is_shown;
} Row;

typedef SPAN(Row) Rows;

static int compare_pods(const void *a, const void *b)
{
    const Object *first = *(const Object *const *)a, *second = *(const Object *const *)b;
    int order = first->namespace == second->namespace ? 0 : strcmp(first->namespace, second->namespace);
    return order ? order : text_compare_naturally(first->name, second->name);
}

/* The unfinished pods that no workload lists, by namespace and name. */
static Pods bare_pods(const Catalog *catalog, const Outcome *outcome, Arena *arena)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    SPAN_EACH (workload, outcome->workloads) {
        SPAN_EACH (pod, workload->pods)
            g_hash_table_add(listed, (void *)*pod);
    }
    Pods pods;
    span_reserve(arena, pods, catalog_all(catalog, KIND_POD)->n);
    CATALOG_EACH (Pod, pod, catalog_all(catalog, KIND_POD)) {
        if (!pod_is_finished(pod) && !g_hash_table_contains(listed, pod))
            *span_next(pods) = pod;
    }
    qsort(pods.items, pods.n, sizeof *pods.items, compare_pods);
    return pods;
}

static Row bare_row(Pods pods)
{
    const Object *first = &pods.items[0]->meta;
    Row row = {{first->namespace, pods.n == 1 ? "Pod" : NULL, first->name, .desired = (int64_t)pods.n, .pods = pods}};
    SPAN_EACH (pod, pods) {
        row.workload.ready += (*pod)->ready || (*(*pod)->node && !(*pod)->unready);
        row.workload.pending += !*(*pod)->node && pod_is_active(*pod);
    }
    return row;
}

static void add_bare_rows(Rows *rows, Pods pods, bool is_wide, Arena *arena)
{
    for (size_t start = 0, end = 0; start < pods.n; start = end) {
        while (end < pods.n && pods.items[end]->meta.namespace == pods.items[start]->meta.namespace)
            end++;
        size_t step = is_wide || end - start <= BARE_PODS_SHOWN ? 1 : end - start;
        for (size_t i = start; i < end; i += step)
            span_append(arena, *rows, bare_row((Pods){pods.items + i, step}));
    }
}

static void count_placed(Rows rows, const Outcome *outcome)
{
    g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
    SPAN_EACH (pod, outcome->pods) {
        if (*pod->pod->node)
            g_hash_table_add(placed, (void *)pod->pod);
    }
    SPAN_EACH (row, rows) {
        SPAN_EACH (pod, row->workload.pods)
            row->placed += g_hash_table_contains(placed, *pod);
    }
}

static bool wants_no_node(const WorkloadOutcome *workload)
{
    return workload->desired == 0 && g_strcmp0(workload->kind, kind_name(KIND_DAEMON_SET)) == 0;
}

static Interest interest(const Row *row)
{
    if (row->workload.pending > 0 || row->workload.reason || wants_no_node(&row->workload))
        return INTEREST_TROUBLE;
    return row->placed > 0 ? INTEREST_CHANGE : INTEREST_NONE;
}

static void choose_rows(Rows rows, size_t room)
{
    for (Interest level = INTEREST_TROUBLE; level <= INTEREST_NONE; level++) {
        SPAN_EACH (row, rows) {
            if (room > 0 && interest(row) == level) {
                row->is_shown = true;
                room--;
            }
        }
    }
}

static int compare_namespaces(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return strcmp(((const Row *)a)->workload.namespace, ((const Row *)b)->workload.namespace);
}

static const char *row_name(Arena *arena, const WorkloadOutcome *workload)
{
    if (!workload->kind)
        return text_count(arena, workload->pods.n, "bare pod");
    g_autofree char *kind = g_ascii_strdown(workload->kind, -1);
    return arena_printf(arena, "%s/%s", kind, workload->name);
}

static const char *row_status(Arena *arena, const WorkloadOutcome *workload)
{
    if (workload->pending > 0)
        return arena_printf(arena, "%s Pending", text_number(arena, workload->pending));
    if (workload->cannot_create)
        return "cannot create";
    if (workload->reason)
        return "see below";
    return wants_no_node(workload) ? "suits no node" : "";
}

static void add_row(Grid *grid, const Row *row, bool shows_namespace)
{
    Arena *arena = &grid->page->arena;
    const WorkloadOutcome *workload = &row->workload;
    bool is_bad = workload->pending > 0 || workload->cannot_create;
    bool is_odd = interest(row) == INTEREST_TROUBLE || workload->ready < workload->desired;
    Tone tone = is_bad ? TONE_BAD : is_odd ? TONE_WARNING : TONE_GOOD;
    grid_cell(grid, TONE_PLAIN, shows_namespace ? workload->namespace : "");
    grid_cell(grid, TONE_PLAIN, row_name(arena, workload));
    grid_cell(grid, tone,
              arena_printf(arena, "%" G_GINT64_FORMAT "/%" G_GINT64_FORMAT, workload->ready, workload->desired));
    grid_cell(grid, TONE_PLAIN, row->placed ? arena_printf(arena, "+%" G_GINT64_FORMAT, row->placed) : "");
    grid_cell(grid, tone, row_status(arena, workload));
    grid_cell(grid, TONE_FAINT, story_placement(grid->page, workload->pods, PLACES_SHOWN));
}

void workloads_print(const Story *story, const Outcome *outcome)
{
    Page *page = story->page;
    g_auto(Arena) arena = {0};
    Rows rows = {0};
    SPAN_EACH (workload, outcome->workloads)
        span_append(&arena, rows, (Row){*workload});
    add_bare_rows(&rows, bare_pods(world_catalog(story->world), outcome, &arena), page->wide, &arena);
    g_qsort_with_data(rows.items, (int)rows.n, sizeof *rows.items, compare_namespaces, NULL); /* It is stable. */
    count_placed(rows, outcome);
    size_t shown = page_limit(page, rows.n, ROWS_SHOWN);
    choose_rows(rows, shown);

    bool shows_namespace = false;
    SPAN_EACH (row, rows)
        shows_namespace |= !g_str_equal(row->workload.namespace, story->namespace);
    Grid grid = {.page = page};
    grid_column(&grid, "NAMESPACE", COLUMN_TEXT);
    grid_column(&grid, "WORKLOAD", COLUMN_TEXT);
    grid_column(&grid, "READY", COLUMN_NUMBER);
    grid_column(&grid, "PLACED", COLUMN_NUMBER);
    grid_column(&grid, "STATUS", COLUMN_RIGID);
    grid_column(&grid, "NODES", COLUMN_EXTRA);
    SPAN_EACH (row, rows) {
        if (row->is_shown)
            add_row(&grid, row, shows_namespace);
    }
    page_gap(page);
    grid_print(&grid);
    page_left_out(page, 0, rows.n - shown, "workload");
}
