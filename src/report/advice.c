#include "report/advice.h"

#include "report/record.h"

enum { NAMES_SHOWN = 3, NUMBER_WIDTH = 3 };

static const char *describe_result(Arena *arena, const Fix *fix)
{
    if (fix->is_complete && fix->desired == 1)
        return arena_printf(arena, "The pod then lands on %s.", fix->node);
    const char *desired = text_number(arena, fix->desired);
    if (fix->is_complete)
        return arena_printf(arena, "A pod then lands on %s, and all %s are placed.", fix->node, desired);
    if (fix->placed >= fix->desired)
        return arena_printf(arena, "A pod then lands on %s, but the rollout does not finish.", fix->node);
    return arena_printf(arena, "A pod then lands on %s, but only %s of %s are placed.", fix->node,
                        text_number(arena, fix->placed), desired);
}

static void add_names(Arena *arena, Texts *sentences, const char *heading, Lines names)
{
    if (names.n > 0)
        span_append(
            arena, *sentences,
            arena_printf(arena, "%s: %s.", heading, text_list(arena, (Texts){names.items, names.n}, NAMES_SHOWN)));
}

static Texts describe_effects(Arena *arena, const Fix *fix)
{
    const FixEffects *effects = &fix->effects;
    Texts sentences = {0};
    if (effects->restarted > 0)
        span_append(arena, sentences,
                    arena_printf(arena, "It restarts %s.", text_count(arena, (size_t)effects->restarted, "pod")));
    if (effects->lowest_ready < effects->ready_before)
        span_append(arena, sentences,
                    arena_printf(arena, "Ready pods drop from %s to %s on the way.",
                                 text_number(arena, effects->ready_before), text_number(arena, effects->lowest_ready)));
    add_names(arena, &sentences, "Removed and replaced", effects->evicted);
    add_names(arena, &sentences, "Lost for good", effects->lost);
    add_names(arena, &sentences, "Newly Pending", effects->now_pending);
    add_names(arena, &sentences, "Also placed", effects->also_placed);
    SPAN_EACH (caveat, fix->caveats)
        span_append(arena, sentences, *caveat);
    return sentences;
}

/* Never broken, so that it can be copied. */
static void print_verbatim(Page *page, size_t indent, const char *text)
{
    page_begin(page, indent, indent);
    page_put(page, TONE_COMMAND, text);
    page_end(page);
}

static void print_command(const Story *story, size_t indent, const char *command)
{
    static const char kubectl[] = "kubectl";
    if (g_str_has_prefix(command, kubectl))
        command = arena_printf(&story->page->arena, "%s%s%s", kubectl, story->kubectl_flags, command + strlen(kubectl));
    print_verbatim(story->page, indent, command);
}

static void print_preview(const Story *story, size_t indent, Lines steps)
{
    Page *page = story->page;
    page_begin(page, indent, indent);
    page_put(page, TONE_FAINT, "Preview: ");
    page_put(page, TONE_COMMAND, "berth plan");
    page_put(page, TONE_COMMAND, story->input_flags);
    SPAN_EACH (step, steps)
        page_put(page, TONE_COMMAND, arena_printf(&page->arena, " --do %s", text_shell_word(&page->arena, *step)));
    page_end(page);
}

static void print_instructions(const Story *story, const Fix *fix, size_t indent)
{
    Page *page = story->page;
    SPAN_EACH (command, fix->commands)
        print_command(story, indent, *command);
    SPAN_EACH (step, fix->steps) {
        if (g_str_has_prefix(*step, FIX_STEP_RUN))
            print_command(story, indent, *step + strlen(FIX_STEP_RUN));
        else
            page_line(page, indent, TONE_PLAIN, "%s", *step);
    }
    g_auto(GStrv) lines = g_strsplit(fix->manifest ? fix->manifest : "", "\n", -1);
    for (char **line = lines; *line && **line; line++)
        print_verbatim(page, indent + 2, *line);
    if (fix->commands.n == 0 && fix->preview.n > 0)
        print_preview(story, indent, fix->preview);
}

