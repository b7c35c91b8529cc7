#include "api/catalog.h"

#include "api/label_index.h"
#include "api/policy.h"
#include "api/storage.h"
#include "api/workload.h"
#include "base/hash.h"
#include "base/pool.h"

typedef enum { BY_KIND, BY_NAMESPACE, BY_NODE, BY_OWNER, BY_LABELS, INDEX_COUNT } Index;

/* Borrows from the objects on the shelf or from its node, of which there is always one. */
typedef struct {
    uint64_t sort; /* From sort_of. */
    Symbol namespace;
    const void *name; /* A Symbol, or the LabelSet. NULL for an object that the index leaves out. */
} ShelfKey;

/* One word, since a processor stalls on reading at once what it has just written in parts. */
static uint64_t sort_of(Index index, Kind kind, Kind owner_kind)
{
    return (uint64_t)owner_kind << 16 | kind << 8 | index;
}

static Index index_of(const ShelfKey *key)
{
    return (uint8_t)key->sort;
}

static bool holds_pods_by_labels(const ShelfKey *key)
{
    return key->sort == sort_of(BY_LABELS, KIND_POD, 0);
}

typedef struct CatalogShelf {
    ShelfKey key;
    CatalogList list;
    const Node *node; /* For the pods on a node that exists. */
} Shelf;

typedef struct {
    const Object *const *objects;
    Kind kind;
    Symbol namespace, name;
} Sought;

struct Catalog {
    SPAN(const Object *) objects; /* By slot. NULL in slot 0, and in those that are free. */
    SPAN(uint32_t) free_slots;
    Table slots, shelves;
    CatalogIndex indexes[INDEX_COUNT];
    Shelf *recent[INDEX_COUNT];       /* Where each index last put an object. The next often goes there too. */
    LabelIndex pod_shelves;           /* The BY_LABELS shelves of pods. */
    bool shelves_pods_by_labels;      /* From the first search by selector on: a scheduler makes none. */
    LabelIndex selecting[KIND_OTHER]; /* Objects that have a selector. */
    uint64_t last_serial;
};

static uint64_t hash_name(Kind kind, Symbol namespace, Symbol name)
{
    return hash_pointer(hash_pointer(kind, namespace), name);
}

static bool is_named(const Object *object, Kind kind, Symbol namespace, Symbol name)
{
    return object->name == name && object->namespace == namespace && object->kind == kind;
}

static bool slot_holds(const void *slot, const void *wanted)
{
    const Sought *sought = wanted;
    return is_named(sought->objects[GPOINTER_TO_UINT(slot)], sought->kind, sought->namespace, sought->name);
}

/* Each of the next two returns 0 for none. */
static uint32_t find_slot(const Catalog *catalog, Kind kind, Symbol namespace, Symbol name)
{
    Sought sought = {catalog->objects.items, kind, namespace, name};
    return GPOINTER_TO_UINT(table_find(&catalog->slots, hash_name(kind, namespace, name), slot_holds, &sought));
}

static uint32_t slot_of(const Catalog *catalog, const Object *object)
{
    const Object *hinted = object->slot < catalog->objects.n ? catalog->objects.items[object->slot] : NULL;
    if (hinted && is_named(hinted, object->kind, object->namespace, object->name))
        return object->slot;
    return find_slot(catalog, object->kind, object->namespace, object->name);
}

static uint64_t hash_shelf(const ShelfKey *key)
{
    return hash_pointer(hash_pointer(key->sort << 40, key->namespace), key->name);
}

static bool shelf_keys_equal(const ShelfKey *a, const ShelfKey *b)
{
    return a->name == b->name && a->namespace == b->namespace && a->sort == b->sort;
}

static bool shelf_has_key(const void *shelf, const void *wanted)
{
    return shelf_keys_equal(&((const Shelf *)shelf)->key, wanted);
}

static Shelf *find_shelf(const Catalog *catalog, const ShelfKey *key)
{
    return table_find(&catalog->shelves, hash_shelf(key), shelf_has_key, key);
}

static inline ShelfKey shelf_key(const Catalog *catalog, const Object *object, Index index)
{
    ShelfKey key = {sort_of(index, object->kind, 0)};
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
        key = (ShelfKey){sort_of(index, object->kind, KIND_OTHER), object->namespace, SYMBOL_EMPTY};
    } else if (index == BY_OWNER && *object->owner.name) {
        key = (ShelfKey){sort_of(index, object->kind, object->owner.kind), object->namespace, object->owner.name};
    } else if (index == BY_LABELS && object->kind == KIND_POD && catalog->shelves_pods_by_labels) {
        key = (ShelfKey){sort_of(index, object->kind, 0), object->namespace, object->labels};
    } else if (index == BY_LABELS && object->kind == KIND_ENDPOINT_SLICE) {
        key = (ShelfKey){sort_of(index, object->kind, 0), object->namespace,
                         labels_find(object->labels, LABEL_SERVICE_NAME)};
    }
    return key;
}

