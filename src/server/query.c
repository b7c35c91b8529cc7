#include "server/query.h"

#include "api/field_selector.h"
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
    FieldTerms terms = {0};
    if (!field_selector_parse(arena, selector, &terms, error))
        return false;
    SPAN_EACH (term, terms) {
        if (!add_test(arena, query, resource, term->path,
                      (FieldTest){0, symbol_in(arena, term->value), term->is_negated}))
            return refuse_label(resource, term->path, error);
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
