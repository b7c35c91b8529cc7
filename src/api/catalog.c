#include "api/catalog.h"

#include "api/label_index.h"
#include "api/policy.h"
#include "api/storage.h"
#include "api/workload.h"
#include "base/hash.h"
#include "base/pool.h"

typedef enum { BY_KIND, BY_NAMESPACE, BY_NODE, BY_OWNER, BY_LABELS, INDEX_COUNT } Index;

/* Borrows from the objects on the shelf, of which there is always one. */
typedef struct {
    uint16_t index, kind, owner_kind;
    Symbol namespace;
    const void *name; /* A Symbol, or the LabelSet. NULL for an object that the index leaves out. */
} ShelfKey;

typedef struct CatalogShelf {
    ShelfKey key;
    CatalogList list;
} Shelf;

typedef struct {
    CatalogLink links[INDEX_COUNT];
} Entry;

typedef struct {
    Kind kind;
    Symbol namespace, name;
} EntryKey;

struct Catalog {
    Table entries, shelves;
    Shelf *recent[INDEX_COUNT];       /* Where each index last put an object. The next often goes there too. */
    LabelIndex pod_shelves;           /* The BY_LABELS shelves of pods. */
    bool shelves_pods_by_labels;      /* From the first search by selector on: a scheduler makes none. */
    LabelIndex selecting[KIND_OTHER]; /* Objects that have a selector. */
    uint64_t last_serial;
};

static uint64_t hash_entry(EntryKey key)
{
    return hash_pointer(hash_pointer(key.kind, key.namespace), key.name);
}

static bool entry_has_key(const void *entry, const void *wanted)
{
    const Object *object = ((const Entry *)entry)->links[BY_KIND].object;
    const EntryKey *key = wanted;
    return object->name == key->name && object->namespace == key->namespace && object->kind == key->kind;
}

static EntryKey entry_key(const Object *object)
{
    return (EntryKey){object->kind, object->namespace, object->name};
}

static Entry *find_entry(const Catalog *catalog, EntryKey key)
{
    return table_find(&catalog->entries, hash_entry(key), entry_has_key, &key);
}

static uint64_t hash_shelf(ShelfKey key)
{
    uint64_t numbers = (uint64_t)key.index << 48 | (uint64_t)key.kind << 56 | key.owner_kind;
    return hash_pointer(hash_pointer(numbers, key.namespace), key.name);
}

static bool shelf_has_key(const void *shelf, const void *wanted)
{
    const ShelfKey *a = &((const Shelf *)shelf)->key, *b = wanted;
    return a->name == b->name && a->namespace == b->namespace && a->index == b->index && a->kind == b->kind &&
           a->owner_kind == b->owner_kind;
}

static Shelf *find_shelf(const Catalog *catalog, ShelfKey key)
{
    return table_find(&catalog->shelves, hash_shelf(key), shelf_has_key, &key);
}

static ShelfKey shelf_key(const Catalog *catalog, const Object *object, Index index)
{
    ShelfKey key = {.index = index, .kind = object->kind};
    if (index == BY_KIND) {
        key.name = SYMBOL_EMPTY;
    } else if (index == BY_NAMESPACE) {
        key.name = object->namespace;
    } else if (index == BY_NODE && object->kind == KIND_POD) {
        key.name = ((const Pod *)object)->node;
    } else if (index == BY_NODE && object->kind == KIND_VOLUME_ATTACHMENT) {
        key.name = ((const Attachment *)object)->node;
    } else if (index == BY_NODE && object->kind == KIND_VOLUME) { /* A volume is on no node, so the link is free. */
        key.name = ((const Volume *)object)->claim_name;
    } else if (index == BY_OWNER && object->kind == KIND_REPLICA_SET && !*object->owner.name) {
        key = (ShelfKey){index, object->kind, KIND_OTHER, object->namespace, SYMBOL_EMPTY};
    } else if (index == BY_OWNER && *object->owner.name) {
        key = (ShelfKey){index, object->kind, object->owner.kind, object->namespace, object->owner.name};
    } else if (index == BY_LABELS && object->kind == KIND_POD && catalog->shelves_pods_by_labels) {
        key = (ShelfKey){index, object->kind, 0, object->namespace, object->labels};
    } else if (index == BY_LABELS && object->kind == KIND_ENDPOINT_SLICE) {
        key = (ShelfKey){index, object->kind, 0, object->namespace, labels_find(object->labels, LABEL_SERVICE_NAME)};
    }
    return key;
}

