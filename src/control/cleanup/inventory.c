#include "control/cleanup/inventory.h"

#include <stdlib.h>

#include "base/table.h"

/* How many objects of one resource a namespace has. */
typedef struct {
    const Resource *resource;
    Symbol namespace; /* Borrowed from them. */
    size_t n;
} Census;

struct Inventory {
    Table items, censuses;
    ItemHandler *on_concern;
    void *context;
    Arena scratch; /* Lasts for one change. */
};

bool resource_has_verb(const Resource *resource, const char *verb)
{
    return g_strv_contains(resource->verbs, verb);
}

bool inventory_follows(const Resource *resource)
{
    return resource->is_preferred && resource_has_verb(resource, "watch") && resource_has_verb(resource, "delete") &&
           !g_str_equal(resource->kind, "Event");
}

Inventory *inventory_new(ItemHandler *on_concern, void *context)
{
    Inventory *inventory = g_new(Inventory, 1);
    *inventory = (Inventory){.on_concern = on_concern, .context = context};
    return inventory;
}

static void free_item(void *entry)
{
    Item *item = entry;
    key_unref(item->key);
    symbol_unref(item->name);
    symbol_unref(item->uid);
    g_free(item->ties.items);
    g_free(item);
}

void inventory_free(Inventory *inventory)
{
    if (!inventory)
        return;
    table_clear(&inventory->items, free_item);
    table_clear(&inventory->censuses, g_free);
    arena_clear(&inventory->scratch);
    g_free(inventory);
}

static uint64_t hash_census(const Census *census)
{
    return hash_pointer(hash_pointer(0, census->resource), census->namespace);
}

static bool is_same_census(const void *entry, const void *wanted)
{
    const Census *a = entry, *b = wanted;
    return a->resource == b->resource && a->namespace == b->namespace;
}

size_t inventory_count(const Inventory *inventory, const Resource *resource, Symbol namespace)
{
    Census wanted = {resource, namespace};
    const Census *census = table_find(&inventory->censuses, hash_census(&wanted), is_same_census, &wanted);
    return census ? census->n : 0;
}

static void count_item(Inventory *inventory, const Item *item, int step)
{
    Census wanted = {item->resource, item->key.namespace};
    uint64_t hash = hash_census(&wanted);
    Census *census = table_find(&inventory->censuses, hash, is_same_census, &wanted);
    if (!census) {
        census = g_memdup2(&wanted, sizeof wanted);
        table_add(&inventory->censuses, hash, census);
    }
    census->n += step;
    if (census->n == 0) {
        table_remove(&inventory->censuses, hash, census);
        g_free(census);
    }
}

Item *inventory_find(const Inventory *inventory, Key key)
{
    return table_find(&inventory->items, key_hash(key), key_starts, &key);
}

/* identity is an object's metadata or an owner reference: either has a name and a uid. */
static Item *ensure_item(Inventory *inventory, const Resource *resource, const char *namespace, const Value *identity)
{
    Arena *arena = &inventory->scratch;
    const char *name = value_text(value_get(identity, "name")), *uid = value_text(value_get(identity, "uid"));
    Key key = {KIND_OTHER, symbol_in(arena, resource->namespaced ? namespace : ""),
               symbol_in(arena, arena_printf(arena, "%s/%s/%s", resource->kind, name, uid))};
    Item *item = inventory_find(inventory, key);
    if (!item) {
        item = g_new(Item, 1);
        *item = (Item){key_ref(key), resource, symbol_new(name), symbol_new(uid)};
        table_add(&inventory->items, key_hash(key), item);
    }
    return item;
}

void inventory_forget_if_idle(Inventory *inventory, Item *item)
{
    if (item->presence == PRESENCE_HELD || item->dependents.length > 0 || item->orphans_until)
        return;
    table_remove(&inventory->items, key_hash(item->key), item);
    free_item(item);
}

