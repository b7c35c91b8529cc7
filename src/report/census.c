#include "report/census.h"

#include "doc/schema.h"
#include "report/grid.h"
#include "report/story.h"

enum { KINDS_SHOWN = 12 };

typedef struct {
    GTree *counts; /* By kind. */
    size_t total;
} Tally;

struct Census {
    Page *page;
    Tally stored, unknown;
    Grid objects; /* With -o wide. */
};

static int compare_kinds(const void *a, const void *b)
{
    return strcmp(a, b);
}

Census *census_new(Page *page)
{
    Census *census = g_new(Census, 1);
    *census = (Census){page, {g_tree_new(compare_kinds)}, {g_tree_new(compare_kinds)}, {.page = page}};
    grid_column(&census->objects, "KIND", COLUMN_TEXT);
    grid_column(&census->objects, "NAMESPACE", COLUMN_TEXT);
    grid_column(&census->objects, "NAME", COLUMN_TEXT);
    return census;
}

void census_free(Census *census)
{
    g_tree_unref(census->stored.counts);
    g_tree_unref(census->unknown.counts);
    g_free(census);
}

static void count(Arena *arena, Tally *tally, const char *kind)
{
    size_t *number = g_tree_lookup(tally->counts, kind);
    if (!number) {
        number = arena_new(arena, size_t, 1);
        g_tree_insert(tally->counts, arena_strdup(arena, kind), number);
    }
    ++*number;
    tally->total++;
}

static bool is_built_in(const Value *object)
{
    return schema_resource(value_text_at(object, "apiVersion"), value_text_at(object, "kind"));
}

void census_read(void *census, const Value *object)
{
    Census *self = census;
    if (!is_built_in(object))
        count(&self->page->arena, &self->unknown, value_text_at(object, "kind"));
}

void census_stored(void *census, const Value *object)
{
    Census *self = census;
    if (!is_built_in(object))
        return;
    count(&self->page->arena, &self->stored, value_text_at(object, "kind"));
    if (!self->page->wide)
        return;
    grid_cell(&self->objects, TONE_PLAIN, value_text_at(object, "kind"));
    grid_cell(&self->objects, TONE_PLAIN, value_text_at(object, "metadata.namespace"));
    grid_cell(&self->objects, TONE_PLAIN, value_text_at(object, "metadata.name"));
}

static const char *describe(Page *page, const Tally *tally)
{
    Arena *arena = &page->arena;
    Texts parts = {0};
    for (GTreeNode *node = g_tree_node_first(tally->counts); node; node = g_tree_node_next(node)) {
        const char *number = text_number(arena, (int64_t) * (const size_t *)g_tree_node_value(node));
        span_append(arena, parts, arena_printf(arena, "%s %s", number, (const char *)g_tree_node_key(node)));
    }
    return text_list(arena, parts, page_limit(page, parts.n, KINDS_SHOWN));
}

void census_print(Census *census, const char *config, size_t warnings)
{
    Page *page = census->page;
    grid_print(&census->objects);
    page_gap(page);
    story_begin_verdict(page, 0, TONE_GOOD);
    page_print(page, TONE_STRONG, "No errors%s.",
               warnings ? arena_printf(&page->arena, ", %s", text_count(&page->arena, warnings, "warning")) : "");
    page_end(page);
    if (config)
        page_line(page, 2, TONE_PLAIN, "Checked the scheduler configuration in %s.", config);
    if (census->stored.total)
        page_line(page, 2, TONE_PLAIN, "Checked %s: %s.", text_count(&page->arena, census->stored.total, "object"),
                  describe(page, &census->stored));
    if (census->unknown.total)
        page_line(page, 2, TONE_WARNING, "Passed over %s: %s.",
                  text_count(&page->arena, census->unknown.total, "custom resource"), describe(page, &census->unknown));
}
