/* Selectors and tolerations as operations on sets of nodes. Each keeps, of nodes, those that pass. */
#pragma once
#include "engine/cluster.h"

void keep_selected(Cluster *cluster, Bitset nodes, const Selector *selector, Arena *arena);
void keep_matching_term(Cluster *cluster, Bitset nodes, const NodeTerm *term, Arena *arena);
void keep_matching_any_term(Cluster *cluster, Bitset nodes, const NodeSelector *selector, Arena *arena);

/* As pod_spec_selects_node. */
void keep_selected_by_spec(Cluster *cluster, Bitset nodes, const PodSpec *spec, Arena *arena);

/* As taints_first_repelling. */
void keep_tolerated(const Cluster *cluster, Bitset nodes, Tolerations tolerations);

static inline GroupKey taint_group_key(const Taint *taint)
{
    return (GroupKey){taint->key, taint->value, taint->effect};
}

static inline Taint taint_of_group(const Group *group)
{
    return (Taint){group->key.name, group->key.value, (Effect)group->key.variety};
}
