/* Builds the tree of one document from a parser's events, and holds it to the limits.
 * A function that returns false or NULL has set failure, and the document is over. */
#pragma once
#include "base/span.h"
#include "base/table.h"
#include "doc/input_limits.h"
#include "doc/value.h"

/* A member that another with the same key replaced. */
typedef struct {
    const char *key;
    uint32_t line, lost_line;
    const Value *member;
    bool at_top, by_merge;
} Duplicate;

/* A document or an item of a List. */
typedef struct {
    Value *root;
    Arena *arena;
    size_t size;
    SPAN(Duplicate) duplicates;
} Tree;

/* Takes an item of a document's `items`, which is freed once it returns. head has the members that came before. */
typedef bool ItemSink(void *context, const Value *head, const Tree *item);

/* A map or list that is open. */
typedef struct {
    Value *value;
    const char *key; /* Of the member whose value comes next. */
    size_t key_length;
    uint32_t key_line, n_members;
    uint64_t key_bits; /* A bit for each key: most new keys are known to be new without a search. */
    Table members;     /* Only in a large map. */
    Table merged;      /* The members that came from `<<`, and may be overridden. */
} Level;

typedef struct {
    char *message; /* NULL while all is well. */
    uint32_t line;
    bool fatal; /* Nothing more is to be read from this input. */
} Failure;

typedef struct {
    ItemSink *item_sink; /* If NULL, `items` stays in the tree. */
    void *context;
    uint32_t line; /* Where the parser is. */
    Failure failure;
    Tree tree;
    Tree document; /* Waits here while tree is one of its items. */
    Arena item_arena;
    bool in_items;
    size_t depth;
    Level levels[MAX_NESTING + 1]; /* From 1. */
} Builder;

/* A zeroed Builder is ready for this. It drops whatever the last document left. */
void builder_begin(Builder *builder, Arena *arena);
void builder_clear(Builder *builder);

/* The first failure stands. Each returns false. */
bool builder_fail(Builder *builder, uint32_t line, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool builder_fail_size(Builder *builder);
bool builder_stop(Builder *builder);

/* Whether the next value would go to the ItemSink. */
bool builder_awaits_item(const Builder *builder);

/* Counts a value that the parser copies into the tree, as it would count had it been written out. */
bool builder_make_room(Builder *builder, size_t size, size_t nesting);

/* These make a value, which then goes to builder_add or builder_merge. */
Value *builder_scalar(Builder *builder, ValueType type);
Value *builder_string(Builder *builder, const char *text, size_t length);
Value *builder_close(Builder *builder);

/* A list that is needed whole is never given to the ItemSink. */
bool builder_open(Builder *builder, ValueType type, bool needed_whole);

/* key must hold no NUL. */
bool builder_key(Builder *builder, const char *key, size_t length);

/* Adds to what is open, or sets the root. Passes on the failure of a NULL value. */
bool builder_add(Builder *builder, Value *value);

/* Moves the members of source into the open map, over any that it has. */
void builder_merge(Builder *builder, Value *source);
