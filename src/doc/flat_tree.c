#include "doc/flat_tree.h"

static size_t count_values(const Value *value)
{
    size_t n = 1;
    VALUE_EACH (child, value)
        n += count_values(child);
    return n;
}

static Value *flatten_into(FlatTree *tree, const Value *value)
{
    Value *copy = span_next(*tree);
    *copy = *value;
    if (value_first(value))
        copy->first = copy->last = NULL;
    VALUE_EACH (child, value)
        value_add(copy, child->key, flatten_into(tree, child));
    return copy;
}

FlatTree flat_tree_new(Arena *arena, const Value *root)
{
    FlatTree tree;
    span_reserve(arena, tree, count_values(root));
    flatten_into(&tree, root);
    return tree;
}

Value *flat_tree_open(Arena *arena, FlatTree tree, uint32_t line)
{
    Value *copy = arena_copy(arena, tree.items, tree.n * sizeof(Value));
    uint32_t shift = line - copy->line;
    for (Value *value = copy; value < copy + tree.n; value++) {
        value->line += value->line ? shift : 0;
        if (value->next)
            value->next = copy + (value->next - tree.items);
        if (value_first(value)) {
            value->first = value + 1;
            value->last = copy + (value->last - tree.items);
        }
    }
    return copy;
}
