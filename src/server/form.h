/* How objects are shown to a client: whole, as their metadata, or as the rows of a table. They are
 * written as compact JSON; only a whole answer can then be laid out in another way. */
#pragma once
#include "server/record.h"
#include "server/tables/tables.h"

typedef struct {
    const Resource *resource; /* In the version that was asked for. */
    enum { AS_OBJECT, AS_METADATA, AS_TABLE } view;
    RowObject include;
    bool is_yaml, is_indented;
} Form;

/* Sets the view from an Accept header, which may be NULL. False when it allows nothing that can be sent. */
bool form_negotiate(Form *form, const char *accept);

static inline bool form_equal(const Form *a, const Form *b)
{
    return a->resource == b->resource && a->view == b->view && a->include == b->include;
}

void form_append(GString *out, const Form *form, const Record *record, int64_t revision, bool with_columns);
void form_append_list(GString *out, const Form *form, Records records, const Value *metadata);

/* Rewrites a whole answer as the form asks, and returns its media type. */
const char *form_lay_out(GString *json, const Form *form);

/* The object of a BOOKMARK event. */
void form_append_bookmark(GString *out, const Form *form, int64_t revision, bool ends_initial_events);
