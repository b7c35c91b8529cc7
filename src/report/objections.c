#include "report/objections.h"

#include "report/story.h"

enum { NAMES_SHOWN = 4, FACTS_SHOWN = 3 };

static const struct {
    size_t groups, rules;
} limits[] = {[DETAIL_BRIEF] = {3, 3}, [DETAIL_FULL] = {10, 10}};

typedef struct {
    Arena *arena;
    GHashTable *numbers; /* From a text to its group, counted from 1. */
    NodeGroups groups;   /* In the order of first sight. */
} Grouping;

static Grouping grouping_new(Arena *arena)
{
    GHashTable *numbers = g_hash_table_new(g_str_hash, g_str_equal);
    arena_defer(arena, (GDestroyNotify)g_hash_table_unref, numbers);
    return (Grouping){arena, numbers};
}

static void grouping_add(Grouping *grouping, const char *text, const NodeReport *node)
{
    size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(grouping->numbers, text));
    if (number == 0) {
        char *kept = arena_strdup(grouping->arena, text);
        span_append(grouping->arena, grouping->groups, (NodeGroup){kept});
        number = grouping->groups.n;
        g_hash_table_insert(grouping->numbers, kept, GSIZE_TO_POINTER(number));
    }
    span_append(grouping->arena, grouping->groups.items[number - 1].nodes, node);
}

static int compare_names(const void *a, const void *b)
{
    return text_compare_naturally((*(const NodeReport *const *)a)->node->meta.name,
                                  (*(const NodeReport *const *)b)->node->meta.name);
}

/* Each plugin that objects is one thing to change, and a harder one where no eviction can help. */
static size_t distance(const NodeGroup *group)
{
    size_t costs[PLUGIN_COUNT] = {0}, sum = 0;
    SPAN_EACH (objection, group->nodes.items[0]->objections)
        costs[objection->plugin] = MAX(costs[objection->plugin], objection->preemption_helps ? 2U : 3U);
    for (PluginId plugin = 0; plugin < PLUGIN_COUNT; plugin++)
        sum += costs[plugin];
    return sum * PLUGIN_COUNT + group->nodes.items[0]->objections.n;
}

static int compare_distances(const void *a, const void *b)
{
    const NodeGroup *first = a, *second = b;
    if (distance(first) != distance(second))
        return distance(first) < distance(second) ? -1 : 1;
    if (first->nodes.n != second->nodes.n)
        return first->nodes.n < second->nodes.n ? -1 : 1;
    return compare_names(first->nodes.items, second->nodes.items);
}

static int compare_sizes(const void *a, const void *b)
{
    const NodeGroup *first = a, *second = b;
    if (first->nodes.n != second->nodes.n)
        return first->nodes.n > second->nodes.n ? -1 : 1;
    return strcmp(first->text, second->text);
}

static void sort_groups(NodeGroups groups, int (*compare)(const void *, const void *))
{
    if (groups.n > 1)
        qsort(groups.items, groups.n, sizeof *groups.items, compare);
}

NodeGroups objections_group(Arena *arena, const Explanation *explanation)
{
    Grouping grouping = grouping_new(arena);
    g_autoptr(GString) rules = g_string_new(NULL);
    SPAN_EACH (node, explanation->nodes) {
        g_string_truncate(rules, 0);
        SPAN_EACH (objection, node->objections)
            g_string_append_c(g_string_append(rules, objection->rule), '\n');
        if (node->objections.n > 0)
            grouping_add(&grouping, rules->str, node);
    }
    SPAN_EACH (group, grouping.groups)
        qsort(group->nodes.items, group->nodes.n, sizeof *group->nodes.items, compare_names);
    sort_groups(grouping.groups, compare_distances);
    return grouping.groups;
}

static const char *node_names(Page *page, const NodeGroup *group, size_t limit)
{
    size_t shown = page_limit(page, group->nodes.n, limit);
    Texts names = {arena_new(&page->arena, const char *, shown), group->nodes.n};
    for (size_t i = 0; i < shown; i++)
        names.items[i] = group->nodes.items[i]->node->meta.name;
    return text_list(&page->arena, names, shown);
}

static void print_facts(Page *page, NodeGroups facts, size_t indent)
{
    size_t shown = page_limit(page, facts.n, FACTS_SHOWN), hidden = 0;
    for (size_t i = 0; i < facts.n; i++) {
        const NodeGroup *fact = &facts.items[i];
        if (i >= shown) {
            hidden += fact->nodes.n;
            continue;
        }
        page_begin(page, indent, indent + 2);
        page_print(page, TONE_FAINT, "%s: ", node_names(page, fact, 2));
        page_print(page, TONE_PLAIN, "%s", fact->text);
        page_end(page);
    }
    page_left_out(page, indent, hidden, "node");
}

