/* The nodes whose pods and domains a spread constraint takes into account. */
#pragma once
#include "engine/cluster.h"

typedef struct {
    Symbols keys; /* A node must have each of these labels. */
    const PodSpec *spec;
    bool honors_node_affinity, honors_taints; /* Those of spec. */
} ScopeRule;

typedef struct {
    CacheEntry entry;
    ScopeRule rule;
    Bitset nodes;
} Scope;

Scope *scope_get(Cluster *cluster, ScopeRule rule, Arena *arena);

/* After a node came, changed or went. Its pods must be out of the tallies meanwhile. */
void scopes_read_node(Cluster *cluster, const Host *host);
