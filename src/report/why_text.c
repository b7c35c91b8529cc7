#include "report/why_text.h"

#include "report/advice.h"
#include "report/objections.h"
#include "report/scores.h"

enum { INDENT = 2, PODS_EXPLAINED = 25, NAMES_SHOWN = 5, PLACES_SHOWN = 12 };

static size_t count_feasible(const Explanation *explanation)
{
    size_t feasible = 0;
    SPAN_EACH (node, explanation->nodes)
        feasible += node->objections.n == 0;
    return feasible;
}

static const char *describe_choice(Arena *arena, const Explanation *explanation)
{
    size_t feasible = count_feasible(explanation);
    if (feasible == 1)
        return "the only node that fits";
    if (explanation->took_nomination)
        return "its nominated node";
    if (explanation->tied > 1)
        return arena_printf(arena, "one of %s that tie", text_count(arena, explanation->tied, "node"));
    return arena_printf(arena, "the best of %s that fit", text_count(arena, feasible, "node"));
}

static const char *describe_decision(Arena *arena, const Explanation *explanation)
{
    const Decision *decision = &explanation->decision;
    switch (decision->kind) {
    case DECISION_PLACE:
        return arena_printf(arena, "would go to %s, %s", decision->node->meta.name,
                            describe_choice(arena, explanation));
    case DECISION_PREEMPT:
        return arena_printf(arena, "fits on no node now, and would preempt %s on %s",
                            text_count(arena, decision->victims.n, "pod"), decision->node->meta.name);
    case DECISION_GATED:
        return "is held by a scheduling gate";
    case DECISION_NOT_MODELLED:
        return "is beyond what berth models";
    default:
        return explanation->nodes.n ? "fits on no node" : "fits on no node: the input has none";
    }
}

static const char *describe_requests(Arena *arena, const Pod *pod)
{
    Texts parts = {0};
    SPAN_EACH (request, pod->spec->requests) {
        if (request->value > 0)
            span_append(
                arena, parts,
                arena_printf(arena, "%s %s", request->name, amount_format(arena, request->name, request->value)));
    }
    return parts.n ? text_list(arena, parts, parts.n) : "nothing";
}

static void print_pod_facts(Page *page, const PendingGroup *group)
{
    const Pod *pod = group->pods.items[0];
    const Owner *owner = &pod->meta.owner;
    page_begin(page, INDENT, INDENT);
    if (group->workload)
        page_print(page, TONE_FAINT, "Part of %s %s. ", group->workload->kind, group->workload->name);
    else if (*owner->name && owner->kind != KIND_NODE)
        page_print(page, TONE_FAINT, "Part of %s %s. ", owner->kind_name, owner->name);
    page_print(page, TONE_FAINT, "Requests %s.", describe_requests(&page->arena, pod));
    if (pod->spec->priority)
        page_print(page, TONE_FAINT, " Priority %d.", pod->spec->priority);
    page_end(page);
    if (group->pods.n > 1)
        page_line(page, INDENT, TONE_FAINT, "The same goes for %s.",
                  story_pod_names(page, (Pods){group->pods.items + 1, group->pods.n - 1}, NAMES_SHOWN));
}

/* The question is a different one for a pod that is not simply waiting. */
static void print_premise(Page *page, const Pod *pod, QuestionKind kind)
{
    const char *state = NULL;
    if (pod->is_mirror)
        state = arena_printf(&page->arena, "It is a static pod, which %s runs without the scheduler.", pod->node);
    else if (pod_is_finished(pod))
        state = "It has finished.";
    else if (*pod->node)
        state = arena_printf(&page->arena, "It is on %s %s.", pod->node,
                             kind == QUESTION_GIVEN_POD ? "in the input" : "once the cluster has settled");
    else if (pod->meta.deleted)
        state = "It is being deleted.";
    if (state)
        page_line(page, INDENT, TONE_PLAIN, "%s This is what would happen if it were created again now.", state);
}

static void print_preemption(Page *page, const Explanation *explanation)
{
    const Decision *decision = &explanation->decision;
    page_gap(page);
    page_line(page, INDENT, TONE_STRONG, "Preemption makes room on %s by removing:", decision->node->meta.name);
    SPAN_EACH (victim, decision->victims) {
        page_begin(page, INDENT + 2, INDENT + 4);
        page_print(page, TONE_WARNING, "%s", object_key(&page->arena, &(*victim)->meta));
        page_print(page, TONE_FAINT, " (priority %d; requests %s)", (*victim)->spec->priority,
                   describe_requests(&page->arena, *victim));
        page_end(page);
    }
    if (explanation->tied > 1)
        page_line(page, INDENT, TONE_PLAIN, "%s would do equally well, and kube-scheduler may take any of them.",
                  text_count(&page->arena, explanation->tied, "node"));
}