static Shelf *ensure_shelf(Catalog *catalog, ShelfKey key)
{
    Shelf *shelf = catalog->recent[key.index];
    if (!shelf || !shelf_has_key(shelf, &key))
        shelf = find_shelf(catalog, key);
    if (!shelf) {
        shelf = pool_new(Shelf);
        shelf->key = key;
        table_add(&catalog->shelves, hash_shelf(key), shelf);
        if (key.index == BY_LABELS && key.kind == KIND_POD)
            label_index_add_labelled(&catalog->pod_shelves, key.name, shelf);
    }
    return catalog->recent[key.index] = shelf;
}

static void shelve(Catalog *catalog, CatalogLink *link, ShelfKey key)
{
    Shelf *shelf = ensure_shelf(catalog, key);
    CatalogList *list = &shelf->list;
    *link = (CatalogLink){link->object, NULL, list->last, shelf};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
    list->n++;
}

static void unshelve(Catalog *catalog, CatalogLink *link)
{
    Shelf *shelf = g_steal_pointer(&link->shelf);
    if (!shelf)
        return;
    CatalogList *list = &shelf->list;
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
    if (--list->n > 0)
        return;
    if (shelf->key.index == BY_LABELS && shelf->key.kind == KIND_POD)
        label_index_remove_labelled(&catalog->pod_shelves, shelf->key.name, shelf);
    catalog->recent[shelf->key.index] = NULL;
    table_remove(&catalog->shelves, hash_shelf(shelf->key), shelf);
    pool_delete(shelf);
}

static const Selector *selector_of(const Object *object)
{
    if (!object)
        return NULL;
    if (object->kind == KIND_SERVICE)
        return &((const Service *)object)->selector;
    if (object->kind == KIND_BUDGET)
        return &((const Budget *)object)->selector;
    if (kind_is_workload(object->kind))
        return &((const Workload *)object)->selector;
    return NULL;
}

/* Makes entry stand for object (may be NULL) in every index, and returns what it stood for. */
static const Object *refile(Catalog *catalog, Entry *entry, const Object *object)
{
    const Object *old = entry->links[BY_KIND].object;
    for (Index index = 0; index < INDEX_COUNT; index++) {
        CatalogLink *link = &entry->links[index];
        ShelfKey key = object ? shelf_key(catalog, object, index) : (ShelfKey){0};
        link->object = object;
        if (link->shelf && shelf_has_key(link->shelf, &key))
            continue;
        unshelve(catalog, link);
        if (key.name)
            shelve(catalog, link, key);
    }
    if (selector_of(old))
        label_index_remove_selecting(&catalog->selecting[old->kind], selector_of(old), old);
    if (selector_of(object))
        label_index_add_selecting(&catalog->selecting[object->kind], selector_of(object), object);
    return old;
}

Catalog *catalog_new(void)
{
    return g_new0(Catalog, 1);
}

static void free_entry(void *entry)
{
    object_unref(((Entry *)entry)->links[BY_KIND].object);
    pool_give(entry, sizeof(Entry));
}

static void free_shelf(void *shelf)
{
    pool_give(shelf, sizeof(Shelf));
}

void catalog_free(Catalog *catalog)
{
    if (!catalog)
        return;
    label_index_clear(&catalog->pod_shelves);
    for (Kind kind = 0; kind < KIND_OTHER; kind++)
        label_index_clear(&catalog->selecting[kind]);
    table_clear(&catalog->shelves, free_shelf);
    table_clear(&catalog->entries, free_entry);
    g_free(catalog);
}

const Object *catalog_put(Catalog *catalog, const Object *object)
{
    Entry *entry = find_entry(catalog, entry_key(object));
    if (!object->serial)
        ((Object *)object)->serial = entry ? entry->links[BY_KIND].object->serial : ++catalog->last_serial;
    catalog->last_serial = MAX(catalog->last_serial, object->serial); /* It may have come from another catalog. */
    if (!entry) {
        entry = pool_new(Entry);
        table_add(&catalog->entries, hash_entry(entry_key(object)), entry);
    }
    return refile(catalog, entry, object_ref(object));
}

const Object *catalog_remove(Catalog *catalog, const Object *object)
{
    Entry *entry = find_entry(catalog, entry_key(object));
    if (!entry)
        return NULL;
    table_remove(&catalog->entries, hash_entry(entry_key(object)), entry);
    const Object *removed = refile(catalog, entry, NULL);
    pool_delete(entry);
    return removed;
}

const void *catalog_get(const Catalog *catalog, Kind kind, Symbol namespace, Symbol name)
{
    const Entry *entry = find_entry(catalog, (EntryKey){kind, namespace, name});
    return entry ? entry->links[BY_KIND].object : NULL;
}

void catalog_expect(const Catalog *catalog, Kind kind, Symbol namespace, Symbol name)
{
    table_prefetch(&catalog->entries, hash_entry((EntryKey){kind, namespace, name}));
}

