/* A stencil is a chain of stretches of text with a hole after each but the last. Stencils that begin alike share their
 * first stretches, so one pass over an object tries them all. */
#pragma once
#include "doc/form.h"

typedef enum { HOLE_NONE, HOLE_STRING, HOLE_INTEGER, HOLE_ITEM_KEY } Hole;

typedef struct Stretch {
    struct Stretch *alternative; /* The one that fitted last comes first. */
    union {
        struct Stretch *next;
        Form *form; /* Of the last. */
    };
    uint32_t length;
    Hole hole; /* What follows it. */
    char text[];
} Stretch;

/* A zeroed one is empty. */
typedef struct {
    Stretch *first;
    Arena arena;
    size_t memory; /* About how much the arena holds. */
} StencilTree;

/* Adds the stencil of a JSON map, unless the parser has anything to say of it. A NUL must lie somewhere after text. */
void stencil_tree_add(StencilTree *tree, Bytes text);
