/* What exists in a live cluster, of every built-in kind, and who owns whom. It holds a little metadata and no more. */
#pragma once
#include "api/well_known.h"
#include "control/key.h"

typedef struct Inventory Inventory;
typedef struct Item Item;

/* One owner reference. */
typedef struct {
    Item *dependent;
    /* NULL when it cannot be looked up: a custom kind, or a namespaced one for a cluster-wide dependent. */
    Item *owner;
    bool blocks;
    GList link;
} Tie;

typedef enum {
    PRESENCE_IN_DOUBT, /* It is named as an owner, and the cache, which may be behind, lacks it. */
    PRESENCE_HELD,
    PRESENCE_GONE, /* The server has said so. */
} Presence;

/* An object, or one that others name as their owner. A reference that is wrong in any part names another item. */
struct Item {
    Key key;
    const Resource *resource;
    Symbol name, uid;
    Presence presence;
    int64_t version;
    bool is_deleted;
    bool orphans, awaits_dependents; /* It has the finalizer orphan, or foregroundDeletion. */
    SPAN(Tie) ties;
    GQueue dependents; /* Of Tie. */
    size_t blockers;   /* Among them. */

    /* The collector's notes. */
    int64_t settled_version; /* It has changed that version, and need not look at it again. */
    Instant orphans_until;   /* It is kept till then, even if it goes. */
    bool is_looked_for;      /* Since it came into doubt. */
};

/* Called for each item that a change concerns. It must not change the inventory. */
typedef void ItemHandler(void *context, const Item *item);

Inventory *inventory_new(ItemHandler *on_concern, void *context);
void inventory_free(Inventory *inventory); /* Accepts NULL. */

/* Whether it is to be told of a resource: one version of all that can be watched and deleted, but for Events. */
bool inventory_follows(const Resource *resource);

/* Each returns whether the number of objects changed. */
bool inventory_put(Inventory *inventory, const Resource *resource, const Value *metadata);
bool inventory_remove(Inventory *inventory, const Resource *resource, const Value *metadata);

/* Frees an item that is not held, owns nothing and is not kept. */
void inventory_forget_if_idle(Inventory *inventory, Item *item);

Item *inventory_find(const Inventory *inventory, Key key);
size_t inventory_count(const Inventory *inventory, const Resource *resource, Symbol namespace);

bool resource_has_verb(const Resource *resource, const char *verb);
