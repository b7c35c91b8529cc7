#include "registry/fields/changes.h"

static size_t count_set(const Value *map)
{
    size_t count = 0;
    VALUE_EACH (member, map)
        count += member->type != VALUE_NULL;
    return count;
}

static bool same_members(const Value *a, const Value *b)
{
    if (count_set(a) != count_set(b))
        return false;
    const Value *beside = b->first;
    VALUE_EACH (member, a) {
        if (member->type == VALUE_NULL)
            continue;
        if (!beside || strcmp(beside->key, member->key) != 0)
            beside = value_member(b, member->key);
        if (!beside || !changes_none(member, beside))
            return false;
        beside = beside->next;
    }
    return true;
}

static bool same_items(const Value *a, const Value *b)
{
    for (a = a->first, b = b->first; a && b; a = a->next, b = b->next) {
        if (!changes_none(a, b))
            return false;
    }
    return !a && !b;
}

bool changes_none(const Value *a, const Value *b)
{
    if (!a || !b)
        return value_equal(a, b);
    if (value_is(a, VALUE_MAP) && value_is(b, VALUE_MAP))
        return a->first == b->first || same_members(a, b);
    if (value_is(a, VALUE_LIST) && value_is(b, VALUE_LIST))
        return same_items(a, b);
    if (value_is(a, VALUE_INT) && value_is(b, VALUE_FLOAT))
        return (double)a->integer == b->real;
    return value_is(a, VALUE_FLOAT) && value_is(b, VALUE_INT) ? changes_none(b, a) : value_equal(a, b);
}

static bool same_repeats(const Part *before, const Part *after)
{
    for (size_t i = 0; before->n_repeats == after->n_repeats && i <= before->n_repeats; i++) {
        if (!changes_none(before[i].value, after[i].value))
            return false;
    }
    return before->n_repeats == after->n_repeats;
}

/* Items that share a key cannot be told apart, so they have one owner, and no places within them. */
static Changes between_parts(Arena *arena, const Part *before, const Part *after)
{
    g_assert(before || after);
    bool were_many = before && before->n_repeats, are_many = after && after->n_repeats;
    FieldSet *root = fieldset_close(arena, NULL, true);
    if (were_many && are_many)
        return (Changes){.written = same_repeats(before, after) ? NULL : root};
    Changes changes =
        changes_between(arena, (before ? before : after)->type, before && !were_many ? before->value : NULL,
                        after && !are_many ? after->value : NULL);
    return (Changes){are_many ? root : changes.written, were_many ? root : changes.removed};
}

Changes changes_between(Arena *arena, PartType type, const Value *before, const Value *after)
{
    if (changes_none(before, after))
        return (Changes){0};
    bool has_parts = value_first(before) || value_first(after) || part_is_message(type);
    if (part_is_atomic(type) || !has_parts)
        return (Changes){fieldset_close(arena, NULL, after), fieldset_close(arena, NULL, !after)};
    Parts old = parts_of(arena, type, before, true), new = parts_of(arena, type, after, true);
    Value *written = NULL, *removed = NULL;
    for (size_t i = 0, j = 0; i < old.n || j < new.n;) {
        int order = i == old.n ? 1 : j == new.n ? -1 : fieldset_order(old.items[i].step, new.items[j].step);
        const Part *left = order <= 0 ? &old.items[i] : NULL, *right = order >= 0 ? &new.items[j] : NULL;
        Changes below = between_parts(arena, left, right);
        fieldset_add(arena, &written, (left ? left : right)->step, below.written);
        fieldset_add(arena, &removed, (left ? left : right)->step, below.removed);
        i += left ? 1 + left->n_repeats : 0;
        j += right ? 1 + right->n_repeats : 0;
    }
    /* A message that was null and is {} has changed, though none of its parts has. */
    bool is_flipped = before && after && before->type != after->type && !value_first(before) && !value_first(after);
    return (Changes){fieldset_close(arena, written, !before || is_flipped), fieldset_close(arena, removed, !after)};
}

static FieldSet *claimed(Arena *arena, PartType type, const Value *value, bool is_item)
{
    if (part_is_atomic(type))
        return fieldset_close(arena, NULL, true);
    Parts parts = parts_of(arena, type, value, false);
    Value *open = NULL;
    for (size_t i = 0; i < parts.n; i += 1 + parts.items[i].n_repeats) {
        const Part *part = &parts.items[i];
        fieldset_add(arena, &open, part->step,
                     claimed(arena, part->type, part->n_repeats ? NULL : part->value, !part_is_message(type)));
    }
    return fieldset_close(arena, open, is_item || (!open && !value_is(value, VALUE_LIST)));
}

FieldSet *changes_claimed(Arena *arena, PartType type, const Value *applied)
{
    FieldSet *set = claimed(arena, type, applied, false);
    return fieldset_first(set) ? set : NULL;
}
