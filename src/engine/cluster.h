/* The engine's index of a catalog. Each node has a slot: its bit in every set of nodes, and its place in every column.
 * What a decision needs beyond the hosts is built on first use, kept up to date from then on, and trimmed. */
#pragma once
#include "api/catalog.h"
#include "api/label_index.h"
#include "api/storage.h"
#include "base/cache.h"
#include "engine/planes.h"

typedef struct Cluster Cluster;
typedef struct LoadTree LoadTree;
typedef struct Shape Shape;

/* A pod that is bound or nominated to a node. */
typedef struct Resident {
    const Pod *pod; /* Borrowed from the catalog. */
    Shape *shape;
    struct Resident *next, **link; /* Among the bound pods of its shape. link is what points at it. */
    uint32_t slot;
} Resident;

typedef SPAN(Resident *) Residents;

typedef struct {
    const Node *node; /* NULL in a free slot. */
    Symbol name;      /* This and the next are the node's, at hand for a walk over all hosts. */
    const LabelSet *labels;
    const CsiNode *csi_node;
    uint32_t slot;
    uint32_t n_volumes; /* The claims and disks of its pods, a shared one counted each time. */
    Residents residents, nominees;
    uint64_t changed_at; /* The number of the last change to the node, its pods or its nominees. */
} Host;

/* One resource across the nodes. */
typedef struct {
    CacheEntry entry;
    Cluster *cluster;
    Symbol name;
    int64_t *allocatable, *requested;
    int64_t *scored; /* The same column as requested, but for cpu and memory, where it is padded: see PodSpec. */
    float *percent_per_unit, *percent_requested, *percent_scored; /* One after the other, as in Estimates. */
    int64_t least_room, least_allocatable;                        /* No node has ever had less. */
    int64_t most_allocatable;                                     /* Nor more. */
    Planes rough_room;                                            /* See column_keep_fitting. */
    uint64_t rough_room_at;                                       /* It has seen the first so many changes. */
    bool is_irregular; /* It has held an amount that the kernels cannot take. */
} Column;

enum { CHANGE_LOG_SIZE = 4096, RECENT_CHANGES = 256, RECENT_REQUESTS = 1024 };

/* See recent.h. Change number i is at i % RECENT_CHANGES. */
typedef struct {
    float figures[AXES][FIGURES][RECENT_CHANGES + KERNEL_STRIDE];
    uint64_t from, to; /* It has had the changes after the one, up to the other. */
} Recent;

struct Cluster {
    const Catalog *catalog;
    const Kernels *kernels;
    size_t width; /* The number of slots: a multiple of BITSET_WORD. */
    size_t n_nodes;
    Host *hosts;
    Table hosts_by_name;
    const Host *last_chosen; /* This and the next save a search: what follows a decision is mostly about the same. */
    Shape *last_shape;
    Bitset present, cordoned, with_nominees;
    size_t n_cordoned, n_with_nominees; /* Mostly 0, which the sets are slow to tell. */
    Table taint_groups;                 /* By key, value and effect. */
    Table image_groups;                 /* By name. The datum is the size. */
    Column *cpu, *memory, *pod_count;
    bool has_wrapped;           /* A node's requests have summed past the largest integer, so no score has a bound. */
    SPAN(Column *) all_columns; /* Those in the cache. */
    int32_t lowest_priority;    /* No resident's is lower. */

    /* Each rises when what it names changes, so that a memo can tell that it is stale. */
    uint64_t revision; /* Anything that a decision reads. */
    uint64_t node_revision, budget_revision;
    uint64_t setting_revision; /* Anything but where the pods are. */
    uint64_t domain_revision;  /* Which nodes there are, and their labels. */
    /* The hosts that changed most lately. Changes count from 1, and number i is at i % CHANGE_LOG_SIZE. */
    uint32_t change_log[CHANGE_LOG_SIZE];
    uint64_t n_changes;
    Recent recent;
    uint64_t estimated_at; /* See columns_estimate. */

    LoadTree *load_tree;                     /* NULL until it pays. */
    uint64_t searched_at;                    /* The number of changes when a search was last wanted. */
    int64_t search_credit;                   /* What keeping the tree up would have saved of late. */
    size_t load_tree_rest, load_tree_rested; /* How many searches it is to sit out, and has. */

    Cache columns, topologies, scopes, tallies, shapes;
    Cache dossiers, allowed_memos, demands, preemption_memos;
    uint16_t recent_requests[RECENT_REQUESTS]; /* See demand_of. */
    LabelIndex shapes_by_label, selecting_tallies, carried_tallies;
    bool indexes_shapes; /* shapes_by_label is empty until it is first asked. */
    uint64_t tallies_made;
    Symbol hostname_key;
    Arena arena;
};

Cluster *cluster_new(const Catalog *catalog, const Kernels *kernels);
void cluster_free(Cluster *cluster);

/* Follows one change of the catalog. Returns false when the index has to be made anew, which is rare: it is out of
 * slots, or a namespace's labels changed. */
bool cluster_observe(Cluster *cluster, const Object *before, const Object *after);

/* Bounds the caches. Call between decisions. */
void cluster_trim(Cluster *cluster);

typedef SPAN(uint32_t) Slots;

/* The slots that have changed since the first so many changes, each once. */
Slots cluster_changed_since(const Cluster *cluster, uint64_t seen, Arena *arena);

/* NULL when there is no such node. */
Host *cluster_host(const Cluster *cluster, Symbol node_name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cluster, cluster_free)