const void *catalog_find(const Catalog *catalog, Kind kind, const char *namespace, const char *name)
{
    return catalog_get(catalog, kind, symbol_find(namespace), symbol_find(name));
}

static const CatalogList *list_at(const Catalog *catalog, ShelfKey key)
{
    static const CatalogList empty;
    const Shelf *shelf = find_shelf(catalog, key);
    return shelf ? &shelf->list : &empty;
}

uint64_t catalog_last_serial(const Catalog *catalog)
{
    return catalog->last_serial;
}

const CatalogList *catalog_all(const Catalog *catalog, Kind kind)
{
    return list_at(catalog, (ShelfKey){.index = BY_KIND, .kind = kind, .name = SYMBOL_EMPTY});
}

const CatalogList *catalog_in_namespace(const Catalog *catalog, Kind kind, Symbol namespace)
{
    return list_at(catalog, (ShelfKey){.index = BY_NAMESPACE, .kind = kind, .name = namespace});
}

const CatalogList *catalog_on_node(const Catalog *catalog, Kind kind, Symbol node)
{
    return list_at(catalog, (ShelfKey){.index = BY_NODE, .kind = kind, .name = node});
}

const CatalogList *catalog_volumes_claimed_as(const Catalog *catalog, Symbol claim_name)
{
    return catalog_on_node(catalog, KIND_VOLUME, claim_name);
}

const CatalogList *catalog_slices_of(const Catalog *catalog, Symbol namespace, Symbol service)
{
    return list_at(catalog, (ShelfKey){BY_LABELS, KIND_ENDPOINT_SLICE, 0, namespace, service});
}

const CatalogList *catalog_owned_by(const Catalog *catalog, Kind kind, const Object *owner)
{
    return list_at(catalog, (ShelfKey){BY_OWNER, kind, owner->kind, owner->namespace, owner->name});
}

const CatalogList *catalog_orphan_replica_sets(const Catalog *catalog, Symbol namespace)
{
    return list_at(catalog, (ShelfKey){BY_OWNER, KIND_REPLICA_SET, KIND_OTHER, namespace, SYMBOL_EMPTY});
}

static int compare_serials(const void *a, const void *b)
{
    uint64_t x = (*(const Object *const *)a)->serial, y = (*(const Object *const *)b)->serial;
    return (x > y) - (x < y);
}

Objects catalog_by_arrival(const CatalogList *list, Arena *arena)
{
    Objects objects;
    span_reserve(arena, objects, list->n);
    bool in_order = true;
    CATALOG_EACH (Object, object, list) {
        in_order = in_order && (objects.n == 0 || objects.items[objects.n - 1]->serial < object->serial);
        *span_next(objects) = object;
    }
    if (!in_order)
        qsort(objects.items, objects.n, sizeof(void *), compare_serials);
    return objects;
}

static void shelve_pods_by_labels(Catalog *catalog)
{
    catalog->shelves_pods_by_labels = true;
    for (CatalogLink *link = catalog_all(catalog, KIND_POD)->first; link; link = link->next) {
        Entry *entry = (Entry *)(link - BY_KIND);
        shelve(catalog, &entry->links[BY_LABELS], shelf_key(catalog, link->object, BY_LABELS));
    }
}

Pods catalog_pods_selected_unordered(const Catalog *catalog, Symbol namespace, const Selector *selector, Arena *arena)
{
    if (!catalog->shelves_pods_by_labels)
        shelve_pods_by_labels((Catalog *)catalog);
    Pods pods = {0};
    Candidates shelves = label_index_selected_by(&catalog->pod_shelves, selector, arena);
    SPAN_EACH (candidate, shelves) {
        const Shelf *shelf = *candidate;
        if (shelf->key.namespace != namespace || !selector_matches(selector, shelf->key.name))
            continue;
        CATALOG_EACH (Pod, pod, &shelf->list)
            span_append(arena, pods, pod);
    }
    return pods;
}

Pods catalog_pods_selected(const Catalog *catalog, Symbol namespace, const Selector *selector, Arena *arena)
{
    Pods pods = catalog_pods_selected_unordered(catalog, namespace, selector, arena);
    if (pods.n > 1)
        qsort(pods.items, pods.n, sizeof(void *), compare_serials);
    return pods;
}

Objects catalog_selecting(const Catalog *catalog, Kind kind, Symbol namespace, const LabelSet *labels, Arena *arena)
{
    Objects objects = {0};
    Candidates candidates = label_index_selecting(&catalog->selecting[kind], labels, arena);
    SPAN_EACH (candidate, candidates) {
        const Object *object = *candidate;
        if (object->namespace == namespace && selector_matches(selector_of(object), labels))
            span_append(arena, objects, object);
    }
    if (objects.n > 1)
        qsort(objects.items, objects.n, sizeof(void *), compare_serials);
    return objects;
}
