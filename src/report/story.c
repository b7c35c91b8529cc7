#include "report/story.h"

#include "plan/target.h"

enum { NOTES_SHOWN = 20 };

const char *story_workload_name(Arena *arena, const WorkloadOutcome *workload)
{
    return arena_printf(arena, "%s %s/%s", workload->kind, workload->namespace, workload->name);
}

const char *story_pod_names(Page *page, Pods pods, size_t limit)
{
    size_t shown = page_limit(page, pods.n, limit);
    Texts names = {arena_new(&page->arena, const char *, shown), pods.n};
    for (size_t i = 0; i < shown; i++)
        names.items[i] = object_key(&page->arena, &pods.items[i]->meta);
    return text_list(&page->arena, names, shown);
}

static int compare_names(const void *a, const void *b)
{
    return text_compare_naturally(*(const char *const *)a, *(const char *const *)b);
}

const char *story_placement(Page *page, Pods pods, size_t limit)
{
    Texts nodes, runs = {0};
    span_reserve(&page->arena, nodes, pods.n);
    SPAN_EACH (pod, pods) {
        if (*(*pod)->node)
            *span_next(nodes) = (*pod)->node;
    }
    qsort(nodes.items, nodes.n, sizeof *nodes.items, compare_names);
    for (size_t start = 0, end = 0; start < nodes.n; start = end) {
        Symbol node = nodes.items[start];
        while (end < nodes.n && nodes.items[end] == node)
            end++;
        const char *times = page_glyph(page, GLYPH_TIMES);
        span_append(&page->arena, runs,
                    end - start > 1 ? arena_printf(&page->arena, "%s %s%zu", node, times, end - start) : node);
    }
    return text_list(&page->arena, runs, page_limit(page, runs.n, limit));
}

void story_heading(Page *page, const char *heading)
{
    page_gap(page);
    page_line(page, 0, TONE_STRONG, "%s", heading);
}

void story_begin_verdict(Page *page, size_t indent, Tone tone)
{
    page_begin(page, indent, indent + 2);
    page_put(page, tone,
             page_glyph(page, tone == TONE_GOOD  ? GLYPH_GOOD
                              : tone == TONE_BAD ? GLYPH_BAD
                                                 : GLYPH_WARNING));
    page_skip_to(page, indent + 2);
}

void story_print_message(Page *page, size_t indent, const Pod *pod, DecisionKind decision, const char *message)
{
    Symbols gates = pod->spec->gates;
    if (decision == DECISION_GATED)
        page_line(page, indent, TONE_WARNING, "%s: %s", message,
                  text_list(&page->arena, (Texts){gates.items, gates.n}, gates.n));
    else if (decision == DECISION_NOT_MODELLED)
        page_line(page, indent, TONE_WARNING, "%s", message);
    else
        page_line(page, indent, TONE_FAINT, "kube-scheduler: %s", message);
}

void story_suggest_why(const Story *story, size_t indent, const WorkloadOutcome *workload)
{
    Page *page = story->page;
    page_begin(page, indent, indent);
    page_put(page, TONE_FAINT, "More, with fixes: ");
    page_put(page, TONE_COMMAND, "berth why");
    if (workload) {
        page_put(page, TONE_PLAIN, " ");
        page_put(page, TONE_COMMAND,
                 text_shell_word(&page->arena, target_text(&page->arena, workload, story->namespace)));
    }
    page_put(page, TONE_COMMAND, story->input_flags);
    page_end(page);
}

static void print_note(Page *page, const Note *note)
{
    page_begin(page, 2, 4);
    if (*note->subject)
        page_print(page, TONE_PLAIN, "%s: ", note->subject);
    page_print(page, note->is_bad_news ? TONE_BAD : TONE_WARNING, "%s", note->message);
    page_end(page);
}

void story_print_notes(Page *page, const Note *notes, size_t n)
{
    if (n == 0)
        return;
    story_heading(page, "Notes");
    size_t room = page_limit(page, n, NOTES_SHOWN), hidden = 0;
    for (size_t i = 0; i < n; i++) {
        if (i < room || notes[i].is_bad_news)
            print_note(page, &notes[i]);
        else
            hidden++;
    }
    page_left_out(page, 2, hidden, "note");
}
