#include "doc/specimen.h"

#include "doc/flat_tree.h"

#define NOWHERE UINT32_MAX

typedef struct {
    uint32_t given, decoded;   /* Its index in each tree, or NOWHERE. */
    const SchemaField *schema; /* NULL where anything may stand. */
} Blank;

struct Specimen {
    FlatTree given;
    FlatTree decoded; /* Empty if the sample has a fault. */
    Blank *blanks;
};

/* Changes are a row of these, each aligned. */
typedef struct {
    uint32_t blank;
    uint32_t size; /* Of the bytes: a text with its NUL, or an integer. */
    char bytes[];
} Change;

static size_t size_of_change(size_t size)
{
    return sizeof(Change) + (size + _Alignof(Change) - 1) / _Alignof(Change) * _Alignof(Change);
}

/* Walks a tree in the order of its text, and tells the blanks among its values where they stand. */
typedef struct {
    GHashTable *blanks; /* From Value to Blank. */
    uint32_t n_met;
} Walk;

static void place_given(Walk *walk, const Value *value)
{
    Blank *blank = g_hash_table_lookup(walk->blanks, value);
    if (blank)
        blank->given = walk->n_met;
    walk->n_met++;
    VALUE_EACH (child, value)
        place_given(walk, child);
}

/* holds says whether value is one of schema's type, or a list or a map of those. */
static void place_decoded(Walk *walk, const Value *value, const SchemaField *schema, Holds holds)
{
    Blank *blank = g_hash_table_lookup(walk->blanks, value);
    if (blank)
        *blank = (Blank){blank->given, walk->n_met, schema};
    walk->n_met++;
    VALUE_EACH (child, value) {
        if (holds != HOLDS_ONE) {
            place_decoded(walk, child, schema, HOLDS_ONE);
        } else {
            const SchemaField *member = schema ? schema_member(schema->message, child->key) : NULL;
            place_decoded(walk, child, member, member ? member->holds : HOLDS_ONE);
        }
    }
}

static void decode_sample(Arena *arena, Specimen *specimen, size_t n_blanks, const Message *message, DecodeMode mode)
{
    g_auto(Faults) faults = {0};
    g_auto(Arena) scratch = {0};
    Value *tree = flat_tree_open(&scratch, specimen->given, specimen->given.items->line);
    if (!decode_object(arena, message, tree, mode, &faults) || faults.warnings.n > 0)
        return;
    g_autoptr(GHashTable) blanks = g_hash_table_new(NULL, NULL);
    for (Blank *blank = specimen->blanks; blank < specimen->blanks + n_blanks; blank++) {
        if (blank->given != NOWHERE)
            g_hash_table_insert(blanks, &tree[blank->given], blank);
    }
    place_decoded(&(Walk){.blanks = blanks}, tree, &(SchemaField){.message = message}, HOLDS_ONE);
    specimen->decoded = flat_tree_new(arena, tree);
}

const Specimen *specimen_new(Arena *arena, const Value *sample, const Likeness *likeness, const Message *message,
                             DecodeMode mode)
{
    g_auto(Arena) scratch = {0};
    Specimen *specimen = arena_new(arena, Specimen, 1);
    specimen->given = flat_tree_new(arena, packed_open_at(&scratch, packed_with_lines(arena, sample), sample->line));
    specimen->blanks = arena_new(arena, Blank, likeness->blanks.n);
    g_autoptr(GHashTable) blanks = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < likeness->blanks.n; i++) {
        specimen->blanks[i] = (Blank){.given = NOWHERE, .decoded = NOWHERE};
        g_hash_table_insert(blanks, likeness->blanks.items[i], &specimen->blanks[i]);
    }
    place_given(&(Walk){.blanks = blanks}, sample);
    decode_sample(arena, specimen, likeness->blanks.n, message, mode);
    return specimen;
}

static bool differs(const Value *value, const Value *sample)
{
    if (value->type == VALUE_INT)
        return value->integer != sample->integer;
    return value->length != sample->length || memcmp(value->text, sample->text, value->length) != 0;
}

static size_t size_of_content(const Value *blank)
{
    return blank->type == VALUE_INT ? sizeof blank->integer : blank->length + 1;
}

Packed specimen_changes(Arena *arena, const Specimen *specimen, const Likeness *likeness)
{
    Value *const *values = likeness->blanks.items;
    uint32_t *changed = arena_take(arena, likeness->blanks.n * sizeof *changed);
    size_t n_changed = 0, size = 0;
    for (uint32_t i = 0; i < likeness->blanks.n; i++) {
        uint32_t place = specimen->blanks[i].given;
        if (place != NOWHERE && differs(values[i], &specimen->given.items[place])) {
            changed[n_changed++] = i;
            size += size_of_change(size_of_content(values[i]));
        }
    }
    uint8_t *bytes = arena_alloc(arena, size), *next = bytes;
    for (size_t i = 0; i < n_changed; i++) {
        const Value *value = values[changed[i]];
        Change *change = (Change *)next;
        *change = (Change){changed[i], (uint32_t)size_of_content(value)};
        memcpy(change->bytes, value->type == VALUE_INT ? (const void *)&value->integer : value->text, change->size);
        next += size_of_change(change->size);
    }
    return (Packed){bytes, size};
}

#define CHANGE_EACH(change, changes) \
    for (const Change *change = (const Change *)(changes).bytes; \
         (const uint8_t *)(change) < (changes).bytes + (changes).size; \
         (change) = (const Change *)((const uint8_t *)(change) + size_of_change((change)->size)))

static void fill(Value *value, const Specimen *specimen, const Change *change)
{
    value->type = specimen->given.items[specimen->blanks[change->blank].given].type;
    if (value->type == VALUE_INT) {
        memcpy(&value->integer, change->bytes, sizeof value->integer);
    } else {
        value->text = change->bytes;
        value->length = change->size - 1;
    }
}

Value *specimen_open(Arena *arena, const Specimen *specimen, Packed changes, uint32_t line)
{
    Value *tree = flat_tree_open(arena, specimen->given, line);
    CHANGE_EACH(change, changes)
    fill(&tree[specimen->blanks[change->blank].given], specimen, change);
    return tree;
}

Value *specimen_open_decoded(Arena *arena, const Specimen *specimen, Packed changes, uint32_t line)
{
    if (specimen->decoded.n == 0)
        return NULL;
    Value *tree = flat_tree_open(arena, specimen->decoded, line);
    CHANGE_EACH(change, changes)
    {
        const Blank *blank = &specimen->blanks[change->blank];
        if (blank->decoded == NOWHERE)
            return NULL;
        fill(&tree[blank->decoded], specimen, change);
        if (blank->schema && !decode_scalar(arena, blank->schema, &tree[blank->decoded]))
            return NULL;
    }
    return tree;
}
