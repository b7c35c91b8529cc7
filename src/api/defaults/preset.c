#include "api/defaults/preset.h"

#include "doc/quantity.h"

static Value *initial_value(Arena *arena, const Preset *preset)
{
    switch (preset->action) {
    case PRESET_TEXT:
        return value_new_text(arena, preset->text);
    case PRESET_INT:
        return value_new_int(arena, preset->number);
    case PRESET_BOOL:
        return value_new_bool(arena, preset->number);
    case PRESET_ENSURE:
        return value_new(arena, VALUE_MAP);
    default:
        return NULL;
    }
}

static void apply_row(Arena *arena, const Preset *preset, Value *map)
{
    Value *member = *preset->key ? value_member(map, preset->key) : map;
    if (!member || member->type == VALUE_NULL) {
        Value *initial = initial_value(arena, preset);
        if (!initial)
            return;
        member = member ? value_set(map, preset->key, initial) : value_add(map, preset->key, initial);
    }
    if (preset->inner)
        presets_apply(arena, preset->inner, member);
    else if (preset->step)
        preset->step(arena, member);
    else if (preset->action == PRESET_DROP)
        value_unlink(map, member);
}

void presets_apply(Arena *arena, const Preset *presets, Value *value)
{
    if (value_is(value, VALUE_LIST)) {
        VALUE_EACH (item, value)
            presets_apply(arena, presets, item);
    } else if (value_is(value, VALUE_MAP)) {
        for (const Preset *preset = presets; preset && preset->key; preset++)
            apply_row(arena, preset, value);
    }
}

void preset_fill(Arena *arena, Value *parent, const char *key, const Value *source)
{
    if (!value_is(source, VALUE_MAP) || !source->first || !value_is(parent, VALUE_MAP))
        return;
    Value *map = value_ensure(arena, parent, key, VALUE_MAP);
    bool was_empty = !map->first;
    VALUE_EACH (member, source) {
        if (was_empty || !value_member(map, member->key))
            value_add(map, member->key, value_alias(arena, member));
    }
}

/* Only these canonical forms can hold less than a thousandth. */
static bool may_be_too_fine(const Value *amount)
{
    if (!value_is(amount, VALUE_STRING) || amount->length == 0)
        return false;
    char last = amount->text[amount->length - 1];
    return last == 'n' || last == 'u' || strpbrk(amount->text, "-.");
}

void preset_round_amounts(Arena *arena, Value *resource_list)
{
    VALUE_EACH (amount, resource_list) {
        if (!may_be_too_fine(amount))
            continue;
        Quantity quantity = quantity_of(amount);
        Nanos excess = quantity.nanos % NANOS_PER_MILLI;
        if (excess == 0)
            continue;
        quantity.nanos += (excess > 0 ? NANOS_PER_MILLI : -NANOS_PER_MILLI) - excess;
        amount->text = quantity_format(arena, quantity);
        amount->length = strlen(amount->text);
    }
}
