/* A stencil is a chain of stretches of text with a blank after each but the last. Stencils that begin alike share
 * their first stretches, so one pass over an object tries them all. */
#include "doc/stencils.h"

#include "doc/json.h"
#include "doc/json_scan.h"

enum {
    LONGEST_OBJECT = 256 << 10,
    DEEPEST_OBJECT = MAX_NESTING / 2,
    MOST_MEMORY = 48 * MEBIBYTE, /* Once that is spent, objects of new forms are parsed. */
    MOST_ALTERNATIVES = 256,
    N_SIGHTINGS = 8192,
    /* The densest text is a list of digits. */
    ENTRIES_SIZE = LONGEST_OBJECT / 2 * (sizeof(EntryLength) + 2) + 64,
};

/* Even an object of nothing but digits is far from too large. */
G_STATIC_ASSERT(LONGEST_OBJECT *VALUE_WEIGHT < MAX_OBJECT_SIZE);

typedef struct Stretch {
    struct Stretch *alternative; /* The one that fitted last comes first. */
    union {
        struct Stretch *next;
        Form *form; /* Of the last. */
    };
    uint32_t length;
    ValueType blank; /* VALUE_NULL for the last. */
    char text[];
} Stretch;

typedef struct {
    uint32_t hash, count;
} Sighting;

struct Stencils {
    Stretch *first;
    Arena arena;
    size_t memory, last_size;
    char *entries;
    Builder builder;
    Sighting sightings[N_SIGHTINGS]; /* Of objects that fitted no stencil. */
};

Stencils *stencils_new(void)
{
    Stencils *stencils = g_new0(Stencils, 1);
    stencils->entries = g_malloc(ENTRIES_SIZE);
    return stencils;
}

void stencils_free(Stencils *stencils)
{
    builder_clear(&stencils->builder);
    arena_clear(&stencils->arena);
    g_free(stencils->entries);
    g_free(stencils);
}

static inline bool fits(const Stretch *stretch, const char *text, const char *end)
{
    return stretch->length <= end - text && memcmp(text, stretch->text, stretch->length) == 0 &&
           (stretch->blank != VALUE_INT || json_scan_integer(text + stretch->length));
}

static inline Stretch *find_fitting(Stretch **first, const char *text, const char *end)
{
    Stretch **link = first, *stretch;
    while ((stretch = *link) && !fits(stretch, text, end))
        link = &stretch->alternative;
    if (stretch && link != first) {
        *link = stretch->alternative;
        stretch->alternative = *first;
        *first = stretch;
    }
    return stretch;
}

/* Writes the entry for the blank at text to *out, and moves that on. Returns the end of the blank, or NULL. */
static inline const char *take_blank(ValueType type, const char *text, const char *end, char **out)
{
    char *start = *out + sizeof(EntryLength), *stop = start;
    const char *after = type == VALUE_STRING ? json_scan_copy_string(text, end, &stop) : json_scan_integer(text);
    if (type == VALUE_INT)
        stop = mempcpy(start, text, after - text);
    EntryLength length = stop - start;
    memcpy(*out, &length, sizeof length);
    *stop = '\0';
    *out = stop + 1;
    return after;
}

/* The size of the object that starts text, or 0 if it fits no stencil. */
static size_t match(Stencils *stencils, Bytes text, Filling *filling)
{
    const char *at = text.data, *end = at + MIN(text.size, LONGEST_OBJECT);
    char *out = stencils->entries;
    for (Stretch **choices = &stencils->first, *stretch; at && (stretch = find_fitting(choices, at, end));) {
        at += stretch->length;
        if (stretch->blank == VALUE_NULL) {
            filling->form = stretch->form;
            filling->entries = (Bytes){stencils->entries, out - stencils->entries};
            return at - text.data;
        }
        at = take_blank(stretch->blank, at, end, &out);
        choices = &stretch->next;
    }
    return 0;
}

/* The stretch among choices, added if it is new. NULL if there are too many to search. */
static Stretch *add_stretch(Stencils *stencils, Stretch **choices, const char *text, const char *end, ValueType blank)
{
    size_t length = end - text, count = 0;
    for (Stretch *other = *choices; other; other = other->alternative, count++) {
        if (other->blank == blank && other->length == length && memcmp(other->text, text, length) == 0)
            return other;
    }
    if (count >= MOST_ALTERNATIVES)
        return NULL;
    Stretch *stretch = arena_take(&stencils->arena, sizeof *stretch + length);
    *stretch = (Stretch){.alternative = *choices, .length = length, .blank = blank};
    memcpy(stretch->text, text, length);
    stencils->memory += sizeof *stretch + length;
    return *choices = stretch;
}

static const char *past_string(const char *text)
{
    return json_scan_string(strchr(text, '"') + 1) + 1;
}

