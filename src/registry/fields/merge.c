#include "registry/fields/merge.h"

static void add_to(Arena *arena, Value *parent, const char *key, const Value *child)
{
    value_add(parent, key, value_alias(arena, child));
}

/* In the document's order. */
static const Part **by_position(Arena *arena, Parts parts)
{
    const Part **order = arena_new(arena, const Part *, parts.n + 1);
    SPAN_EACH (part, parts)
        order[part->position] = part;
    return order;
}

static const Value *merge_part(Arena *arena, Parts live, const Part *applied)
{
    const Part *old = parts_find(live, applied->step);
    return merge_values(arena, applied->type, old && !old->n_repeats ? old->value : NULL, applied->value);
}

static bool same_step(const Part *a, const Part *b)
{
    return b && g_str_equal(a->step, b->step);
}

/* Applied items come in their own order. The others stay ahead of the applied item that they were ahead of. */
static const Value *merge_items(Arena *arena, Parts live, Parts applied)
{
    Value *list = value_new(arena, VALUE_LIST);
    const Part **old = by_position(arena, live), **new = by_position(arena, applied), **shared = new;
    for (; *new; new ++) {
        while (*shared && (shared < new || !parts_find(live, (*shared)->step)))
            shared++;
        for (bool is_its_turn = false; *old && !is_its_turn; old++) {
            if (same_step(*old, *shared) && shared != new)
                break;
            if (parts_find(applied, (*old)->step))
                is_its_turn = !*shared || same_step(*old, *new);
            else
                add_to(arena, list, NULL, (*old)->value);
        }
        add_to(arena, list, NULL, merge_part(arena, live, *new));
    }
    for (; *old; old++) {
        if (!parts_find(applied, (*old)->step))
            add_to(arena, list, NULL, (*old)->value);
    }
    return list;
}

static const Value *merge_members(Arena *arena, Parts live, Parts applied)
{
    Value *map = value_new(arena, VALUE_MAP);
    SPAN_EACH (part, live) {
        if (!parts_find(applied, part->step))
            add_to(arena, map, part->value->key, part->value);
    }
    SPAN_EACH (part, applied)
        add_to(arena, map, part->value->key, merge_part(arena, live, part));
    return map;
}

const Value *merge_values(Arena *arena, PartType type, const Value *live, const Value *applied)
{
    if (!applied)
        return live;
    if (part_is_atomic(type) || !value_first(live))
        return applied;
    Parts old = parts_of(arena, type, live, false), new = parts_of(arena, type, applied, false);
    return type.holds == HOLDS_LIST ? merge_items(arena, old, new) : merge_members(arena, old, new);
}

/* To own anything within a member of a message is to have a share in the member. Not so with items. */
static bool has_share(PartType parent, FieldSet *set)
{
    return part_is_message(parent) ? set != NULL : fieldset_has_root(set);
}

const Value *merge_prune(Arena *arena, PartType type, const Value *value, FieldSet *last, FieldSet *owned)
{
    if (!fieldset_first(last) || part_is_atomic(type) || !value_first(value))
        return value;
    Parts parts = parts_of(arena, type, value, false);
    const Value **kept = arena_new(arena, const Value *, parts.n);
    const char **keys = arena_new(arena, const char *, parts.n);
    FieldSet *last_cursor = fieldset_first(last), *owned_cursor = fieldset_first(owned);
    SPAN_EACH (part, parts) {
        FieldSet *was = fieldset_seek(&last_cursor, part->step), *is = fieldset_seek(&owned_cursor, part->step);
        size_t place = part_is_message(type) ? (size_t)(part - parts.items) : part->position;
        keys[place] = part->value->key;
        if (!has_share(type, was) || has_share(type, is))
            kept[place] = merge_prune(arena, part->type, part->value, was, is);
    }
    Value *pruned = value_new(arena, value->type);
    for (size_t i = 0; i < parts.n; i++) {
        if (kept[i])
            add_to(arena, pruned, keys[i], kept[i]);
    }
    return pruned->first ? pruned : value_new(arena, VALUE_NULL);
}
