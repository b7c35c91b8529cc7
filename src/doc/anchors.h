/* The values that a YAML document names with `&`. They outlive the item of a List that holds them. */
#pragma once
#include "doc/builder.h"

/* A zeroed Anchors is empty. A function that returns false or NULL has set the builder's failure. */
typedef struct {
    Arena arena;
    GHashTable *by_name;
    size_t copied;  /* The size of every copy so far, in all documents. */
    size_t written; /* Bytes of YAML so far, which the parser keeps up to date. */
} Anchors;

typedef struct Anchor Anchor;

/* Takes the name from any earlier anchor. An alias cannot use it until it is defined. */
Anchor *anchors_declare(Anchors *anchors, const char *name);
bool anchors_define(Anchors *anchors, Anchor *anchor, const Value *value, Builder *builder);

/* A copy in the builder's tree. */
Value *anchors_expand(Anchors *anchors, const char *name, Builder *builder);

/* At the end of each document. */
void anchors_forget(Anchors *anchors);
