/* The nodes divided into domains by the value of one label. */
#pragma once
#include "engine/cluster.h"

typedef enum {
    DIVIDE_BY_VALUE,          /* A node without the label is in no domain. */
    DIVIDE_BY_VALUE_OR_EMPTY, /* It shares the domain of the empty value. */
    DIVIDE_BY_NODE,           /* Each node is a domain, whatever its label. */
} Division;

typedef uint32_t DomainId;

#define NO_DOMAIN ((DomainId)0)
#define MANY_SLOTS UINT32_MAX

typedef struct {
    CacheEntry entry;
    Symbol key;
    Division division;
    Bitset labelled; /* The nodes that have the key. */
    size_t n_labelled;
    DomainId *domain_of;       /* By slot. */
    Table groups;              /* By value. The datum is the DomainId. */
    SPAN(Group *) domains;     /* By DomainId; NULL for one not in use. */
    SPAN(uint32_t) only_slots; /* By DomainId: its one node, or MANY_SLOTS. Saves two cache misses for each hostname. */
    SPAN(DomainId) free_ids;
} Topology;

Topology *topology_get(Cluster *cluster, Symbol key, Division division);

static inline bool topology_labels_all(const Topology *topology, const Cluster *cluster)
{
    return topology->n_labelled == cluster->n_nodes;
}

/* The nodes of one domain, or NULL. */
const Group *topology_group(const Topology *topology, Symbol value);

/* How many domains have one of these nodes. */
size_t topology_count_domains(const Topology *topology, Bitset nodes, Arena *arena);

/* As planes_change, for the nodes of one domain. */
void topology_renumber(const Topology *topology, DomainId domain, Planes *planes, int32_t from, int32_t to);

/* As bitset_put, for the nodes of one domain. */
void topology_put_domain(const Topology *topology, DomainId domain, Bitset nodes, bool is_member);

/* After host's node came, changed or went. Its pods must be out of the tallies meanwhile. */
void topologies_read_node(Cluster *cluster, const Host *host);
