#include "api/label_index.h"

#include "base/hash.h"

typedef struct {
    Label label;
    Table things;
} Bucket;

/* The bucket of all labelled things, and of the selectors that have no anchor. */
static const Label ANY = {0};

static uint64_t hash_label(Label label)
{
    return hash_pointer(hash_pointer(0, label.key), label.value);
}

static bool has_label(const void *bucket, const void *label)
{
    return memcmp(&((const Bucket *)bucket)->label, label, sizeof(Label)) == 0;
}

static bool is_same(const void *a, const void *b)
{
    return a == b;
}

static Bucket *find_bucket(const LabelIndex *index, Label label)
{
    return table_find(&index->buckets, hash_label(label), has_label, &label);
}

static bool holds(const Bucket *bucket, const void *thing)
{
    return bucket && table_find(&bucket->things, hash_pointer(0, thing), is_same, thing);
}

static void file_under(LabelIndex *index, Label label, const void *thing)
{
    Bucket *bucket = find_bucket(index, label);
    if (!bucket) {
        bucket = g_new0(Bucket, 1);
        bucket->label = label;
        table_add(&index->buckets, hash_label(label), bucket);
    }
    if (!holds(bucket, thing)) /* A requirement may repeat a value. */
        table_add(&bucket->things, hash_pointer(0, thing), (void *)thing);
}

static void take_from(LabelIndex *index, Label label, const void *thing)
{
    Bucket *bucket = find_bucket(index, label);
    if (!holds(bucket, thing))
        return;
    table_remove(&bucket->things, hash_pointer(0, thing), thing);
    if (bucket->things.n == 0) {
        table_remove(&index->buckets, hash_label(label), bucket);
        g_free(bucket);
    }
}

static void collect(const LabelIndex *index, Label label, Candidates *found, Arena *arena)
{
    const Bucket *bucket = find_bucket(index, label);
    if (!bucket)
        return;
    TABLE_EACH (void, thing, &bucket->things)
        span_append(arena, *found, thing);
}

typedef void Filing(LabelIndex *index, Label label, const void *thing);

static void file_labelled(LabelIndex *index, const LabelSet *labels, const void *thing, Filing *filing)
{
    filing(index, ANY, thing);
    SPAN_EACH (label, *labels)
        filing(index, *label, thing);
}

static void file_selecting(LabelIndex *index, const Selector *selector, const void *thing, Filing *filing)
{
    const Requirement *anchor = selector_anchor(selector);
    if (selector->absent)
        return;
    if (!anchor) {
        filing(index, ANY, thing);
        return;
    }
    SPAN_EACH (value, anchor->values)
        filing(index, (Label){anchor->key, *value}, thing);
}

void label_index_add_labelled(LabelIndex *index, const LabelSet *labels, const void *thing)
{
    file_labelled(index, labels, thing, file_under);
}

void label_index_remove_labelled(LabelIndex *index, const LabelSet *labels, const void *thing)
{
    file_labelled(index, labels, thing, take_from);
}

void label_index_add_selecting(LabelIndex *index, const Selector *selector, const void *thing)
{
    file_selecting(index, selector, thing, file_under);
}

void label_index_remove_selecting(LabelIndex *index, const Selector *selector, const void *thing)
{
    file_selecting(index, selector, thing, take_from);
}

static const Requirement *narrowest_anchor(const LabelIndex *index, const Selector *selector)
{
    const Requirement *narrowest = NULL;
    size_t fewest = SIZE_MAX;
    SPAN_EACH (requirement, *selector) {
        if (requirement->op != OP_IN)
            continue;
        size_t count = 0;
        SPAN_EACH (value, requirement->values) {
            const Bucket *bucket = find_bucket(index, (Label){requirement->key, *value});
            count += bucket ? bucket->things.n : 0;
        }
        if (count < fewest) {
            narrowest = requirement;
            fewest = count;
        }
    }
    return narrowest;
}

Candidates label_index_selected_by(const LabelIndex *index, const Selector *selector, Arena *arena)
{
    Candidates found = {0};
    if (selector->absent)
        return found;
    const Requirement *anchor = narrowest_anchor(index, selector);
    if (!anchor) {
        collect(index, ANY, &found, arena);
        return found;
    }
    for (size_t i = 0; i < anchor->values.n; i++) {
        if (!symbols_contain((Symbols){anchor->values.items, i}, anchor->values.items[i]))
            collect(index, (Label){anchor->key, anchor->values.items[i]}, &found, arena);
    }
    return found;
}

Candidates label_index_selecting(const LabelIndex *index, const LabelSet *labels, Arena *arena)
{
    Candidates found = {0};
    if (index->buckets.n == 0)
        return found;
    collect(index, ANY, &found, arena);
    SPAN_EACH (label, *labels)
        collect(index, *label, &found, arena);
    return found;
}

static void free_bucket(void *bucket)
{
    table_clear(&((Bucket *)bucket)->things, NULL);
    g_free(bucket);
}

void label_index_clear(LabelIndex *index)
{
    table_clear(&index->buckets, free_bucket);
}
