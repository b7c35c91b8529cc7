/* The objects of one cluster, with the indexes that admission, the engine and the controllers look things up in.
 * Lists are in the order of joining them, and valid until the catalog changes. */
#pragma once
#include "api/pod.h"

typedef struct Catalog Catalog;

/* Each object has a slot, from 1 up, and lists link slots in arrays of their own. So a walk reads little memory, and
 * knows the next object without waiting for this one. */
typedef struct {
    uint32_t next, previous;
    struct CatalogShelf *shelf;
} CatalogLink;

typedef struct {
    const Object **const *objects; /* The catalog's array, by slot. */
    CatalogLink *links;
    size_t n_links;
} CatalogIndex;

typedef struct {
    const CatalogIndex *index;
    uint32_t first, last;
    size_t n;
} CatalogList;

typedef SPAN(const Object *) Objects;
typedef SPAN(const Pod *) Pods;

/* item is a `const Type *` for each object of a list. `break` ends the loop, as in any other. */
#define CATALOG_EACH(Type, item, list) \
    for (CatalogList item##_rest = *(list); item##_rest.first; item##_rest.first = 0) \
        for (const Type *item; ((item) = (const Type *)catalog_first(&item##_rest)); \
             item##_rest.first = item##_rest.index->links[item##_rest.first].next)

/* NULL for an empty list. */
static inline const Object *catalog_first(const CatalogList *list)
{
    return list->first ? (*list->index->objects)[list->first] : NULL;
}

Catalog *catalog_new(void);
void catalog_free(Catalog *catalog); /* Accepts NULL. */

/* Takes its own reference, and gives a new object its serial. Returns the version that it replaces, or NULL.
 * The caller owns that reference. */
const Object *catalog_put(Catalog *catalog, const Object *object) G_GNUC_WARN_UNUSED_RESULT;

/* Removes whatever has object's kind, namespace and name. Returns it as catalog_put does. */
const Object *catalog_remove(Catalog *catalog, const Object *object) G_GNUC_WARN_UNUSED_RESULT;

/* A borrowed view of that kind, or NULL. namespace is SYMBOL_EMPTY for a cluster-wide kind. */
const void *catalog_get(const Catalog *catalog, Kind kind, Symbol namespace, Symbol name);

/* catalog_get for object's kind, namespace and name. It needs no search if object is, or was copied from, a version
 * that was there. */
const void *catalog_current(const Catalog *catalog, const Object *object);

/* Makes room for that many more objects at once, which is quicker than growing. */
void catalog_reserve(Catalog *catalog, size_t more);

/* catalog_get, by text that need not be symbols. */
const void *catalog_find(const Catalog *catalog, Kind kind, const char *namespace, const char *name);

/* Objects that arrive from now on get a higher serial than this. */
uint64_t catalog_last_serial(const Catalog *catalog);

const CatalogList *catalog_all(const Catalog *catalog, Kind kind);
const CatalogList *catalog_in_namespace(const Catalog *catalog, Kind kind, Symbol namespace);

/* Pods or VolumeAttachments that name the node, whether or not it exists. Unbound pods are on SYMBOL_EMPTY. */
const CatalogList *catalog_on_node(const Catalog *catalog, Kind kind, Symbol node);

/* The node that pod names, or NULL. It needs no search if this very version is in the catalog. */
const Node *catalog_node_of(const Catalog *catalog, const Pod *pod);

/* Has the processor fetch what putting a pod on that node will need. */
void catalog_expect_pod_on(const Catalog *catalog, Symbol node);

/* Volumes whose claimRef has that name, in any namespace. Unclaimed ones are under SYMBOL_EMPTY. */
const CatalogList *catalog_volumes_claimed_as(const Catalog *catalog, Symbol claim_name);

/* The EndpointSlices that are labelled as those of a Service, whoever manages them. */
const CatalogList *catalog_slices_of(const Catalog *catalog, Symbol namespace, Symbol service);

/* Objects of a kind whose controller has owner's kind and name. Uids are not compared, nor are custom kinds. */
const CatalogList *catalog_owned_by(const Catalog *catalog, Kind kind, const Object *owner);
const CatalogList *catalog_orphan_replica_sets(const Catalog *catalog, Symbol namespace);

/* A list in the order of arrival, which removing an object and putting it back does not change. */
Objects catalog_by_arrival(const CatalogList *list, Arena *arena);

/* The pods of a namespace that selector matches, in the order of arrival. */
Pods catalog_pods_selected(const Catalog *catalog, Symbol namespace, const Selector *selector, Arena *arena);

/* The same in any order, for a caller that only counts. */
Pods catalog_pods_selected_unordered(const Catalog *catalog, Symbol namespace, const Selector *selector, Arena *arena);

/* The Services, budgets or workloads of a kind and namespace whose selector matches labels, in the order of arrival. */
Objects catalog_selecting(const Catalog *catalog, Kind kind, Symbol namespace, const LabelSet *labels, Arena *arena);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)
