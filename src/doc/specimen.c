#include "doc/specimen.h"

#include "doc/entries.h"
#include "doc/flat_tree.h"
#include "doc/number.h"
#include "doc/packed.h"

#define NOWHERE UINT32_MAX

typedef struct {
    uint32_t given, decoded;   /* Its index in each tree, or NOWHERE. */
    const SchemaField *schema; /* NULL where anything may stand. */
} Blank;

struct Specimen {
    FlatTree given;
    FlatTree decoded; /* Empty if the sample has a fault. */
    SPAN(Blank) blanks;
};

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

static void decode_sample(Arena *arena, Specimen *specimen, const Message *message, DecodeMode mode)
{
    g_auto(Faults) faults = {0};
    g_auto(Arena) scratch = {0};
    Value *tree = flat_tree_open(&scratch, specimen->given, specimen->given.items->line);
    if (!decode_object(arena, message, tree, mode, &faults) || faults.warnings.n > 0)
        return;
    g_autoptr(GHashTable) blanks = g_hash_table_new(NULL, NULL);
    SPAN_EACH (blank, specimen->blanks) {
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
    span_reserve(arena, specimen->blanks, likeness->blanks.n);
    g_autoptr(GHashTable) blanks = g_hash_table_new(NULL, NULL);
    SPAN_EACH (value, likeness->blanks) {
        Blank *blank = span_next(specimen->blanks);
        *blank = (Blank){.given = NOWHERE, .decoded = NOWHERE};
        g_hash_table_insert(blanks, *value, blank);
    }
    place_given(&(Walk){.blanks = blanks}, sample);
    decode_sample(arena, specimen, message, mode);
    return specimen;
}

static bool differs(Bytes text, const Value *sample)
{
    if (sample->type == VALUE_STRING)
        return text.size != sample->length || memcmp(text.data, sample->text, text.size) != 0;
    Value number;
    number_set_json(&number, text.data, text.size);
    return number.integer != sample->integer;
}

static void fill(Value *value, ValueType type, Bytes text)
{
    value->type = type;
    if (type == VALUE_STRING) {
        value->text = text.data;
        value->length = text.size;
    } else {
        number_set_json(value, text.data, text.size);
    }
}

Value *specimen_open(Arena *arena, const Specimen *specimen, Bytes entries, uint32_t line)
{
    Value *tree = flat_tree_open(arena, specimen->given, line);
    SPAN_EACH (blank, specimen->blanks) {
        Bytes text = entry_take(&entries.data);
        if (blank->given != NOWHERE)
            fill(&tree[blank->given], tree[blank->given].type, text);
    }
    return tree;
}

static bool fill_decoded(Arena *arena, const Specimen *specimen, const Blank *blank, Value *tree, Bytes text)
{
    if (blank->decoded == NOWHERE)
        return false;
    fill(&tree[blank->decoded], specimen->given.items[blank->given].type, text);
    return !blank->schema || decode_scalar(arena, blank->schema, &tree[blank->decoded]);
}

Value *specimen_open_decoded(Arena *arena, const Specimen *specimen, Bytes entries, uint32_t line)
{
    if (specimen->decoded.n == 0)
        return NULL;
    Value *tree = flat_tree_open(arena, specimen->decoded, line);
    SPAN_EACH (blank, specimen->blanks) {
        Bytes text = entry_take(&entries.data);
        bool is_news = blank->given != NOWHERE && differs(text, &specimen->given.items[blank->given]);
        if (is_news && !fill_decoded(arena, specimen, blank, tree, text))
            return NULL;
    }
    return tree;
}

Value *specimen_decoded_sample(Arena *arena, const Specimen *specimen)
{
    return specimen->decoded.n > 0 ? flat_tree_open(arena, specimen->decoded, specimen->decoded.items->line) : NULL;
}

bool *specimen_new_choice(Arena *arena, const Specimen *specimen)
{
    return arena_new(arena, bool, specimen->blanks.n);
}

void specimen_choose(const Specimen *specimen, bool *choice, const Value *sample, const Value *part)
{
    const Value *last = part;
    while (value_first(last))
        last = last->last;
    for (size_t i = 0; i < specimen->blanks.n; i++) {
        uint32_t place = specimen->blanks.items[i].decoded;
        choice[i] |= place != NOWHERE && place >= part - sample && place <= last - sample;
    }
}

Bytes specimen_unchosen(Arena *arena, const Specimen *specimen, const bool *choice, Bytes entries)
{
    char *start = arena_take(arena, entries.size), *out = start;
    for (size_t i = 0; i < specimen->blanks.n; i++) {
        const char *entry = entries.data;
        entry_take(&entries.data);
        if (!choice[i])
            out = mempcpy(out, entry, entries.data - entry);
    }
    return (Bytes){start, out - start};
}

bool specimen_refill(Arena *arena, const Specimen *specimen, const bool *choice, Value *tree, Bytes entries)
{
    for (size_t i = 0; i < specimen->blanks.n; i++) {
        Bytes text = entry_take(&entries.data);
        if (choice[i] && !fill_decoded(arena, specimen, &specimen->blanks.items[i], tree, text))
            return false;
    }
    return true;
}
