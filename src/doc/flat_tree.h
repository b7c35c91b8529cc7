/* A value tree in one array, in the order of its text, so that copying it takes one pass and no recursion. */
#pragma once
#include "base/span.h"
#include "doc/value.h"

typedef SPAN(Value) FlatTree;

/* Borrows root's keys and text. */
FlatTree flat_tree_new(Arena *arena, const Value *root);

/* A copy whose root stands at line. Its values have the same indexes, counted from the root. */
Value *flat_tree_open(Arena *arena, FlatTree tree, uint32_t line);