/* The nodes of a group have the same rules, so a place in their objections names one. "" past the last. */
static const char *fact_at(const NodeReport *node, size_t place)
{
    return place < node->objections.n ? node->objections.items[place].fact : "";
}

/* Replicas that repel each other break two rules by the same facts, which are then told once. */
static bool next_rule_has_same_facts(const NodeGroup *group, size_t place)
{
    SPAN_EACH (node, group->nodes) {
        if (!g_str_equal(fact_at(*node, place), fact_at(*node, place + 1)))
            return false;
    }
    return true;
}

static void print_rule(Page *page, Arena *arena, const NodeGroup *group, size_t place, size_t indent, Detail detail)
{
    const Objection *objection = &group->nodes.items[0]->objections.items[place];
    Grouping grouping = grouping_new(arena);
    SPAN_EACH (node, group->nodes) {
        if (*fact_at(*node, place))
            grouping_add(&grouping, fact_at(*node, place), *node);
    }
    NodeGroups facts = next_rule_has_same_facts(group, place) ? (NodeGroups){0} : grouping.groups;
    bool is_shared = facts.n == 1 && facts.items[0].nodes.n == group->nodes.n;
    bool is_sampled =
        detail == DETAIL_BRIEF && facts.n > 0 && page_limit(page, group->nodes.n, FACTS_SHOWN) < group->nodes.n;
    story_begin_verdict(page, indent, TONE_BAD);
    page_print(page, TONE_PLAIN, "%s", objection->rule);
    if (is_shared)
        page_print(page, TONE_PLAIN, " (%s)", objection->fact);
    else if (is_sampled)
        page_print(page, TONE_PLAIN, " (on %s: %s)", facts.items[0].nodes.items[0]->node->meta.name,
                   facts.items[0].text);
    if (page->wide)
        page_print(page, TONE_FAINT, " [%s]", plugin_name(objection->plugin));
    page_end(page);
    if (!is_shared && !is_sampled)
        print_facts(page, facts, indent + 4);
}

static void print_group(Page *page, Arena *arena, const NodeGroup *group, size_t indent, Detail detail)
{
    Objections objections = group->nodes.items[0]->objections;
    page_begin(page, indent, indent + 4);
    page_print(page, TONE_STRONG, "%s: ", text_count(arena, group->nodes.n, "node"));
    page_print(page, TONE_PLAIN, "%s", node_names(page, group, NAMES_SHOWN));
    page_end(page);
    for (size_t place = 0; place < objections.n; place++)
        print_rule(page, arena, group, place, indent + 2, detail);
}

static void print_remainder(Page *page, Arena *arena, NodeGroups rest, size_t indent, Detail detail)
{
    Grouping rules = grouping_new(arena);
    size_t nodes = 0;
    SPAN_EACH (group, rest) {
        nodes += group->nodes.n;
        SPAN_EACH (node, group->nodes) {
            SPAN_EACH (objection, (*node)->objections)
                grouping_add(&rules, objection->rule, *node);
        }
    }
    sort_groups(rules.groups, compare_sizes);
    page_line(page, indent, TONE_STRONG, "%s, by rule:", text_count(arena, nodes, "other node"));
    size_t shown = page_limit(page, rules.groups.n, limits[detail].rules);
    for (size_t i = 0; i < shown; i++) {
        story_begin_verdict(page, indent + 2, false);
        page_print(page, TONE_PLAIN, "%s", rules.groups.items[i].text);
        page_print(page, TONE_FAINT, " (%s)", text_count(arena, rules.groups.items[i].nodes.n, "node"));
        page_end(page);
    }
    page_left_out(page, indent + 2, rules.groups.n - shown, "rule");
}

void objections_print(Page *page, const Explanation *explanation, size_t indent, Detail detail)
{
    g_auto(Arena) arena = {0};
    NodeGroups groups = objections_group(&arena, explanation);
    size_t shown = page_limit(page, groups.n, limits[detail].groups);
    for (size_t i = 0; i < shown; i++)
        print_group(page, &arena, &groups.items[i], indent, detail);
    if (shown < groups.n)
        print_remainder(page, &arena, (NodeGroups){groups.items + shown, groups.n - shown}, indent, detail);
}
