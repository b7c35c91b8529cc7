/* A count of pods in each domain of a topology, changed as pods come and go and never recomputed.
 * A shape knows the tallies that its pods count in; see shape.h for the kinds there are. */
#pragma once
#include "engine/scope.h"
#include "engine/topology.h"

typedef struct {
    DomainId domain;
    int32_t count;
} DomainCount;

/* What a term of a pod that is already there does to a new pod that it matches. */
typedef enum { STANCE_REPELS, STANCE_REQUIRES, STANCE_PREFERS } Stance;

typedef struct {
    CacheEntry entry;
    Cluster *cluster;
    Topology *topology;
    Scope *scope; /* NULL for all nodes. */
    int64_t total;
    uint64_t serial; /* The order of making, for where an order shows. */

    PodTerms terms; /* With their namespaces filled in. */
    bool skips_terminating;
    Stance stance;
    int32_t lowest_priority; /* That of no pod that it counts is lower. */

    /* Open addressing, since few of the domains of hostnames have a pod of any one workload. */
    DomainCount *counts;
    size_t capacity, n_used;
    size_t n_occupied; /* Domains whose count is not 0. */

    /* The same counts by node, made on demand and kept while the nodes keep their labels. */
    Bitset occupied;
    int32_t *by_node;
    Planes planes;
    uint64_t mirrored_at;
} Tally;

/* Adds an empty tally to the cluster's cache. */
Tally *tally_new(Cluster *cluster, CacheKey key, Topology *topology, Scope *scope);

/* For a pod that joins (1) or leaves (-1) the node in slot. */
void tally_count_pod(Tally *tally, size_t slot, int sign);

/* Whether a pod on this node would be counted. */
static inline bool tally_covers(const Tally *tally, size_t slot)
{
    return tally->topology->domain_of[slot] != NO_DOMAIN && (!tally->scope || bitset_has(tally->scope->nodes, slot));
}

int32_t tally_in_domain(const Tally *tally, DomainId domain);

/* The count in the domain of the node in slot. */
static inline int32_t tally_at(const Tally *tally, size_t slot)
{
    return tally_in_domain(tally, tally->topology->domain_of[slot]);
}

/* item points at each DomainCount that is not 0. */
#define TALLY_EACH(item, tally) \
    for (const DomainCount *item = tally_skip_empty((tally), (tally)->counts); item; \
         (item) = tally_skip_empty((tally), (item) + 1))

static inline const DomainCount *tally_skip_empty(const Tally *tally, const DomainCount *item)
{
    for (; item < tally->counts + tally->capacity; item++) {
        if (item->count)
            return item;
    }
    return NULL;
}

/* The nodes whose domain has a pod. */
Bitset tally_occupied(Tally *tally);

/* Whether it has pods in so many domains that its planes are quicker than a walk over them, and not much larger. */
bool tally_is_widespread(const Tally *tally);

/* Each node has the count of its domain. */
Planes *tally_planes(Tally *tally);

/* Adds factor times its domain's count to each node's place in column. */
void tally_add_to_column(Tally *tally, int32_t *column, int32_t factor);
