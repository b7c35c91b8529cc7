#include "doc/stencils.h"

#include "doc/input_limits.h"
#include "doc/json_scan.h"
#include "doc/stencil_tree.h"

enum {
    LONGEST_OBJECT = 256 << 10,
    DEEPEST_OBJECT = MAX_NESTING / 2,
    MOST_MEMORY = 48 * MEBIBYTE, /* Once that is spent, objects of new forms are parsed. */
    N_SIGHTINGS = 8192,
    /* The densest text is a list of digits. */
    ENTRIES_SIZE = LONGEST_OBJECT / 2 * (sizeof(EntryLength) + 2) + 64,
};

/* Even an object of nothing but digits is far from too large. */
G_STATIC_ASSERT(LONGEST_OBJECT *VALUE_WEIGHT < MAX_OBJECT_SIZE);

typedef struct {
    uint32_t hash, count;
} Sighting;

struct Stencils {
    StencilTree tree;
    size_t last_size; /* Of an object. */
    char *entries;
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
    arena_clear(&stencils->tree.arena);
    g_free(stencils->entries);
    g_free(stencils);
}

static inline bool fits(const Stretch *stretch, const char *text, const char *end)
{
    if (stretch->length > end - text || memcmp(text, stretch->text, stretch->length) != 0)
        return false;
    const char *after = text + stretch->length;
    if (stretch->hole == HOLE_INTEGER)
        return json_scan_integer(after);
    return stretch->hole != HOLE_ITEM_KEY || json_scan_is_item_key(after);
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

/* Writes the entry for the hole at text to *out, and moves that on. Returns the end of the hole, or NULL. */
static inline const char *take_entry(Hole hole, const char *text, const char *end, char **out)
{
    char *stop = *out + sizeof(EntryLength);
    const char *after = hole == HOLE_INTEGER ? json_scan_integer(text) : json_scan_copy_string(text, end, &stop);
    if (hole == HOLE_INTEGER)
        stop = mempcpy(stop, text, after - text);
    *out = entry_close(*out, stop);
    return after;
}

/* The size of the object that starts text, or 0 if it fits no stencil. */
static size_t match(Stencils *stencils, Bytes text, Filling *filling)
{
    const char *at = text.data, *end = at + MIN(text.size, LONGEST_OBJECT);
    char *out = stencils->entries;
    for (Stretch **choices = &stencils->tree.first, *stretch; at && (stretch = find_fitting(choices, at, end));) {
        at += stretch->length;
        if (stretch->hole == HOLE_NONE) {
            filling->form = stretch->form;
            filling->entries = (Bytes){stencils->entries, out - stencils->entries};
            return at - text.data;
        }
        at = take_entry(stretch->hole, at, end, &out);
        choices = &stretch->next;
    }
    return 0;
}

/* At the second sight of an outline. If that was of no use, at the fourth, the eighth and so on. */
static bool is_worth_learning(Stencils *stencils, const JsonOutline *outline)
{
    Sighting *sighting = &stencils->sightings[outline->hash % N_SIGHTINGS];
    uint32_t hash = outline->hash >> 32;
    uint32_t count = sighting->hash == hash ? sighting->count + 1 : 1;
    *sighting = (Sighting){hash, count};
    return count > 1 && (count & (count - 1)) == 0 && outline->nesting <= DEEPEST_OBJECT &&
           stencils->tree.memory < MOST_MEMORY;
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
    stencil_tree_add(&stencils->tree, (Bytes){text.data, outline.size});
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
