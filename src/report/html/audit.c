#include "report/html/island.h"

static void add_words(Island *island, Value *entry, const char *key, Words words, bool for_shell)
{
    Value *list = island_add(island, entry, key, VALUE_LIST);
    SPAN_EACH (word, words)
        value_append(list, island_share_text(island, for_shell ? text_shell_word(&island->arena, *word) : *word));
}

static void add_finding(Island *island, Value *list, const Finding *finding)
{
    Value *entry = island_add(island, list, NULL, VALUE_MAP);
    island_add_text(island, entry, "id", finding->id);
    island_add_text(island, entry, "subject", finding->subject);
    island_add_text(island, entry, "message", finding->message);
    island_add_text(island, entry, "cause", finding->cause);
    add_words(island, entry, "steps", finding->steps, true);
    add_words(island, entry, "nodes", finding->nodes, false);
    add_words(island, entry, "zones", finding->zones, false);
}

/* Begins the group of a finding's rule and severity, and returns its list of findings. */
static Value *add_rule(Island *island, Value *rules, const Finding *finding)
{
    Value *entry = island_add(island, rules, NULL, VALUE_MAP);
    island_add_text(island, entry, "title", finding->rule->title);
    island_add_text(island, entry, "advice", finding->rule->advice);
    island_add_text(island, entry, "severity", severity_name(finding->severity));
    return island_add(island, entry, "findings", VALUE_LIST);
}

static void add_rules(Island *island, Value *rules, Findings findings)
{
    Value *list = NULL;
    SPAN_EACH (finding, findings) {
        if (!list || finding->rule != finding[-1].rule || finding->severity != finding[-1].severity)
            list = add_rule(island, rules, finding);
        add_finding(island, list, finding);
    }
}

void html_write_audit(const Story *story, const Audit *audit)
{
    g_auto(Arena) arena = {0};
    Tone tone = audit->counts[SEVERITY_ERROR] ? TONE_BAD : audit->counts[SEVERITY_WARNING] ? TONE_WARNING : TONE_GOOD;
    const char *headline = audit->findings.n ? text_count(&arena, audit->findings.n, "finding") : "No findings";
    g_auto(Island) island = island_new(story, "audit", tone, headline);
    Value *map = island_add(&island, island.root, "audit", VALUE_MAP);
    record_add_int(&arena, map, "scenarios", (int64_t)audit->scenarios);
    record_add_int(&arena, map, "ignored", (int64_t)audit->ignored.n);
    island_add_text(&island, map, "commandStart", arena_printf(&arena, "berth plan%s --do", story->input_flags));
    add_rules(&island, island_add(&island, map, "rules", VALUE_LIST), audit->findings);
    island_add_notes(&island, audit->notes.items, audit->notes.n);
    island_add_cluster(&island, story->world, snapshot_take(story->world, &arena));
    island_write_page(&island, story->page);
}
