#include "report/node_use.h"

#include "report/grid.h"

enum {
    MOST_NODES_LISTED = 40,
    FULLEST_SHOWN = 10,
    MOST_RESOURCES = 16,
    BAR_LENGTH = 10,
    TOTAL_BAR_LENGTH = 20,
    NEARLY_FULL = 90,
};

typedef struct {
    int64_t requested, allocatable;
} Use;

typedef struct {
    const Node *node;
    Use *uses;    /* One for each resource. */
    double peak;  /* The largest share of any one. */
    double total; /* The sum of the shares. */
} NodeUse;

typedef struct {
    Page *page;
    Texts resources;
    SPAN(NodeUse) nodes;
} Survey;

static double share(Use use)
{
    if (use.allocatable <= 0)
        return use.requested > 0;
    return (double)use.requested / (double)use.allocatable;
}

/* Rounded so that 0 means none, and 100 all. */
static int percent(Use use)
{
    int rounded = (int)MIN(100 * share(use) + 0.5, 999);
    if (use.requested > 0 && use.requested < use.allocatable)
        return CLAMP(rounded, 1, 99);
    return rounded;
}

static Tone tone_of(Use use)
{
    if (use.requested == 0)
        return TONE_FAINT;
    return percent(use) >= 100 ? TONE_BAD : percent(use) >= NEARLY_FULL ? TONE_WARNING : TONE_GOOD;
}

static const char *bar(Page *page, Use use, int length)
{
    int filled = MIN((percent(use) * length + 50) / 100, length);
    if (percent(use) > 0 && percent(use) < 100 && length > 1)
        filled = CLAMP(filled, 1, length - 1);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < length; i++)
        g_string_append(text, page_glyph(page, i < filled ? GLYPH_FULL : GLYPH_EMPTY));
    return arena_printf(&page->arena, "%s%s", text->str, length ? " " : "");
}

/* Every cluster shows cpu, memory and pods. Devices follow, and whatever else some pod requests. */
static Texts choose_resources(Arena *arena, const Engine *engine, const Outcome *outcome)
{
    Texts resources;
    span_reserve(arena, resources, MOST_RESOURCES);
    static const char *const always[] = {"cpu", "memory", "pods"};
    for (size_t i = 0; i < G_N_ELEMENTS(always); i++)
        *span_next(resources) = symbol_in(arena, always[i]);
    SPAN_EACH (node, outcome->nodes) {
        SPAN_EACH (amount, node->node->allocatable) {
            if (resources.n == MOST_RESOURCES || symbols_contain((Symbols){resources.items, resources.n}, amount->name))
                continue;
            if ((amount->value > 0 && resource_is_extended(amount->name)) ||
                engine_requested(engine, node->node, amount->name) > 0)
                *span_next(resources) = amount->name;
        }
    }
    return resources;
}

static Survey survey_new(const Story *story, const Outcome *outcome, Arena *arena)
{
    const Engine *engine = world_engine(story->world);
    Survey survey = {story->page, choose_resources(arena, engine, outcome)};
    span_reserve(arena, survey.nodes, outcome->nodes.n);
    SPAN_EACH (node, outcome->nodes) {
        NodeUse *row = span_next(survey.nodes);
        *row = (NodeUse){node->node, arena_new(arena, Use, survey.resources.n)};
        for (size_t i = 0; i < survey.resources.n; i++) {
            Symbol name = survey.resources.items[i];
            int64_t requested =
                g_str_equal(name, "pods") ? (int64_t)node->pods : engine_requested(engine, node->node, name);
            row->uses[i] = (Use){requested, amounts_get(node->node->allocatable, name)};
            row->peak = MAX(row->peak, share(row->uses[i]));
            row->total += share(row->uses[i]);
        }
    }
    return survey;
}

static const char *figures(Arena *arena, const char *resource, Use use)
{
    return arena_printf(arena, "%s/%s", amount_format(arena, resource, use.requested),
                        amount_format(arena, resource, use.allocatable));
}

/* Pods and devices are counted; the rest is too fine for that, and gets a percentage. */
static const char *use_text(Page *page, const char *resource, Use use, int bar_length)
{
    Arena *arena = &page->arena;
    if (use.allocatable == 0 && use.requested == 0)
        return "-";
    if (g_str_equal(resource, "pods") || resource_is_extended(resource))
        return arena_printf(arena, "%s%s", bar(page, use, bar_length), figures(arena, resource, use));
    return arena_printf(arena, "%s%3d%%%s%s", bar(page, use, bar_length), percent(use), page->wide ? " " : "",
                        page->wide ? figures(arena, resource, use) : "");
}

static const char *remarks(Page *page, const Node *node)
{
    Texts parts = {0};
    if (node->unschedulable)
        span_append(&page->arena, parts, "cordoned");
    SPAN_EACH (taint, node->taints) {
        if (page->wide)
            span_append(&page->arena, parts, taint_format(&page->arena, taint));
        else if (taint_repels(taint) && parts.n == 0)
            span_append(&page->arena, parts, "tainted");
    }
    return text_list(&page->arena, parts, parts.n);
}

