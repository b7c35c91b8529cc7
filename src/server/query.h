/* Which objects a list or a watch is about. */
#pragma once
#include "api/selector.h"
#include "server/record.h"

typedef struct {
    enum { TEST_NAME = -2, TEST_NAMESPACE = -1 } field; /* Or the index of a selectable field. */
    Symbol value;
    bool must_differ;
} FieldTest;

typedef struct {
    Selector labels;
    SPAN(FieldTest) fields;
    /* What all matches have in common, which narrows the search. Each is NULL where they need not. */
    Symbol namespace, name, node;
} Query;

/* Each adds to a query that began zeroed. */
void query_require(Arena *arena, Query *query, FieldTest test);
bool query_add_fields(Arena *arena, Query *query, const Resource *resource, const char *selector, GError **error);

/* False for NULL. */
bool query_matches(const Query *query, const Record *record);

/* Whether it asks for more than a namespace. */
bool query_is_selective(const Query *query);
