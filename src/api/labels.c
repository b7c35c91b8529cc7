#include "api/labels.h"

#include "base/hash.h"
#include "base/pool.h"
#include "base/table.h"

static Table interned;

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const Label *)a)->key, ((const Label *)b)->key);
}

static bool same_text(const void *entry, const void *key)
{
    const LabelSet *a = entry, *b = key;
    if (a->n != b->n)
        return false;
    for (size_t i = 0; i < a->n; i++) {
        if (!g_str_equal(a->items[i].key, b->items[i].key) || !g_str_equal(a->items[i].value, b->items[i].value))
            return false;
    }
    return true;
}

/* draft's labels are plain text, not yet symbols. */
static const LabelSet *intern(const LabelSet *draft)
{
    const LabelSet *known = table_find(&interned, draft->hash, same_text, draft);
    if (known)
        return labels_ref(known);
    LabelSet *labels = pool_take(sizeof *labels + draft->n * sizeof(Label));
    *labels = (LabelSet){.items = (Label *)(labels + 1), .hash = draft->hash, .refs = 1};
    SPAN_EACH (label, *draft)
        *span_next(*labels) = (Label){symbol_new(label->key), symbol_new(label->value)};
    table_add(&interned, labels->hash, labels);
    return labels;
}

const LabelSet *labels_new(const Value *map)
{
    if (!value_is(map, VALUE_MAP))
        map = NULL;
    Label few[16];
    size_t count = value_count(map);
    g_autofree Label *many = count > G_N_ELEMENTS(few) ? g_new(Label, count) : NULL;
    LabelSet draft = {.items = many ? many : few};
    VALUE_EACH (member, map) {
        const char *text = value_text(member);
        *span_next(draft) = (Label){member->key, text};
        draft.hash += hash_mix(hash_bytes(member->key, strlen(member->key)), 3 * hash_bytes(text, strlen(text)));
    }
    qsort(draft.items, draft.n, sizeof(Label), compare_keys);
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
    SPAN_EACH (label, *labels) {
        symbol_unref(label->key);
        symbol_unref(label->value);
    }
    pool_give((LabelSet *)labels, sizeof *labels + labels->n * sizeof(Label));
}

Symbol labels_find(const LabelSet *labels, const char *key)
{
    SPAN_EACH (label, *labels) {
        if (g_str_equal(label->key, key))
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