static Grid node_grid(const Survey *survey, size_t rows, const char *title, int bar_length)
{
    Page *page = survey->page;
    Grid grid = {.page = page};
    grid_column(&grid, title, COLUMN_TEXT);
    SPAN_EACH (resource, survey->resources) {
        g_autofree char *upper = g_ascii_strup(*resource, -1);
        grid_column(&grid, upper, bar_length ? COLUMN_RIGID : COLUMN_TEXT);
    }
    grid_column(&grid, "", COLUMN_TEXT);
    for (const NodeUse *row = survey->nodes.items; row < survey->nodes.items + rows; row++) {
        grid_cell(&grid, TONE_PLAIN, row->node->meta.name);
        for (size_t i = 0; i < survey->resources.n; i++)
            grid_cell(&grid, tone_of(row->uses[i]),
                      use_text(page, survey->resources.items[i], row->uses[i], bar_length));
        grid_cell(&grid, TONE_FAINT, remarks(page, row->node));
    }
    return grid;
}

/* On a narrow page the bars shrink, and then go, before a name is broken. */
static void print_nodes(const Survey *survey, size_t rows, const char *title)
{
    static const int bar_lengths[] = {BAR_LENGTH, 8, 6, 4, 0};
    size_t limit = survey->page->style.width;
    Grid grid = node_grid(survey, rows, title, bar_lengths[0]);
    for (size_t i = 1; i < G_N_ELEMENTS(bar_lengths) && limit && grid_width(&grid) > limit; i++)
        grid = node_grid(survey, rows, title, bar_lengths[i]);
    page_gap(survey->page);
    grid_print(&grid);
}

static int64_t add_saturating(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

/* Millicores are noise in the sum of a cluster. */
static const char *total_text(Arena *arena, const char *resource, int64_t value)
{
    if (g_str_equal(resource, "cpu") && value >= 10000)
        return text_number(arena, value / 1000);
    bool is_counted = g_str_equal(resource, "pods") || resource_is_extended(resource);
    return is_counted ? text_number(arena, value) : amount_format(arena, resource, value);
}

static void add_total(Grid *grid, const Survey *survey, size_t resource)
{
    Arena *arena = &grid->page->arena;
    const char *name = survey->resources.items[resource];
    Use total = {0};
    int64_t nearly_full = 0;
    SPAN_EACH (node, survey->nodes) {
        Use use = node->uses[resource];
        total =
            (Use){add_saturating(total.requested, use.requested), add_saturating(total.allocatable, use.allocatable)};
        nearly_full += percent(use) >= NEARLY_FULL;
    }
    int length = grid->page->style.width && grid->page->style.width < 100 ? BAR_LENGTH : TOTAL_BAR_LENGTH;
    grid_cell(grid, TONE_PLAIN, name);
    grid_cell(grid, tone_of(total), arena_printf(arena, "%s%3d%%", bar(grid->page, total, length), percent(total)));
    grid_cell(grid, TONE_PLAIN, total_text(arena, name, total.requested));
    grid_cell(grid, TONE_PLAIN, total_text(arena, name, total.allocatable));
    grid_cell(grid, nearly_full ? TONE_WARNING : TONE_FAINT, text_number(arena, nearly_full));
}

static void print_totals(const Survey *survey)
{
    Page *page = survey->page;
    Grid grid = {.page = page};
    grid_column(&grid, arena_printf(&page->arena, "ALL %s NODES", text_number(&page->arena, (int64_t)survey->nodes.n)),
                COLUMN_TEXT);
    grid_column(&grid, "USE", COLUMN_RIGID);
    grid_column(&grid, "REQUESTED", COLUMN_NUMBER);
    grid_column(&grid, "ALLOCATABLE", COLUMN_NUMBER);
    grid_column(&grid, arena_printf(&page->arena, "NODES AT %d%%+", NEARLY_FULL), COLUMN_NUMBER);
    for (size_t i = 0; i < survey->resources.n; i++)
        add_total(&grid, survey, i);
    page_gap(page);
    grid_print(&grid);
}

static int compare_names(const void *a, const void *b)
{
    return text_compare_naturally(((const NodeUse *)a)->node->meta.name, ((const NodeUse *)b)->node->meta.name);
}

static int compare_fullness(const void *a, const void *b)
{
    const NodeUse *first = a, *second = b;
    if (first->peak != second->peak)
        return first->peak > second->peak ? -1 : 1;
    if (first->total != second->total)
        return first->total > second->total ? -1 : 1;
    return compare_names(a, b);
}

void node_use_print(const Story *story, const Outcome *outcome)
{
    g_auto(Arena) arena = {0};
    Survey survey = survey_new(story, outcome, &arena);
    size_t n = survey.nodes.n;
    bool is_large = n > MOST_NODES_LISTED, is_brief = is_large && !story->page->wide;
    qsort(survey.nodes.items, n, sizeof *survey.nodes.items, is_brief ? compare_fullness : compare_names);
    if (is_large)
        print_totals(&survey);
    print_nodes(&survey, is_brief ? FULLEST_SHOWN : n, is_brief ? "FULLEST NODE" : "NODE");
    page_left_out(story->page, 0, is_brief ? n - FULLEST_SHOWN : 0, "node");
}