static Shelf *ensure_shelf(Catalog *catalog, const ShelfKey *key)
{
    Shelf *shelf = catalog->recent[index_of(key)];
    if (!shelf || !shelf_has_key(shelf, key))
        shelf = find_shelf(catalog, key);
    if (!shelf) {
        shelf = pool_take(sizeof *shelf);
        *shelf = (Shelf){*key, {&catalog->indexes[index_of(key)]}};
        table_add(&catalog->shelves, hash_shelf(key), shelf);
        if (holds_pods_by_labels(key))
            label_index_add_labelled(&catalog->pod_shelves, key->name, shelf);
    }
    return catalog->recent[index_of(key)] = shelf;
}

/* An index that nothing is in has no links. */
static void ensure_links(CatalogIndex *index, size_t n_links)
{
    if (n_links <= index->n_links)
        return;
    n_links = MAX(n_links, 2 * index->n_links);
    index->links = g_renew(CatalogLink, index->links, n_links);
    index->n_links = n_links;
}

static void shelve(Catalog *catalog, uint32_t slot, const ShelfKey *key)
{
    ensure_links(&catalog->indexes[index_of(key)], catalog->objects.n);
    CatalogLink *links = catalog->indexes[index_of(key)].links;
    Shelf *shelf = ensure_shelf(catalog, key);
    CatalogList *list = &shelf->list;
    links[slot] = (CatalogLink){0, list->last, shelf};
    *(list->last ? &links[list->last].next : &list->first) = slot;
    list->last = slot;
    list->n++;
}

static void drop_if_unused(Catalog *catalog, Shelf *shelf)
{
    if (shelf->list.n > 0 || shelf->node)
        return;
    if (holds_pods_by_labels(&shelf->key))
        label_index_remove_labelled(&catalog->pod_shelves, shelf->key.name, shelf);
    catalog->recent[index_of(&shelf->key)] = NULL;
    table_remove(&catalog->shelves, hash_shelf(&shelf->key), shelf);
    pool_delete(shelf);
}

static void unshelve(Catalog *catalog, uint32_t slot, Index index)
{
    CatalogLink *links = catalog->indexes[index].links, *link = &links[slot];
    Shelf *shelf = link->shelf;
    CatalogList *list = &shelf->list;
    *(link->previous ? &links[link->previous].next : &list->first) = link->next;
    *(link->next ? &links[link->next].previous : &list->last) = link->previous;
    list->n--;
    drop_if_unused(catalog, shelf);
}

static ShelfKey key_of_pods_on(Symbol node)
{
    return (ShelfKey){sort_of(BY_NODE, KIND_POD, 0), .name = node};
}