/* The version that is followed of the resource that a reference names, or NULL. */
static const Resource *resource_of_owner(const Value *reference)
{
    const Resource *named = schema_resource(value_text_at(reference, "apiVersion"), value_text_at(reference, "kind"));
    if (!named || named->is_preferred)
        return named && inventory_follows(named) ? named : NULL;
    RESOURCE_EACH (resource) {
        if (g_str_equal(resource->kind, named->kind) && inventory_follows(resource))
            return resource;
    }
    return NULL;
}

static void tie_up(Inventory *inventory, Tie *tie, Item *dependent, const Value *reference)
{
    *tie = (Tie){dependent, .blocks = value_bool(value_get(reference, "blockOwnerDeletion"), false), .link.data = tie};
    const Resource *resource = resource_of_owner(reference);
    if (!resource || (resource->namespaced && !dependent->resource->namespaced))
        return;
    tie->owner = ensure_item(inventory, resource, dependent->key.namespace, reference);
    g_queue_push_tail_link(&tie->owner->dependents, &tie->link);
    tie->owner->blockers += tie->blocks;
}

static void untie(Inventory *inventory, Tie *tie)
{
    Item *owner = tie->owner;
    if (!owner)
        return;
    g_queue_unlink(&owner->dependents, &tie->link);
    owner->blockers -= tie->blocks;
    inventory->on_concern(inventory->context, owner);
    if (owner != tie->dependent)
        inventory_forget_if_idle(inventory, owner);
}

/* The new ties are made first, so that what is known of an absent owner outlives a change to its last dependent. */
static void retie(Inventory *inventory, Item *item, const Value *references)
{
    __typeof__(item->ties) old = item->ties;
    item->ties.items = g_new(Tie, value_count(references));
    item->ties.n = 0;
    VALUE_EACH (reference, references)
        tie_up(inventory, span_next(item->ties), item, reference);
    SPAN_EACH (tie, old)
        untie(inventory, tie);
    g_free(old.items);
}

static void concern_dependents(const Inventory *inventory, const Item *item)
{
    for (const GList *link = item->dependents.head; link; link = link->next)
        inventory->on_concern(inventory->context, ((const Tie *)link->data)->dependent);
}

static void read_ending(Item *item, const Value *metadata)
{
    item->is_deleted = value_get(metadata, "deletionTimestamp");
    item->orphans = item->awaits_dependents = false;
    VALUE_EACH (finalizer, value_get(metadata, "finalizers")) {
        item->orphans |= value_text_is(finalizer, FINALIZER_ORPHAN);
        item->awaits_dependents |= value_text_is(finalizer, FINALIZER_FOREGROUND);
    }
}

bool inventory_put(Inventory *inventory, const Resource *resource, const Value *metadata)
{
    Item *item = ensure_item(inventory, resource, value_text(value_get(metadata, "namespace")), metadata);
    Item old = *item;
    bool is_new = old.presence != PRESENCE_HELD;
    if (is_new)
        count_item(inventory, item, +1);
    item->presence = PRESENCE_HELD;
    item->version = strtoll(value_text(value_get(metadata, "resourceVersion")), NULL, 10);
    read_ending(item, metadata);
    retie(inventory, item, value_get(metadata, "ownerReferences"));
    inventory->on_concern(inventory->context, item);
    if (is_new || old.is_deleted != item->is_deleted || old.orphans != item->orphans ||
        old.awaits_dependents != item->awaits_dependents)
        concern_dependents(inventory, item);
    arena_reset(&inventory->scratch);
    return is_new;
}

bool inventory_remove(Inventory *inventory, const Resource *resource, const Value *metadata)
{
    Item *item = ensure_item(inventory, resource, value_text(value_get(metadata, "namespace")), metadata);
    bool was_held = item->presence == PRESENCE_HELD;
    if (was_held) {
        count_item(inventory, item, -1);
        retie(inventory, item, NULL);
        item->presence = PRESENCE_IN_DOUBT;
        item->is_looked_for = false;
        concern_dependents(inventory, item);
    }
    inventory_forget_if_idle(inventory, item);
    arena_reset(&inventory->scratch);
    return was_held;
}
