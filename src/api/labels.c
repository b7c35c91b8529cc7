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

/* Takes the references that draft's labels hold. */
static const LabelSet *intern(const LabelSet *draft)
{
    const LabelSet *known = table_find(&interned, draft->hash, is_same_set, draft);
    if (known) {
        release_symbols(draft);
        return labels_ref(known);
    }
    LabelSet *labels = pool_take(sizeof *labels + draft->n * sizeof(Label));
    *labels = (LabelSet){(Label *)(labels + 1), draft->n, draft->hash, .refs = 1};
    memcpy(labels->items, draft->items, draft->n * sizeof(Label));
    table_add(&interned, labels->hash, labels);
    return labels;
}

const LabelSet *labels_new(const Value *map)
{
    if (!value_is(map, VALUE_MAP))
        map = NULL;
    Label few[FEW_LABELS];
    size_t count = value_count(map);
    g_auto(Arena) arena = {0};
    LabelSet draft = {.items = count > FEW_LABELS ? arena_new(&arena, Label, count) : few};
    VALUE_EACH (member, map) {
        Label label = {symbol_new(member->key), symbol_new(value_text(member))};
        *span_next(draft) = label;
        draft.hash += hash_pointer(hash_pointer(0, label.key), label.value);
    }
    sort_by_key(draft.items, draft.n);
    return intern(&draft);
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
