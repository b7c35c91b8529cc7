/* A column is a path into the object, and a function that makes a cell of what stands there. */
#pragma once
#include "base/span.h"
#include "doc/value.h"

typedef struct {
    Arena *arena;
    const Value *object;
    const Value *value; /* At the column's path; NULL when absent. */
    Instant now;
} Cell;

typedef Value *Shows(const Cell *cell);

typedef struct {
    const char *name;
    const char *path;  /* Dotted; a|b is the first that is there. */
    Shows *shows;      /* NULL for the value as it is. */
    const char *blank; /* Stands in for a cell that is NULL or "". */
    const char *description;
    const char *type, *format; /* NULL for "string" and "". */
    bool is_wide;
} Column;

typedef struct {
    const char *kind;
    const Column *columns; /* Ends in one without a name. */
} Layout;

/* Each ends in one without a kind. */
extern const Layout pod_layouts[], workload_layouts[], network_layouts[], storage_layouts[], cluster_layouts[];

#define COLUMNS(...) ((const Column[]){__VA_ARGS__, {0}})
#define NAME_COLUMN \
    { \
        "Name", "metadata.name", NULL, "", "The object's name.", .format = "name" \
    }
#define AGE_COLUMN \
    { \
        "Age", "metadata.creationTimestamp", shows_age, UNKNOWN, "How long ago it was created." \
    }
#define NONE "<none>"
#define UNSET "<unset>"
#define UNKNOWN "<unknown>"
#define WIDE .is_wide = true

Shows shows_age;      /* Since a time. */
Shows shows_number;   /* 0 when absent. */
Shows shows_flag;     /* false when absent. */
Shows shows_count;    /* Of items or members. */
Shows shows_as_text;  /* A number or a string. */
Shows shows_words;    /* A list of strings. */
Shows shows_labels;   /* A map, as a=1,b=2. */
Shows shows_selector; /* A label selector, in the syntax of kubectl -l. */

Value *cell_text(const Cell *cell, const char *text);
Value *cell_printf(const Cell *cell, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* At a path from the object. */
int64_t cell_int_at(const Cell *cell, const char *path);
const char *cell_text_at(const Cell *cell, const char *path);
const Value *cell_condition(const Cell *cell, const char *type);
bool cell_condition_holds(const Cell *cell, const char *type);
bool cell_is_terminating(const Cell *cell);

/* 45s, 5m10s, 3h, 2d4h: the longer, the coarser. */
const char *cell_duration(Arena *arena, Duration duration);

/* The pieces of a cell that lists things. */
typedef struct {
    const char **items;
    size_t n;
} Words;

void words_add(const Cell *cell, Words *words, const char *format, ...) G_GNUC_PRINTF(3, 4);
void words_sort_unique(Words *words);
Value *words_join(const Cell *cell, Words words, const char *separator);

/* The first few, and then " + 5 more...". */
Value *words_abridge(const Cell *cell, Words words, const char *separator, size_t most);

/* One member of each item of a list; with no key, the items themselves. */
Words words_of_each(const Cell *cell, const Value *list, const char *key);
