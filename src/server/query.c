#include "server/query.h"

#include "base/error.h"

void query_require(Arena *arena, Query *query, FieldTest test)
{
    span_append(arena, query->fields, test);
    if (test.must_differ || !*test.value)
        return;
    if (test.field == TEST_NAME)
        query->name = test.value;
    else if (test.field == TEST_NAMESPACE)
        query->namespace = test.value;
}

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

static bool add_test(Arena *arena, Query *query, const Resource *resource, const char *label, FieldTest test)
{
    int index = selectable_find(resource, label);
    if (g_str_equal(label, "metadata.name"))
        test.field = TEST_NAME;
    else if (g_str_equal(label, "metadata.namespace"))
        test.field = TEST_NAMESPACE;
    else if (index >= 0)
        test.field = index;
    else
        return false;
    if (g_str_equal(label, SELECTABLE_NODE) && !test.must_differ)
        query->node = test.value;
    query_require(arena, query, test);
    return true;
}

static bool refuse_label(const Resource *resource, const char *label, GError **error)
{
    if (selectable_of(resource)->label)
        return error_set(error, BERTH_ERROR_USAGE, "field label not supported: %s", label);
    return error_set(error, BERTH_ERROR_USAGE,
                     "\"%s\" is not a known field selector: only \"metadata.name\", \"metadata.namespace\"", label);
}

bool query_add_fields(Arena *arena, Query *query, const Resource *resource, const char *selector, GError **error)
{
    for (const char *at = selector; *(at += strspn(at, ","));) {
        const char *term = at;
        at += strcspn(at, "=,");
        bool must_differ = at > term && at[-1] == '!';
        const char *label = arena_strndup(arena, term, at - term - must_differ);
        if (*at != '=')
            return error_set(error, BERTH_ERROR_USAGE, "invalid selector: '%s'; can't understand '%s'", selector,
                             label);
        at += !must_differ && at[1] == '=' ? 2 : 1;
        const char *value = take_value(arena, &at);
        if (!value)
            return error_set(error, BERTH_ERROR_USAGE, "invalid field selector: the value of %s is badly escaped",
                             label);
        if (!add_test(arena, query, resource, label, (FieldTest){0, symbol_in(arena, value), must_differ}))
            return refuse_label(resource, label, error);
    }
    return true;
}

bool query_matches(const Query *query, const Record *record)
{
    if (!record)
        return false;
    SPAN_EACH (test, query->fields) {
        bool is_same = test->field == TEST_NAME        ? g_str_equal(record->name, test->value)
                       : test->field == TEST_NAMESPACE ? record->namespace == test->value
                                                       : record->fields[test->field] == test->value;
        if (is_same == test->must_differ)
            return false;
    }
    return selector_matches(&query->labels, record->labels);
}

bool query_is_selective(const Query *query)
{
    return query->labels.n > 0 || query->fields.n > (query->namespace ? 1 : 0);
}
