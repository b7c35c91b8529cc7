/* The data of a page. All its text is made harmless, so that a name cannot hide or reorder what stands beside it. */
#pragma once
#include "report/html/html.h"
#include "report/record.h"

typedef struct {
    Arena arena;
    Value *root, *shared;
    GHashTable *places; /* From the JSON of a shared value to its place, counted from 1. */
    GString *scratch;
} Island;

/* With what every page has. kind is the name of the command. */
Island island_new(const Story *story, const char *kind, Tone tone, const char *headline);
void island_clear(Island *island);

/* null for NULL. */
Value *island_text(Island *island, const char *text);

/* The place of value in the list of those that are written once. */
Value *island_share(Island *island, Value *value);
Value *island_share_text(Island *island, const char *text);

/* Each adds to a map or, with no key, to a list, and returns what it added. */
Value *island_add(Island *island, Value *parent, const char *key, ValueType type);
void island_add_text(Island *island, Value *parent, const char *key, const char *text);

void island_add_notes(Island *island, const Note *notes, size_t n);

/* cluster.c */
void island_add_cluster(Island *island, const World *world, Snapshot before);

/* document.c */
void island_write_page(const Island *island, Page *page);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Island, island_clear)
