#include "agent/simulation/annotations.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/spelling.h"

static const Duration longest_duration = 10 * 366 * 24 * 3600L * INSTANT_SECOND;

uint64_t annotations_digest(const Value *annotations)
{
    uint64_t digest = 0;
    VALUE_EACH (annotation, annotations) {
        const char *key = annotation->key, *text = value_text(annotation);
        if (g_str_has_prefix(key, ANNOTATION_PREFIX))
            digest += hash_mix(hash_bytes(key, strlen(key)), 3 * hash_bytes(text, strlen(text)));
    }
    return digest;
}

void annotations_complain(AnnotationReader *reader, const char *key, const char *why)
{
    span_append(reader->arena, reader->complaints,
                arena_printf(reader->arena, "Ignoring the annotation %s: %s", key, why));
}

const AnnotationRule *annotations_find_rule(AnnotationReader *reader, const char *key)
{
    if (!g_str_has_prefix(key, ANNOTATION_PREFIX))
        return NULL;
    const size_t prefix = strlen(ANNOTATION_PREFIX);
    Spelling spelling = {.typed = key + prefix};
    for (const AnnotationRule *rule = reader->rules; rule->name; rule++) {
        if (g_str_equal(key, rule->name))
            return rule;
        spelling_consider(&spelling, rule->name + prefix);
    }
    if (spelling.best)
        annotations_complain(reader, key, arena_printf(reader->arena, "did you mean %s?", spelling.best - prefix));
    return NULL;
}

static bool parse_words(const char *const *words, const char *text, int64_t *bits)
{
    g_auto(GStrv) given = g_strsplit(text, ",", -1);
    for (char **word = given; *word; word++) {
        size_t i = 0;
        while (words[i] && !g_str_equal(words[i], g_strstrip(*word)))
            i++;
        if (!words[i])
            return false;
        *bits |= INT64_C(1) << i;
    }
    return true;
}

/* NULL, or what the rule takes. */
static const char *parse(Arena *arena, const AnnotationRule *rule, const char *text, int64_t *number)
{
    if (rule->takes == TAKES_SWITCH) {
        *number = g_str_equal(text, "true");
        return *number || g_str_equal(text, "false") ? NULL : "true or false";
    }
    if (rule->takes == TAKES_NUMBER)
        return g_ascii_string_to_signed(text, 10, rule->least, rule->most, number, NULL)
                   ? NULL
                   : arena_printf(arena, "a whole number from %" PRId64 " to %" PRId64, rule->least, rule->most);
    if (rule->takes == TAKES_WORDS) {
        g_autofree char *all = g_strjoinv(",", (char **)rule->words);
        return parse_words(rule->words, text, number) ? NULL : arena_printf(arena, "one or more of %s", all);
    }
    bool may_be_never = rule->takes == TAKES_DURATION_OR_NEVER;
    if (may_be_never && g_str_equal(text, "never")) {
        *number = INSTANT_NEVER;
        return NULL;
    }
    if (!duration_parse(text, number) || *number < 0)
        return may_be_never ? "a duration such as 30s or 5m, or never" : "a duration such as 30s or 5m";
    *number = MIN(*number, longest_duration);
    return NULL;
}

void annotations_read(AnnotationReader *reader, const AnnotationRule *rule, const Value *annotation, void *target)
{
    int64_t number = 0;
    const char *text = value_text(annotation), *takes = parse(reader->arena, rule, text, &number);
    if (takes)
        annotations_complain(reader, annotation->key,
                             arena_printf(reader->arena, "it takes %s, not \"%s\"", takes, text));
    else
        memcpy((char *)target + rule->offset, &number, sizeof number);
}
