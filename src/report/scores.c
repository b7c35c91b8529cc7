#include "report/scores.h"

#include "report/grid.h"

enum { ROWS_SHOWN = 8, TIED_NAMES_SHOWN = 4 };

static const struct {
    const char *title, *meaning;
} scorers[PLUGIN_COUNT] = {
    [PLUGIN_TAINT_TOLERATION] = {"TAINTS", "PreferNoSchedule taints"},
    [PLUGIN_NODE_AFFINITY] = {"NODE-AFF", "preferred node affinity"},
    [PLUGIN_NODE_RESOURCES_FIT] = {"RESOURCES", "resource use"},
    [PLUGIN_VOLUME_BINDING] = {"VOLUMES", "volume capacity"},
    [PLUGIN_POD_TOPOLOGY_SPREAD] = {"SPREAD", "topology spread"},
    [PLUGIN_INTER_POD_AFFINITY] = {"POD-AFF", "pod affinity"},
    [PLUGIN_BALANCED_ALLOCATION] = {"BALANCE", "balance of resources"},
    [PLUGIN_IMAGE_LOCALITY] = {"IMAGES", "images already pulled"},
};

typedef SPAN(const NodeReport *) Ranking;

static int compare_ranks(const void *a, const void *b, void *winner)
{
    const NodeReport *first = *(const NodeReport *const *)a, *second = *(const NodeReport *const *)b;
    if (first->node == winner || second->node == winner)
        return (second->node == winner) - (first->node == winner);
    if (first->score != second->score)
        return first->score > second->score ? -1 : 1;
    return text_compare_naturally(first->node->meta.name, second->node->meta.name);
}

static Ranking rank(Arena *arena, const Explanation *explanation)
{
    Ranking ranking;
    span_reserve(arena, ranking, explanation->nodes.n);
    SPAN_EACH (node, explanation->nodes) {
        if (node->objections.n == 0)
            *span_next(ranking) = node;
    }
    qsort_r(ranking.items, ranking.n, sizeof *ranking.items, compare_ranks, (void *)explanation->decision.node);
    return ranking;
}

static void add_row(Grid *grid, const Explanation *explanation, const NodeReport *node, const NodeReport *winner)
{
    Page *page = grid->page;
    bool is_winner = node == winner, is_tied = !explanation->took_nomination && node->score == winner->score;
    grid_cell(grid, is_winner ? TONE_GOOD : TONE_PLAIN,
              arena_printf(&page->arena, "%s %s",
                           is_winner ? page_glyph(page, GLYPH_WINNER)
                           : is_tied ? "="
                                     : " ",
                           node->node->meta.name));
    grid_cell(grid, TONE_STRONG, text_number(&page->arena, node->score));
    for (PluginId plugin = 0; plugin < PLUGIN_COUNT; plugin++) {
        int64_t lead = node->scores[plugin] - winner->scores[plugin];
        Tone tone = lead > 0 ? TONE_GOOD : lead < 0 ? TONE_WARNING : TONE_PLAIN;
        if (explanation->scored[plugin])
            grid_cell(grid, tone, text_number(&page->arena, node->scores[plugin]));
    }
}

static void print_table(Page *page, const Explanation *explanation, Ranking ranking, Symbol current, size_t indent)
{
    Grid grid = {.page = page, .indent = indent};
    grid_column(&grid, "  NODE", COLUMN_TEXT);
    grid_column(&grid, "SCORE", COLUMN_NUMBER);
    for (PluginId plugin = 0; plugin < PLUGIN_COUNT; plugin++) {
        if (explanation->scored[plugin])
            grid_column(&grid, scorers[plugin].title ? scorers[plugin].title : plugin_name(plugin), COLUMN_NUMBER);
    }
    size_t room = page_limit(page, ranking.n, ROWS_SHOWN), hidden = 0;
    for (size_t i = 0; i < ranking.n; i++) {
        if (i < room || ranking.items[i]->node->meta.name == current)
            add_row(&grid, explanation, ranking.items[i], ranking.items[0]);
        else
            hidden++;
    }
    grid_print(&grid);
    page_left_out(page, indent + 2, hidden, "node");
}

/* The plugins that favour a over b, the strongest first. "" for none. */
static const char *advantages(Arena *arena, const NodeReport *a, const NodeReport *b)
{
    int64_t leads[PLUGIN_COUNT];
    for (PluginId plugin = 0; plugin < PLUGIN_COUNT; plugin++)
        leads[plugin] = a->scores[plugin] - b->scores[plugin];
    for (Texts parts = {0};;) {
        PluginId best = 0;
        for (PluginId plugin = 0; plugin < PLUGIN_COUNT; plugin++)
            best = leads[plugin] > leads[best] ? plugin : best;
        if (leads[best] <= 0)
            return text_list(arena, parts, parts.n);
        span_append(arena, parts,
                    arena_printf(arena, "%s (%s +%s)", scorers[best].meaning ? scorers[best].meaning : "its score",
                                 plugin_name(best), text_number(arena, leads[best])));
        leads[best] = 0;
    }
}

static void print_duel(Page *page, const NodeReport *winner, const NodeReport *loser, size_t indent)
{
    Arena *arena = &page->arena;
    const char *against = advantages(arena, loser, winner);
    page_begin(page, indent, indent);
    page_print(page, TONE_PLAIN, "%s beats %s by %s, on %s.", winner->node->meta.name, loser->node->meta.name,
               text_count(arena, (size_t)(winner->score - loser->score), "point"), advantages(arena, winner, loser));
    if (*against)
        page_print(page, TONE_PLAIN, " That outweighs the lead of %s on %s.", loser->node->meta.name, against);
    page_end(page);
}

static void print_tie(Page *page, Ranking ranking, size_t tied, size_t indent)
{
    Texts names;
    span_reserve(&page->arena, names, tied);
    while (names.n < tied) {
        Symbol name = ranking.items[names.n]->node->meta.name;
        *span_next(names) = name;
    }
    page_line(page, indent, TONE_PLAIN,
              "%s tie at %s. kube-scheduler draws one of them at random; berth draws by --seed.",
              text_list(&page->arena, names, page_limit(page, tied, TIED_NAMES_SHOWN)),
              text_count(&page->arena, (size_t)ranking.items[0]->score, "point"));
}

static void print_reasoning(Page *page, Ranking ranking, size_t indent)
{
    size_t tied = 1;
    while (tied < ranking.n && ranking.items[tied]->score == ranking.items[0]->score)
        tied++;
    if (tied > 1)
        print_tie(page, ranking, tied, indent);
    if (tied < ranking.n)
        print_duel(page, ranking.items[0], ranking.items[tied], indent);
}

void scores_print(Page *page, const Explanation *explanation, Symbol current, size_t indent)
{
    Ranking ranking = rank(&page->arena, explanation);
    if (ranking.n < 2)
        return;
    page_gap(page);
    print_table(page, explanation, ranking, current, indent);
    page_gap(page);
    if (explanation->took_nomination)
        page_line(page, indent, TONE_PLAIN, "It is nominated for %s and fits there, so the scores do not count.",
                  explanation->decision.node->meta.name);
    else
        print_reasoning(page, ranking, indent);
}
