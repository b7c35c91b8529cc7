#include "doc/form.h"

#include "doc/number.h"

static bool has_children(const Value *value)
{
    return value->type == VALUE_LIST || value->type == VALUE_MAP;
}

static size_t count_values(const Value *tree)
{
    size_t count = 1;
    VALUE_EACH (child, tree)
        count += count_values(child);
    return count;
}

static Value *lay_out(Arena *arena, Form *form, const Value *value, uint32_t first_line)
{
    Value *copy = span_next(form->values);
    *copy = *value;
    copy->line -= first_line;
    if (!has_children(value))
        return copy;
    copy->first = copy->last = NULL;
    VALUE_EACH (child, value) {
        Value *added = lay_out(arena, form, child, first_line);
        if (value->type == VALUE_MAP)
            value_add(copy, arena_strdup(arena, child->key), added);
        else
            value_append(copy, added);
    }
    return copy;
}

Form *form_new(Arena *arena, const Value *tree)
{
    Form *form = arena_new(arena, Form, 1);
    size_t n_values = count_values(tree);
    span_reserve(arena, form->values, n_values);
    span_reserve(arena, form->blanks, n_values);
    lay_out(arena, form, tree, tree->line);
    form->says_what_it_is = *value_text(value_get(tree, "kind")) && *value_text(value_get(tree, "apiVersion"));
    return form;
}

static Value *copy_values(Arena *arena, const Form *form, uint32_t line)
{
    const Value *model = form->values.items;
    Value *values = arena_copy(arena, model, form->values.n * sizeof *model);
    for (Value *value = values, *end = values + form->values.n; value < end; value++) {
        value->line += line;
        if (value->next)
            value->next = values + (value->next - model);
        if (has_children(value) && value->first) {
            value->first = value + 1;
            value->last = values + (value->last - model);
        }
    }
    return values;
}

Value *form_fill(Arena *arena, const Filling *filling, Likeness *likeness)
{
    Form *form = filling->form;
    size_t n_blanks = form->blanks.n;
    Value *values = copy_values(arena, form, filling->line);
    Value **blanks = arena_take(arena, n_blanks * sizeof(Value *));
    const char *entry = filling->entries.data;
    for (size_t i = 0; i < n_blanks; i++) {
        EntryLength length;
        memcpy(&length, entry, sizeof length);
        const char *text = entry + sizeof length;
        Value *blank = blanks[i] = &values[form->blanks.items[i]];
        if (blank->type == VALUE_STRING) {
            blank->text = text;
            blank->length = length;
        } else {
            number_set_json(blank, text, length);
        }
        entry = text + length + 1;
    }
    *likeness = (Likeness){&form->note, {blanks, n_blanks}};
    return values;
}
