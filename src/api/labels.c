#include "api/labels.h"

#include "base/hash.h"
#include "base/pool.h"
#include "base/table.h"
#include "base/text.h"

static Table interned;

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const Label *)a)->key, ((const Label *)b)->key);
}

enum { FEW_LABELS = 16 };

static void sort_by_key(Label *labels, size_t n)
{
    if (n > FEW_LABELS) {
        qsort(labels, n, sizeof *labels, compare_keys);
        return;
    }
    for (size_t i = 1; i < n; i++) {
        Label label = labels[i];
        size_t place = i;
        for (; place > 0 && compare_keys(&label, &labels[place - 1]) < 0; place--)
            labels[place] = labels[place - 1];
        labels[place] = label;
    }
}

static bool is_same_set(const void *first, const void *second)
{
    const LabelSet *a = first, *b = second;
    return a->n == b->n && memcmp(a->items, b->items, a->n * sizeof(Label)) == 0;
}

static void release_symbols(const LabelSet *labels)
{
    SPAN_EACH (label, *labels) {
        symbol_unref(label->key);
        symbol_unref(label->value);
    }
}

/* Takes the references that the labels hold, which are sorted. */
static const LabelSet *intern(Label *items, size_t n)
{
    LabelSet draft = {items, n};
    SPAN_EACH (label, draft)
        draft.hash += hash_pointer(hash_pointer(0, label->key), label->value);
    const LabelSet *known = table_find(&interned, draft.hash, is_same_set, &draft);
    if (known) {
        release_symbols(&draft);
        return labels_ref(known);
    }
    LabelSet *labels = pool_take(sizeof *labels + n * sizeof(Label));
    *labels = (LabelSet){memcpy(labels + 1, items, n * sizeof(Label)), n, draft.hash, .refs = 1};
    table_add(&interned, labels->hash, labels);
    return labels;
}

const LabelSet *labels_new(const Value *map)
{
    if (!value_is(map, VALUE_MAP))
        map = NULL;
    size_t count = value_count(map), n = 0;
    Label few[FEW_LABELS];
    g_auto(Arena) arena = {0};
    Label *items = count > FEW_LABELS ? arena_new(&arena, Label, count) : few;
    VALUE_EACH (member, map)
        items[n++] = (Label){symbol_new(member->key), symbol_new(value_text(member))};
    sort_by_key(items, n);
    return intern(items, n);
}

const LabelSet *labels_with_values(const LabelSet *like, const char *const *values)
{
    size_t n_same = 0;
    while (n_same < like->n && text_equal(like->items[n_same].value, values[n_same]))
        n_same++;
    if (n_same == like->n)
        return labels_ref(like);
    Label few[FEW_LABELS];
    g_auto(Arena) arena = {0};
    Label *items = like->n > FEW_LABELS ? arena_new(&arena, Label, like->n) : few;
    for (size_t i = 0; i < like->n; i++) {
        Label label = like->items[i];
        bool is_same = i < n_same || (i > n_same && text_equal(label.value, values[i]));
        items[i] = (Label){symbol_ref(label.key), is_same ? symbol_ref(label.value) : symbol_new(values[i])};
    }
    return intern(items, like->n);
}

const LabelSet *labels_in(Arena *arena, const Value *map)
{
    const LabelSet *labels = labels_new(map);
    arena_defer(arena, (GDestroyNotify)labels_unref, labels);
    return labels;
}

const LabelSet *labels_ref(const LabelSet *labels)
{
    ((LabelSet *)labels)->refs++;
    return labels;
}

void labels_unref(const LabelSet *labels)
{
    if (!labels || --((LabelSet *)labels)->refs > 0)
        return;
    table_remove(&interned, labels->hash, labels);
    release_symbols(labels);
    pool_give((LabelSet *)labels, sizeof *labels + labels->n * sizeof(Label));
}

Symbol labels_find(const LabelSet *labels, const char *key)
{
    SPAN_EACH (label, *labels) {
        if (text_equal(label->key, key))
            return label->value;
    }
    return NULL;
}

const Label *labels_search(const LabelSet *labels, const char *key)
{
    return bsearch(&(Label){.key = key}, labels->items, labels->n, sizeof(Label), compare_keys);
}

bool labels_include(const LabelSet *labels, const LabelSet *subset)
{
    SPAN_EACH (label, *subset) {
        if (labels_get(labels, label->key) != label->value)
            return false;
    }
    return true;
}

Value *labels_value(Arena *arena, const LabelSet *labels)
{
    Value *map = value_new(arena, VALUE_MAP);
    SPAN_EACH (label, *labels)
        value_add(map, label->key, value_new_text(arena, label->value));
    return map;
}