static void print_fix(const Story *story, const Fix *fix, size_t number, size_t indent)
{
    Page *page = story->page;
    size_t body = indent + NUMBER_WIDTH;
    page_begin(page, indent, body);
    page_print(page, TONE_STRONG, "%zu. %s.", number, fix->summary);
    page_end(page);
    print_instructions(story, fix, body);
    page_begin(page, body, body);
    page_print(page, fix->is_complete ? TONE_GOOD : TONE_WARNING, "%s", describe_result(&page->arena, fix));
    Texts effects = describe_effects(&page->arena, fix);
    SPAN_EACH (sentence, effects)
        page_print(page, fix->effects.lost.n ? TONE_WARNING : TONE_FAINT, " %s", *sentence);
    page_end(page);
}

void advice_print(const Story *story, const Advice *advice, size_t indent)
{
    Page *page = story->page;
    page_gap(page);
    if (advice->resolves)
        page_line(page, indent, TONE_PLAIN, "No fix is needed: once the cluster settles, this pod is placed.");
    if (advice->vanishes)
        page_line(page, indent, TONE_PLAIN,
                  "No fix was sought: its controller removes this pod. Ask about the workload.");
    if (advice->fixes.n > 0)
        page_line(page, indent, TONE_PLAIN, "Fixes that berth has tried, least invasive first:");
    for (size_t i = 0; i < advice->fixes.n; i++)
        print_fix(story, &advice->fixes.items[i], i + 1, indent);
    if (advice->is_cut_short && advice->trials == 0)
        page_line(page, indent, TONE_FAINT, "No fix was sought, to keep this run short: ask about it by name.");
    else if (advice->is_cut_short)
        page_line(page, indent, TONE_FAINT, "The search for fixes stopped after %s; there may be %s.",
                  text_count(&page->arena, advice->trials, "trial"), advice->fixes.n ? "others" : "one");
    else if (advice->was_sought && advice->fixes.n == 0)
        page_line(page, indent, TONE_FAINT, "berth found no fix.");
}

static void add_list(Arena *arena, Value *map, const char *key, const char *const *items, size_t n)
{
    Value *list = value_ensure(arena, map, key, VALUE_LIST);
    for (size_t i = 0; i < n; i++)
        value_append(list, value_new_text(arena, items[i]));
}

#define ADD_LIST(arena, map, key, span) add_list(arena, map, key, (span).items, (span).n)

static Value *fix_entry(Arena *arena, const Fix *fix)
{
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "summary", fix->summary);
    ADD_LIST(arena, entry, "commands", fix->commands);
    record_add_text(arena, entry, "node", fix->node);
    ADD_LIST(arena, entry, "steps", fix->steps);
    record_add_text(arena, entry, "manifest", fix->manifest);
    ADD_LIST(arena, entry, "preview", fix->preview);
    value_set_bool(arena, entry, "complete", fix->is_complete);
    record_add_int(arena, entry, "desired", fix->desired);
    record_add_int(arena, entry, "placed", fix->placed);
    Value *effects = value_ensure(arena, entry, "effects", VALUE_MAP);
    record_add_int(arena, effects, "restarted", fix->effects.restarted);
    record_add_int(arena, effects, "lowestReady", fix->effects.lowest_ready);
    ADD_LIST(arena, effects, "evicted", fix->effects.evicted);
    ADD_LIST(arena, effects, "lost", fix->effects.lost);
    ADD_LIST(arena, effects, "alsoPlaced", fix->effects.also_placed);
    ADD_LIST(arena, effects, "nowPending", fix->effects.now_pending);
    ADD_LIST(arena, entry, "caveats", fix->caveats);
    return entry;
}

void advice_record(Arena *arena, Value *map, const Advice *advice)
{
    Value *fixes = value_ensure(arena, map, "fixes", VALUE_LIST);
    SPAN_EACH (fix, advice->fixes)
        value_append(fixes, fix_entry(arena, fix));
    Value *search = value_ensure(arena, map, "fixSearch", VALUE_MAP);
    record_add_int(arena, search, "trials", (int64_t)advice->trials);
    value_set_bool(arena, search, "cutShort", advice->is_cut_short);
    value_set_bool(arena, search, "resolvesItself", advice->resolves);
    value_set_bool(arena, search, "podRemoved", advice->vanishes);
}
