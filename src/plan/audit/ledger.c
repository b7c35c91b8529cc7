#include "plan/audit/ledger.h"

#define SEPARATORS ", \t\r\n"

Ledger ledger_new(Arena *arena)
{
    return (Ledger){
        .arena = arena,
        .audit = arena_new(arena, Audit, 1),
        .by_id = g_hash_table_new(g_str_hash, g_str_equal),
        .waivers = g_hash_table_new(g_str_hash, g_str_equal),
        .noted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
}

void ledger_clear(Ledger *ledger)
{
    g_hash_table_unref(ledger->by_id);
    g_hash_table_unref(ledger->waivers);
    g_hash_table_unref(ledger->noted);
}

const char *ledger_subject(Arena *arena, const char *namespace, const char *kind, const char *name)
{
    return arena_printf(arena, "%s%s%s/%s", namespace, *namespace ? "/" : "", kind, name);
}

static char *new_id(RuleId rule, const char *subject, const char *key)
{
    return g_strconcat(audit_rules[rule].id, ":", subject, *key ? ":" : "", key, NULL);
}

Finding *ledger_find(const Ledger *ledger, RuleId rule, const char *subject, const char *key)
{
    g_autofree char *id = new_id(rule, subject, key);
    return g_hash_table_lookup(ledger->by_id, id);
}

Finding *ledger_open(Ledger *ledger, RuleId rule, const char *subject, const char *key, Severity severity)
{
    g_autofree char *id = new_id(rule, subject, key);
    Finding *finding = g_hash_table_lookup(ledger->by_id, id);
    if (!finding) {
        Arena *arena = ledger->arena;
        finding = arena_new(arena, Finding, 1);
        *finding = (Finding){arena_strdup(arena, id), &audit_rules[rule], severity, arena_strdup(arena, subject)};
        g_hash_table_insert(ledger->by_id, (char *)finding->id, finding);
        span_append(arena, ledger->findings, finding);
    }
    if (severity > finding->severity) {
        finding->severity = severity;
        finding->message = NULL;
    }
    return finding;
}

Finding *ledger_add(Ledger *ledger, RuleId rule, const char *subject, const char *key, Severity severity,
                    const char *message, const char *cause)
{
    Finding *finding = ledger_open(ledger, rule, subject, key, severity);
    if (!finding->message) {
        finding->message = arena_strdup(ledger->arena, message);
        finding->cause = arena_strdup(ledger->arena, cause);
    }
    return finding;
}

void ledger_note(Ledger *ledger, const char *subject, const char *message)
{
    Arena *arena = ledger->arena;
    if (g_hash_table_add(ledger->noted, g_strconcat(subject, "\n", message, NULL)))
        span_append(arena, ledger->audit->notes, (Note){arena_strdup(arena, subject), arena_strdup(arena, message)});
}

void ledger_waive(Ledger *ledger, const char *subject, const Value *metadata)
{
    Arena *arena = ledger->arena;
    const char *text = value_text(value_get(value_get(metadata, "annotations"), ANNOTATION_AUDIT_IGNORE));
    while (*(text += strspn(text, SEPARATORS))) {
        const char *pattern = arena_strndup(arena, text, strcspn(text, SEPARATORS));
        text += strlen(pattern);
        g_autoptr(GError) error = NULL;
        if (!audit_check_ignore(pattern, &error))
            ledger_note(ledger, subject, arena_printf(arena, ANNOTATION_AUDIT_IGNORE ": %s", error->message));
        Words *patterns = g_hash_table_lookup(ledger->waivers, subject);
        if (!patterns) {
            patterns = arena_new(arena, Words, 1);
            g_hash_table_insert(ledger->waivers, arena_strdup(arena, subject), patterns);
        }
        span_append(arena, *patterns, pattern);
    }
}

static bool any_covers(const Words *patterns, const Finding *finding)
{
    for (size_t i = 0; patterns && i < patterns->n; i++) {
        if (rules_pattern_covers(patterns->items[i], finding))
            return true;
    }
    return false;
}

static bool is_waived(const Ledger *ledger, const Finding *finding)
{
    const char *subject = finding->subject;
    g_autofree char *namespace = g_strdup_printf("Namespace/%.*s", (int)strcspn(subject, "/"), subject);
    return any_covers(g_hash_table_lookup(ledger->waivers, subject), finding) ||
           any_covers(g_hash_table_lookup(ledger->waivers, namespace), finding);
}

static int compare_findings(const void *first, const void *second)
{
    const Finding *a = *(Finding *const *)first, *b = *(Finding *const *)second;
    if (a->severity != b->severity)
        return a->severity > b->severity ? -1 : 1;
    if (a->rule != b->rule)
        return a->rule < b->rule ? -1 : 1;
    return strcmp(a->id, b->id);
}

const Audit *ledger_close(Ledger *ledger, Words ignore)
{
    Audit *audit = ledger->audit;
    if (ledger->findings.n > 1)
        qsort(ledger->findings.items, ledger->findings.n, sizeof(void *), compare_findings);
    SPAN_EACH (entry, ledger->findings) {
        const Finding *finding = *entry;
        if (any_covers(&ignore, finding) || is_waived(ledger, finding)) {
            span_append(ledger->arena, audit->ignored, *finding);
        } else {
            span_append(ledger->arena, audit->findings, *finding);
            audit->counts[finding->severity]++;
        }
    }
    return audit;
}