/* Moves *at past the key of value, and past value itself if it is a string or a number. Returns the content of that. */
static Bytes locate(const Value *value, const char **at)
{
    if (value->key)
        *at = past_string(*at);
    if (value->type == VALUE_STRING) {
        const char *start = strchr(*at, '"') + 1;
        *at = past_string(*at);
        return (Bytes){start, *at - 1 - start};
    }
    if (value->type != VALUE_INT && value->type != VALUE_FLOAT)
        return (Bytes){0};
    const char *start = strpbrk(*at, "-0123456789");
    *at = start + strspn(start, "+-.0123456789eE");
    return (Bytes){start, *at - start};
}

/* text is what the form was parsed from. */
static void cut_stencil(Stencils *stencils, Form *form, Bytes text)
{
    const Value *root = form->values.items;
    const Value *kind = value_member(root, "kind"), *api_version = value_member(root, "apiVersion");
    const char *at = text.data, *uncut = text.data;
    Stretch **choices = &stencils->first;
    SPAN_EACH (value, form->values) {
        Bytes content = locate(value, &at);
        if (!content.data || (value->type != VALUE_STRING && !json_scan_integer(content.data)))
            continue;
        if (value->type == VALUE_STRING && (value == kind || value == api_version)) {
            value->text = arena_strndup(&stencils->arena, value->text, value->length);
            continue;
        }
        Stretch *stretch = add_stretch(stencils, choices, uncut, content.data, value->type);
        if (!stretch)
            return;
        *span_next(form->blanks) = value - root;
        choices = &stretch->next;
        uncut = content.data + content.size;
    }
    Stretch *last = add_stretch(stencils, choices, uncut, text.data + text.size, VALUE_NULL);
    if (last && !last->form)
        last->form = form;
}

/* Makes a stencil of an object, unless the parser has anything to say of it. */
static void learn(Stencils *stencils, Bytes text)
{
    g_auto(Arena) arena = {0};
    Builder *builder = &stencils->builder;
    Bytes unread = text;
    Cursor cursor;
    cursor_init(&cursor, byte_source_of(&unread));
    builder_begin(builder, &arena);
    bool is_whole = json_read(&cursor, builder, NULL, NULL) == JSON_READ && !cursor_peek(&cursor, 1);
    const Tree *tree = &builder->tree;
    if (is_whole && tree->duplicates.n == 0 && !value_member(tree->root, "items")) {
        Form *form = form_new(&stencils->arena, tree->root);
        form->n_newlines = cursor.line - 1;
        stencils->memory += tree->size + form->values.n * (sizeof(Value) - VALUE_WEIGHT + sizeof(uint32_t));
        cut_stencil(stencils, form, text);
    }
    cursor_clear(&cursor);
}

/* At the second sight of an outline. If that was of no use, at the fourth, the eighth and so on. */
static bool is_worth_learning(Stencils *stencils, const JsonOutline *outline)
{
    Sighting *sighting = &stencils->sightings[outline->hash % N_SIGHTINGS];
    uint32_t hash = outline->hash >> 32;
    uint32_t count = sighting->hash == hash ? sighting->count + 1 : 1;
    *sighting = (Sighting){hash, count};
    return count > 1 && (count & (count - 1)) == 0 && outline->nesting <= DEEPEST_OBJECT &&
           stencils->memory < MOST_MEMORY;
}

static Bytes text_ahead(Cursor *cursor, size_t gap)
{
    size_t at_hand = cursor_peek(cursor, gap);
    return (Bytes){cursor_text(cursor) + gap, at_hand - gap};
}

/* The object may have been only partly at hand, or be of a new form. */
static size_t match_after_all(Stencils *stencils, Cursor *cursor, size_t gap, Filling *filling)
{
    JsonOutline outline;
    Bytes text = text_ahead(cursor, gap);
    size_t size = 0;
    while (!size && !json_scan_outline(text.data, &outline)) {
        if (outline.size < text.size || text.size >= LONGEST_OBJECT || cursor->ended)
            return 0;
        cursor_peek(cursor, gap + 2 * text.size);
        text = text_ahead(cursor, gap);
        size = match(stencils, text, filling);
    }
    if (size || outline.size > LONGEST_OBJECT || !is_worth_learning(stencils, &outline))
        return size;
    learn(stencils, (Bytes){text.data, outline.size});
    return match(stencils, text, filling);
}

bool stencils_take(Stencils *stencils, Cursor *cursor, size_t gap, Filling *filling)
{
    cursor_peek(cursor, gap + stencils->last_size); /* Most often the next object is as long. */
    size_t size = match(stencils, text_ahead(cursor, gap), filling);
    if (!size)
        size = match_after_all(stencils, cursor, gap, filling);
    if (!size)
        return false;
    stencils->last_size = size;
    filling->line = cursor->line + cursor_count_lines(cursor_text(cursor), gap);
    cursor_leap(cursor, gap + size, filling->line + filling->form->n_newlines);
    return true;
}