static bool explain(const Story *story, const PendingGroup *group, const Advice *advice, QuestionKind kind)
{
    Page *page = story->page;
    g_auto(Arena) arena = {0};
    const Pod *pod = group->pods.items[0];
    Explanation explanation = question_explain(story->world, pod, story->seed, &arena);
    bool fits = explanation.decision.kind == DECISION_PLACE;
    page_gap(page);
    story_begin_verdict(page, 0, fits ? TONE_GOOD : TONE_BAD);
    page_print(page, TONE_STRONG, "%s %s.", object_key(&arena, &pod->meta), describe_decision(&arena, &explanation));
    page_end(page);
    print_pod_facts(page, group);
    print_premise(page, pod, kind);
    if (fits)
        scores_print(page, &explanation, pod->node, INDENT);
    page_gap(page);
    objections_print(page, &explanation, INDENT, DETAIL_FULL);
    if (explanation.decision.kind == DECISION_PREEMPT)
        print_preemption(page, &explanation);
    if (explanation.decision.keeps_nomination) {
        page_gap(page);
        page_line(page, INDENT, TONE_PLAIN, "It is nominated for %s, and waits for the pods that it preempted to go.",
                  pod->nominated_node);
    }
    page_gap(page);
    if (explanation.message)
        story_print_message(page, INDENT, pod, explanation.decision.kind, explanation.message);
    advice_print(story, advice, INDENT);
    return fits;
}

static void print_workload(Page *page, const WorkloadOutcome *workload)
{
    Arena *arena = &page->arena;
    page_gap(page);
    bool is_bad = workload->pending > 0 || workload->cannot_create;
    story_begin_verdict(page, 0, is_bad ? TONE_BAD : workload->reason || !workload->desired ? TONE_WARNING : TONE_GOOD);
    page_print(page, TONE_STRONG, "%s: %s of %s ready", story_workload_name(arena, workload),
               text_number(arena, workload->ready), text_count(arena, (size_t)workload->desired, "pod"));
    if (workload->pending > 0)
        page_print(page, TONE_STRONG, ", %s Pending", text_number(arena, workload->pending));
    page_print(page, TONE_STRONG, ".");
    page_end(page);
    if (workload->reason && !workload->only_waits)
        page_line(page, INDENT, workload->cannot_create ? TONE_BAD : TONE_WARNING, "%s", workload->reason);
    const char *places = story_placement(page, workload->pods, PLACES_SHOWN);
    if (*places)
        page_line(page, INDENT, TONE_PLAIN, "Placed on %s.", places);
}

static void print_all_clear(Page *page, const Question *question)
{
    story_begin_verdict(page, 0, TONE_GOOD);
    page_print(page, TONE_STRONG, "No pod is Pending: %s placed.",
               text_count(&page->arena, question->scheduled, "pod"));
    page_end(page);
}

static void print_caveat(Page *page)
{
    page_gap(page);
    page_line(page, 0, TONE_FAINT,
              "This is the input as given: other pods that are yet to be created or placed take no room. "
              "With no name, 'berth why' settles the cluster first.");
}

bool why_text_print(const Story *story, const Question *question, Counsel counsel)
{
    Page *page = story->page;
    if (question->kind == QUESTION_EVERYTHING && question->groups.n == 0 && !question->has_bad_news)
        print_all_clear(page, question);
    for (size_t i = 0; i < question->workloads.n; i++) {
        print_workload(page, &question->workloads.items[i]);
        advice_print(story, &counsel.workloads[i], INDENT);
    }
    if (question->passed_over.nodes.n > 0) {
        page_gap(page);
        page_line(page, INDENT, TONE_WARNING, "It creates no pod for these nodes:");
        objections_print(page, &question->passed_over, INDENT, DETAIL_FULL);
    }

    bool all_fit = true;
    size_t explained = page_limit(page, question->groups.n, PODS_EXPLAINED), left_out = 0;
    for (size_t i = 0; i < question->groups.n; i++) {
        if (i < explained && !page->error)
            all_fit &= explain(story, &question->groups.items[i], &counsel.groups[i], question->kind);
        else
            left_out += question->groups.items[i].pods.n;
    }
    page_gap(page);
    page_left_out(page, 0, left_out, "Pending pod");
    story_print_notes(page, question->notes.items, question->notes.n);
    if (question->others_wait)
        print_caveat(page);
    return all_fit && left_out == 0;
}
