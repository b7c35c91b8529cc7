#include "api/pair_syntax.h"

#include "api/taint.h"
#include "api/validation/syntax.h"

static char *cut_at(char *text, char separator)
{
    char *found = strchr(text, separator);
    if (found)
        *found++ = '\0';
    return found;
}

PairText pair_split(Arena *arena, const char *text)
{
    char *key = arena_strdup(arena, text);
    return (PairText){key, cut_at(key, '=')};
}

PairText pair_split_taint(Arena *arena, const char *text)
{
    char *key = arena_strdup(arena, text);
    const char *effect = cut_at(key, ':');
    return (PairText){key, cut_at(key, '='), effect};
}

const char *pair_check(Arena *arena, PairText pair)
{
    const char *of_key = syntax_label_key(pair.key), *of_value = syntax_label_value(pair.value ?: "");
    return of_key || of_value ? arena_printf(arena, "its %s %s", of_key ? "key" : "value", of_key ?: of_value) : NULL;
}

bool pair_has_effect(PairText pair)
{
    Effect effect = effect_named(pair.effect ?: "");
    return effect != EFFECT_ANY && effect != EFFECT_UNKNOWN;
}
