/* What the reader knows of an object beyond its tree: that it has the form of others. Two objects of one form have the
 * same kind and apiVersion, keys, order, types, booleans and lines (counted from their own). They differ only in their
 * blanks, so whatever was worked out from the rest holds for both. */
#pragma once
#include "base/bytes.h"
#include "base/span.h"
#include "doc/value.h"

typedef struct {
    /* The form's place for the sink's own use, which starts as NULL. NULL if the object has no known form. */
    void **note;
    /* Every other string and integer of the tree, in the order of the text. None holds a NUL. */
    SPAN(Value *) blanks;
    Bytes entries; /* What the input has in those: see entries.h. */
} Likeness;

/* An object of a form that has a note, before it has a tree. */
typedef struct {
    void *note;
    uint32_t line;
    Bytes entries;
} Lookalike;

/* Returns whether it has taken the object. If not, that goes to the ObjectSink, as a tree. arena is as for that. */
typedef struct {
    bool (*take)(void *context, const Lookalike *object, Arena *arena);
    void *context;
} LookalikeSink;
