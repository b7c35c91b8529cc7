#include "report/audit_record.h"

#include "report/plan_record.h"

static Value *summary_entry(Arena *arena, const Audit *audit)
{
    static const char *const kinds[SCENARIO_KIND_COUNT] = {
        [SCENARIO_NODE_LOSS] = "nodeLosses",
        [SCENARIO_ZONE_LOSS] = "zoneLosses",
        [SCENARIO_DRAIN] = "drains",
        [SCENARIO_ROLLOUT] = "rollouts",
    };
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_int(arena, entry, "findings", (int64_t)audit->findings.n);
    for (Severity severity = SEVERITY_COUNT; severity-- > 0;)
        record_add_int(arena, entry, severity_name(severity), (int64_t)audit->counts[severity]);
    record_add_int(arena, entry, "ignored", (int64_t)audit->ignored.n);
    record_add_int(arena, entry, "scenarios", (int64_t)audit->scenarios);
    for (ScenarioKind kind = 0; kind < SCENARIO_KIND_COUNT; kind++)
        record_add_int(arena, entry, kinds[kind], (int64_t)audit->scenarios_of[kind]);
    return entry;
}

static void add_words(Arena *arena, Value *entry, const char *key, Words words)
{
    Value *list = value_add(entry, key, value_new(arena, VALUE_LIST));
    SPAN_EACH (word, words)
        value_append(list, value_new_text(arena, *word));
}

static Value *finding_entry(Arena *arena, const Finding *finding)
{
    Value *entry = value_new(arena, VALUE_MAP);
    record_add_text(arena, entry, "id", finding->id);
    record_add_text(arena, entry, "rule", finding->rule->id);
    record_add_text(arena, entry, "severity", severity_name(finding->severity));
    record_add_text(arena, entry, "subject", finding->subject);
    record_add_text(arena, entry, "message", finding->message);
    record_add_text(arena, entry, "cause", finding->cause);
    record_add_text(arena, entry, "advice", finding->rule->advice);
    record_add_text(arena, entry, "do", finding->steps.n ? finding->steps.items[0] : NULL);
    add_words(arena, entry, "steps", finding->steps);
    add_words(arena, entry, "nodes", finding->nodes);
    add_words(arena, entry, "zones", finding->zones);
    return entry;
}

void audit_record_write(Record *record, const Audit *audit)
{
    g_auto(Arena) arena = {0};
    record_member(record, "summary", summary_entry(&arena, audit));
    RECORD_LIST(record, "findings", audit->findings, finding_entry);
    RECORD_LIST(record, "ignored", audit->ignored, finding_entry);
    RECORD_LIST(record, "notes", audit->notes, plan_record_note);
    record_end(record);
}
