/* A form is the tree of an object with its strings and integers left blank. Filling one in gives a new tree for little
 * more than a copy. */
#pragma once
#include "doc/entries.h"
#include "doc/flat_tree.h"
#include "doc/likeness.h"

/* Where an entry goes: into the value with that index, or into its key. */
typedef struct {
    uint32_t index;
    bool is_key;
} Blank;

typedef struct {
    FlatTree values;
    SPAN(Blank) blanks;
    uint32_t n_newlines;
    bool says_what_it_is; /* It has a kind and an apiVersion. */
    bool has_blank_keys;  /* Then its objects have no Likeness. */
    void *note;           /* See Likeness. */
} Form;

/* One object of a form. */
typedef struct Filling {
    Form *form;
    uint32_t line;
    Bytes entries;
} Filling;

/* The form of tree, with no blanks yet. It has its own keys, but still borrows the strings. */
Form *form_new(Arena *arena, const Value *tree);

/* The tree borrows from the form and the entries. */
Value *form_fill(Arena *arena, const Filling *filling, Likeness *likeness);
