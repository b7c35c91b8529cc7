#include "report/audit_text.h"

enum { FINDINGS_SHOWN = 5, PLACES_SHOWN = 6, DETAIL_INDENT = 4 };

static const Tone severity_tones[SEVERITY_COUNT] = {TONE_PLAIN, TONE_WARNING, TONE_BAD};

static void print_detail(Page *page, const char *label, const char *text)
{
    page_begin(page, DETAIL_INDENT, DETAIL_INDENT + 2);
    page_print(page, TONE_FAINT, "%s: ", label);
    page_print(page, TONE_PLAIN, "%s", text);
    page_end(page);
}

static void print_places(Page *page, const char *label, Words places)
{
    if (places.n > 0)
        print_detail(
            page, label,
            text_list(&page->arena, (Texts){places.items, places.n}, page_limit(page, places.n, PLACES_SHOWN)));
}

/* Unbroken, since it is there to be copied. */
static void print_copyable(Page *page, const char *label, Tone tone, const char *text)
{
    page_begin(page, DETAIL_INDENT, DETAIL_INDENT);
    page_put(page, TONE_FAINT, label);
    page_put(page, tone, text);
    page_end(page);
}

static void print_finding(const Story *story, const Finding *finding)
{
    Page *page = story->page;
    Arena *arena = &page->arena;
    page_begin(page, 2, DETAIL_INDENT + 2);
    page_print(page, TONE_STRONG, "%s", finding->subject);
    page_print(page, TONE_PLAIN, ": %s", finding->message);
    page_end(page);
    if (*finding->cause)
        print_detail(page, "Why", finding->cause);
    if (finding->steps.n == 0 || finding->nodes.n + finding->zones.n > 1) { /* Or else the message has named it. */
        print_places(page, "Nodes", finding->nodes);
        print_places(page, "Zones", finding->zones);
    }
    if (finding->steps.n > 0)
        print_copyable(page, "See: ", TONE_COMMAND,
                       arena_printf(arena, "berth plan%s --do %s", story->input_flags,
                                    text_shell_word(arena, finding->steps.items[0])));
    print_copyable(page, "Id: ", TONE_FAINT, finding->id);
}

/* The findings share a severity and a rule. */
static void print_group(const Story *story, const Finding *findings, size_t n)
{
    Page *page = story->page;
    page_gap(page);
    page_begin(page, 0, 2);
    page_print(page, severity_tones[findings->severity], "%s: ", severity_name(findings->severity));
    page_print(page, TONE_STRONG, "%s", findings->rule->title);
    page_print(page, TONE_FAINT, " [%s]", findings->rule->id);
    page_end(page);
    size_t shown = page_limit(page, n, FINDINGS_SHOWN);
    for (size_t i = 0; i < shown; i++)
        print_finding(story, &findings[i]);
    page_left_out(page, 2, n - shown, "finding");
    page_line(page, 2, TONE_GOOD, "%s", findings->rule->advice);
}

static void print_ignored(Page *page, Findings ignored)
{
    if (!page->wide || ignored.n == 0)
        return;
    story_heading(page, "Ignored");
    SPAN_EACH (finding, ignored)
        page_line(page, 2, TONE_FAINT, "%s", finding->id);
}

static void print_scenarios(Page *page, const Audit *audit)
{
    Arena *arena = &page->arena;
    const size_t *of = audit->scenarios_of;
    if (audit->scenarios > 0)
        page_line(page, 0, TONE_PLAIN, "Tried %s: the loss of %s and of %s, %s and %s.",
                  text_count(arena, audit->scenarios, "scenario"), text_count(arena, of[SCENARIO_NODE_LOSS], "node"),
                  text_count(arena, of[SCENARIO_ZONE_LOSS], "zone"), text_count(arena, of[SCENARIO_DRAIN], "drain"),
                  text_count(arena, of[SCENARIO_ROLLOUT], "rollout"));
}

static void print_verdict(Page *page, const Audit *audit)
{
    Arena *arena = &page->arena;
    const size_t *counts = audit->counts;
    story_begin_verdict(page, 0, counts[SEVERITY_ERROR] ? TONE_BAD : audit->findings.n ? TONE_WARNING : TONE_GOOD);
    if (audit->findings.n == 0)
        page_print(page, TONE_STRONG, "No findings");
    else
        page_print(page, TONE_STRONG, "%s: %s, %s and %s info", text_count(arena, audit->findings.n, "finding"),
                   text_count(arena, counts[SEVERITY_ERROR], "error"),
                   text_count(arena, counts[SEVERITY_WARNING], "warning"),
                   text_number(arena, (int64_t)counts[SEVERITY_INFO]));
    if (audit->ignored.n > 0)
        page_print(page, TONE_PLAIN, "; %s ignored", text_number(arena, (int64_t)audit->ignored.n));
    page_end(page);
}

void audit_text_print(const Story *story, const Audit *audit)
{
    Page *page = story->page;
    const Finding *findings = audit->findings.items;
    for (size_t start = 0, end = 0; start < audit->findings.n; start = end) {
        while (end < audit->findings.n && findings[end].rule == findings[start].rule &&
               findings[end].severity == findings[start].severity)
            end++;
        print_group(story, &findings[start], end - start);
    }
    print_ignored(page, audit->ignored);
    story_print_notes(page, audit->notes.items, audit->notes.n);
    page_gap(page);
    print_scenarios(page, audit);
    print_verdict(page, audit);
}
