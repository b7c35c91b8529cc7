/* The objects of one resource in the order of their paths, and their recent changes. */
#pragma once
#include "api/object.h"
#include "server/query.h"

typedef struct Collection Collection;

typedef struct {
    Collection *collection;
    const Record *before, *after; /* NULL for a new object, and for a removed one. */
    int64_t revision;
    Duration moment;         /* Of the uptime. */
    GList link, global_link; /* In its collection's changes, and in the history of all. */
} Change;

struct Collection {
    const Resource *resource;
    Kind kind;
    const Selectable *fields;
    char *key_prefix; /* Of its keys in the store. */
    GTree *by_path;
    GTree *by_node;       /* NULL for a kind that names no node. */
    GQueue changes;       /* Oldest first. */
    int64_t forgotten;    /* It has every change after this revision. */
    GHashTable *writes;   /* Those under way, by path. For commit.c. */
    GHashTable *watchers; /* For watch.c. */
};

/* The recent changes of all collections. A zeroed History is empty. */
typedef struct {
    GQueue changes;
    size_t size; /* The bytes that it alone keeps. */
    int64_t forgotten;
} History;

Collection *collection_new(const Resource *resource);
void collection_free(Collection *collection); /* Accepts NULL. Clear the history first. */

/* Drops every object. */
void collection_reset(Collection *collection, int64_t revision);

const Record *collection_get(const Collection *collection, const char *path);

/* Takes a reference of its own. */
void collection_put(Collection *collection, const Record *record);

/* Puts after (may be NULL) in the place of what is at path, and notes the change. */
const Change *history_record(History *history, Collection *collection, const char *path, const Record *after,
                             int64_t revision, Duration moment);

/* Forgets the changes from before a moment, and more while it is larger than most_size. */
void history_trim(History *history, Duration moment, size_t most_size);

/* The link of its first change after revision, or NULL. */
const GList *collection_changes_after(const Collection *collection, int64_t revision);

typedef struct {
    const Query *query;
    int64_t revision;  /* No less than what the collection has forgotten. */
    const char *after; /* A path, or NULL. */
    size_t limit;      /* 0 for none. */
} Scan;

/* The objects that matched at a revision. They are borrowed. */
Records collection_scan(const Collection *collection, const Scan *scan, Arena *arena);
