#include "report/plan_text.h"

#include "plan/question.h"
#include "report/difference_text.h"
#include "report/node_use.h"
#include "report/objections.h"
#include "report/workloads.h"

enum { INDENT = 2, REASONS_SHOWN = 20, PENDING_LINES = 50, NAMES_SHOWN = 2 };

static size_t count_lost(const Outcome *outcome)
{
    size_t lost = 0;
    SPAN_EACH (removal, outcome->removed)
        lost += !removal->replaced;
    return lost;
}

static size_t count_blocked_steps(const Outcome *outcome)
{
    size_t steps = 0;
    SPAN_EACH (blockage, outcome->blocked)
        steps += steps == 0 || !g_str_equal(blockage->step, blockage[-1].step);
    return steps;
}

/* Workloads that fall short with no Pending pod to show for it. */
static void print_reasons(Page *page, const Outcome *outcome)
{
    size_t seen = 0, hidden = 0;
    page_gap(page);
    SPAN_EACH (workload, outcome->workloads) {
        if (!workload->reason || (workload->pending > 0 && !workload->cannot_create))
            continue;
        if (++seen > REASONS_SHOWN && !page->wide) {
            hidden++;
            continue;
        }
        story_begin_verdict(page, 0, workload->cannot_create ? TONE_BAD : TONE_WARNING);
        page_print(page, TONE_STRONG, "%s: ", story_workload_name(&page->arena, workload));
        page_print(page, TONE_PLAIN, "%s", workload->reason);
        page_end(page);
    }
    page_left_out(page, 0, hidden, "workload");
}

static bool adds_to_pending(const WorkloadOutcome *workload)
{
    return workload->reason && !workload->only_waits && !workload->cannot_create;
}

static void print_pending_group(const Story *story, const PendingGroup *group)
{
    Page *page = story->page;
    page_gap(page);
    story_begin_verdict(page, 0, TONE_BAD);
    page_print(page, TONE_STRONG, "%s %s Pending", story_pod_names(page, group->pods, NAMES_SHOWN),
               group->pods.n == 1 ? "is" : "are");
    if (group->workload)
        page_print(page, TONE_PLAIN, " (%s %s)", group->workload->kind, group->workload->name);
    page_end(page);
    if (group->workload && adds_to_pending(group->workload))
        page_line(page, INDENT, TONE_WARNING, "%s", group->workload->reason);

    g_auto(Arena) arena = {0};
    Explanation explanation = question_explain(story->world, group->pods.items[0], story->seed, &arena);
    objections_print(page, &explanation, INDENT, DETAIL_BRIEF);
    story_print_message(page, INDENT, group->pods.items[0], group->decision, group->message);
    if (group->workload && explanation.nodes.n > 0)
        story_suggest_why(story, INDENT, group->workload);
}

static void print_pending(const Story *story, const Outcome *outcome)
{
    Page *page = story->page;
    PendingGroups groups = pending_groups(outcome, &page->arena);
    size_t last_line = page->wide ? SIZE_MAX : page->lines + PENDING_LINES, left_out = 0;
    bool has_bare_pods = false;
    for (size_t i = 0; i < groups.n; i++) {
        has_bare_pods |= !groups.items[i].workload && groups.items[i].decision == DECISION_NO_FIT;
        if (page->lines < last_line && !page->error)
            print_pending_group(story, &groups.items[i]);
        else
            left_out += groups.items[i].pods.n;
    }
    page_gap(page);
    page_left_out(page, 0, left_out, "Pending pod");
    /* Asked by name, a bare pod would be judged on the input as given, where it may well fit. */
    if (has_bare_pods || left_out > 0)
        story_suggest_why(story, 0, NULL);
}

static Texts list_troubles(Arena *arena, const Outcome *outcome)
{
    size_t lost = count_lost(outcome), refused = 0, doubts = 0;
    SPAN_EACH (workload, outcome->workloads)
        refused += workload->cannot_create;
    SPAN_EACH (note, outcome->notes)
        doubts += note->is_bad_news;
    const struct {
        size_t count;
        const char *noun, *state;
    } kinds[] = {
        {outcome->pending, "pod", "Pending"},
        {lost, "pod", "lost"},
        {refused, "workload", "unable to create pods"},
        {count_blocked_steps(outcome), "step", "blocked"},
        {doubts, "problem", "in the notes"},
    };
    Texts troubles = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (kinds[i].count > 0)
            span_append(arena, troubles,
                        arena_printf(arena, "%s %s", text_count(arena, kinds[i].count, kinds[i].noun), kinds[i].state));
    }
    return troubles;
}

const char *plan_text_headline(Arena *arena, const Outcome *outcome)
{
    Texts troubles = list_troubles(arena, outcome);
    return troubles.n ? text_list(arena, troubles, troubles.n) : "Nothing is Pending";
}

static void print_verdict(Page *page, const Outcome *outcome)
{
    Arena *arena = &page->arena;
    page_gap(page);
    story_begin_verdict(page, 0, outcome_is_bad_news(outcome) ? TONE_BAD : TONE_GOOD);
    page_print(page, TONE_STRONG, "%s.", plan_text_headline(arena, outcome));
    if (outcome->nodes.n == 0)
        page_print(page, TONE_WARNING, " The input has no nodes: add them with another -f.");
    else
        page_print(page, TONE_PLAIN, " %s scheduled on a cluster of %s.", text_count(arena, outcome->scheduled, "pod"),
                   text_count(arena, outcome->nodes.n, "node"));
    if (outcome->notes.n > 0 && !outcome_is_bad_news(outcome))
        page_print(page, TONE_WARNING, " See the %s.", outcome->notes.n == 1 ? "note" : "notes");
    page_end(page);
}

static void print_steps(const Story *story, const Rehearsal *rehearsal)
{
    Page *page = story->page;
    Removals earlier = rehearsal->outcome->removed;
    earlier.n -= rehearsal->whole->removed.n;
    int64_t pending = (int64_t)rehearsal->outcome->pending;
    SPAN_EACH (change, rehearsal->whole->workloads)
        pending -= change->pending - change->pending_before;
    if (earlier.n > 0 || pending > 0)
        story_heading(page, "Before any step");
    if (pending > 0)
        page_line(page, INDENT, TONE_WARNING, "%s Pending already.", text_count(&page->arena, pending, "pod"));
    difference_print_removals(page, earlier, INDENT);
    for (size_t i = 0; i < rehearsal->steps.n; i++)
        difference_text_print(story, &rehearsal->steps.items[i], i + 1, rehearsal->steps.n);
}

void plan_text_print(const Story *story, const Outcome *outcome, const Rehearsal *rehearsal)
{
    Page *page = story->page;
    if (rehearsal)
        print_steps(story, rehearsal);
    if (!rehearsal || page->wide) {
        workloads_print(story, outcome);
        node_use_print(story, outcome);
    }
    if (!rehearsal)
        difference_print_removals(page, outcome->removed, 0);
    print_reasons(page, outcome);
    print_pending(story, outcome);
    story_print_notes(page, outcome->notes.items, outcome->notes.n);
    print_verdict(page, outcome);
}
