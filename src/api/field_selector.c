#include "api/field_selector.h"

/* Takes a value up to its comma. A backslash escapes a comma, an equals sign or itself. NULL if it is malformed. */
static const char *take_value(Arena *arena, const char **text)
{
    g_autoptr(GString) value = g_string_new(NULL);
    for (; **text && **text != ','; ++*text) {
        bool is_escaped = **text == '\\';
        *text += is_escaped;
        if (is_escaped ? !**text || !strchr("\\,=", **text) : **text == '=')
            return NULL;
        g_string_append_c(value, **text);
    }
    return arena_strdup(arena, value->str);
}

bool field_selector_parse(Arena *arena, const char *text, FieldTerms *terms, GError **error)
{
    for (const char *at = text; *(at += strspn(at, ","));) {
        const char *start = at;
        at += strcspn(at, "=,");
        bool is_negated = at > start && at[-1] == '!';
        const char *path = arena_strndup(arena, start, at - start - is_negated);
        if (*at != '=')
            return error_set(error, BERTH_ERROR_USAGE, "invalid selector: '%s'; can't understand '%s'", text, path);
        at += !is_negated && at[1] == '=' ? 2 : 1;
        const char *value = take_value(arena, &at);
        if (!value)
            return error_set(error, BERTH_ERROR_USAGE, "invalid field selector: the value of %s is badly escaped",
                             path);
        span_append(arena, *terms, (FieldTerm){path, value, is_negated});
    }
    return true;
}
