#include "doc/form.h"

#include "doc/number.h"
#include "doc/vocabulary.h"

Form *form_new(Arena *arena, const Value *tree)
{
    Form *form = arena_new(arena, Form, 1);
    form->values = flat_tree_new(arena, tree);
    SPAN_EACH (value, form->values) {
        if (value->key)
            value->key = vocabulary_copy(arena, value->key);
    }
    form->says_what_it_is = *value_text(value_get(tree, "kind")) && *value_text(value_get(tree, "apiVersion"));
    return form;
}

Value *form_fill(Arena *arena, const Filling *filling, Likeness *likeness)
{
    Form *form = filling->form;
    size_t n_blanks = form->blanks.n;
    Value *values = flat_tree_open(arena, form->values, filling->line);
    Value **blanks = arena_take(arena, n_blanks * sizeof(Value *));
    const char *entry = filling->entries.data;
    for (size_t i = 0; i < n_blanks; i++) {
        Bytes text = entry_take(&entry);
        Value *blank = blanks[i] = &values[form->blanks.items[i].index];
        if (form->blanks.items[i].is_key) {
            blank->key = text.data;
        } else if (blank->type == VALUE_STRING) {
            blank->text = text.data;
            blank->length = text.size;
        } else {
            number_set_json(blank, text.data, text.size);
        }
    }
    *likeness = form->has_blank_keys ? (Likeness){0} : (Likeness){&form->note, {blanks, n_blanks}, filling->entries};
    return values;
}