/* node is NULL once it is gone. */
static void show_node_to_its_pods(Catalog *catalog, Symbol name, const Node *node)
{
    const ShelfKey key = key_of_pods_on(name);
    Shelf *shelf = ensure_shelf(catalog, &key);
    shelf->node = node;
    drop_if_unused(catalog, shelf);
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

/* Puts object (may be NULL) in slot and in every index, and returns what was there. */
static const Object *refile(Catalog *catalog, uint32_t slot, const Object *object)
{
    const Object *old = catalog->objects.items[slot];
    catalog->objects.items[slot] = object;
#pragma GCC unroll INDEX_COUNT
    for (Index index = 0; index < INDEX_COUNT; index++) {
        ShelfKey from = old ? shelf_key(catalog, old, index) : (ShelfKey){0};
        ShelfKey to = object ? shelf_key(catalog, object, index) : (ShelfKey){0};
        if (shelf_keys_equal(&from, &to))
            continue;
        if (from.name)
            unshelve(catalog, slot, index);
        if (to.name)
            shelve(catalog, slot, &to);
    }
    const Object *either = object ? object : old;
    if (either && either->kind == KIND_NODE)
        show_node_to_its_pods(catalog, either->name, (const Node *)object);
    if (selector_of(old))
        label_index_remove_selecting(&catalog->selecting[old->kind], selector_of(old), old);
    if (selector_of(object))
        label_index_add_selecting(&catalog->selecting[object->kind], selector_of(object), object);
    return old;
}

Catalog *catalog_new(void)
{
    Catalog *catalog = g_new0(Catalog, 1);
    span_push(catalog->objects, NULL);
    for (Index index = 0; index < INDEX_COUNT; index++)
        catalog->indexes[index].objects = &catalog->objects.items;
    return catalog;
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
    table_clear(&catalog->slots, NULL);
    for (Index index = 0; index < INDEX_COUNT; index++)
        g_free(catalog->indexes[index].links);
    SPAN_EACH (object, catalog->objects)
        object_unref(*object);
    g_free(catalog->objects.items);
    g_free(catalog->free_slots.items);
    g_free(catalog);
}

void catalog_reserve(Catalog *catalog, size_t more)
{
    table_reserve(&catalog->slots, more);
    for (Index index = BY_KIND; index <= BY_NODE; index++)
        ensure_links(&catalog->indexes[index], catalog->objects.n + more);
}

static uint32_t take_slot(Catalog *catalog, const Object *object)
{
    uint32_t slot = catalog->free_slots.n > 0 ? catalog->free_slots.items[--catalog->free_slots.n]
                                              : (uint32_t)span_push(catalog->objects, NULL);
    table_add(&catalog->slots, hash_name(object->kind, object->namespace, object->name), GUINT_TO_POINTER(slot));
    return slot;
}

const Object *catalog_put(Catalog *catalog, const Object *object)
{
    uint32_t slot = slot_of(catalog, object);
    Object *kept = (Object *)object_ref(object);
    if (!kept->serial)
        kept->serial = slot ? catalog->objects.items[slot]->serial : ++catalog->last_serial;
    catalog->last_serial = MAX(catalog->last_serial, kept->serial); /* It may have come from another catalog. */
    kept->slot = slot ? slot : take_slot(catalog, kept);
    return refile(catalog, kept->slot, kept);
}

const Object *catalog_remove(Catalog *catalog, const Object *object)
{
    uint32_t slot = slot_of(catalog, object);
    if (!slot)
        return NULL;
    table_remove(&catalog->slots, hash_name(object->kind, object->namespace, object->name), GUINT_TO_POINTER(slot));
    span_push(catalog->free_slots, slot);
    return refile(catalog, slot, NULL);
}

const void *catalog_get(const Catalog *catalog, Kind kind, Symbol namespace, Symbol name)
{
    return catalog->objects.items[find_slot(catalog, kind, namespace, name)];
}

const void *catalog_current(const Catalog *catalog, const Object *object)
{
    return catalog->objects.items[slot_of(catalog, object)];
}

const void *catalog_find(const Catalog *catalog, Kind kind, const char *namespace, const char *name)
{
    return catalog_get(catalog, kind, symbol_find(namespace), symbol_find(name));
}

static const CatalogList *list_at(const Catalog *catalog, ShelfKey key)
{
    static const CatalogList empty;
    const Shelf *shelf = find_shelf(catalog, &key);
    return shelf ? &shelf->list : &empty;
}

uint64_t catalog_last_serial(const Catalog *catalog)
{
    return catalog->last_serial;
}

const CatalogList *catalog_all(const Catalog *catalog, Kind kind)
{
    return list_at(catalog, (ShelfKey){sort_of(BY_KIND, kind, 0), .name = SYMBOL_EMPTY});
}

const CatalogList *catalog_in_namespace(const Catalog *catalog, Kind kind, Symbol namespace)
{
    return list_at(catalog, (ShelfKey){sort_of(BY_NAMESPACE, kind, 0), .name = namespace});
}

const CatalogList *catalog_on_node(const Catalog *catalog, Kind kind, Symbol node)
{
    return list_at(catalog, (ShelfKey){sort_of(BY_NODE, kind, 0), .name = node});
}

const Node *catalog_node_of(const Catalog *catalog, const Pod *pod)
{
    uint32_t slot = pod->meta.slot;
    if (slot < catalog->objects.n && catalog->objects.items[slot] == &pod->meta)
        return catalog->indexes[BY_NODE].links[slot].shelf->node;
    return catalog_get(catalog, KIND_NODE, SYMBOL_EMPTY, pod->node);
}

void catalog_expect_pod_on(const Catalog *catalog, Symbol node)
{
    const ShelfKey key = key_of_pods_on(node);
    table_expect(&catalog->shelves, hash_shelf(&key));
}

const CatalogList *catalog_volumes_claimed_as(const Catalog *catalog, Symbol claim_name)
{
    return catalog_on_node(catalog, KIND_VOLUME, claim_name);
}

const CatalogList *catalog_slices_of(const Catalog *catalog, Symbol namespace, Symbol service)
{
    return list_at(catalog, (ShelfKey){sort_of(BY_LABELS, KIND_ENDPOINT_SLICE, 0), namespace, service});
}

const CatalogList *catalog_owned_by(const Catalog *catalog, Kind kind, const Object *owner)
{
    return list_at(catalog, (ShelfKey){sort_of(BY_OWNER, kind, owner->kind), owner->namespace, owner->name});
}

const CatalogList *catalog_orphan_replica_sets(const Catalog *catalog, Symbol namespace)
{
    return list_at(catalog, (ShelfKey){sort_of(BY_OWNER, KIND_REPLICA_SET, KIND_OTHER), namespace, SYMBOL_EMPTY});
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
    CATALOG_EACH (Object, pod, catalog_all(catalog, KIND_POD)) {
        ShelfKey key = shelf_key(catalog, pod, BY_LABELS);
        shelve(catalog, slot_of(catalog, pod), &key);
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
