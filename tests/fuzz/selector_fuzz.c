#include "api/selector_syntax.h"
#include "fuzz.h"

/* NULL for what is no selector. */
static const char *respell(Arena *arena, const char *text)
{
    Selector selector;
    g_autoptr(GError) error = NULL;
    bool is_sound = selector_parse(arena, text, &selector, &error);
    expect_result_or_error(is_sound ? text : NULL, &error);
    if (!is_sound)
        return NULL;
    g_autoptr(GString) spelled = g_string_new(NULL);
    for (size_t i = 0; i < selector.n; i++)
        requirement_format(g_string_append(spelled, i ? "," : ""), &selector.items[i]);
    return arena_strdup(arena, spelled->str);
}

void fuzz(Arena *arena, Bytes text)
{
    const char *spelled = respell(arena, text.data);
    if (spelled)
        g_assert_cmpstr(respell(arena, spelled), ==, spelled);
}
