#include "engine/selection.h"

#include "engine/topology.h"

static void keep_or_drop(Bitset nodes, Bitset named, const Requirement *requirement)
{
    if (requirement->op == OP_NOT_IN || requirement->op == OP_DOES_NOT_EXIST)
        bitset_subtract(nodes, named);
    else
        bitset_intersect(nodes, named);
}

static void keep_by_label(Cluster *cluster, Bitset nodes, const Requirement *requirement, Arena *arena)
{
    const Topology *topology = topology_get(cluster, requirement->key, DIVIDE_BY_VALUE);
    if (requirement->op == OP_EXISTS || requirement->op == OP_DOES_NOT_EXIST) {
        keep_or_drop(nodes, topology->labelled, requirement);
        return;
    }
    if (requirement->op == OP_NOT_IN) {
        SPAN_EACH (value, requirement->values)
            group_remove_from(topology_group(topology, *value), nodes);
        return;
    }
    Bitset named = bitset_new(arena, cluster->width);
    if (requirement->op == OP_IN) {
        SPAN_EACH (value, requirement->values)
            group_add_to(topology_group(topology, *value), named);
    } else {
        SPAN_EACH (domain, topology->domains) {
            if (*domain && requirement_accepts(requirement, (*domain)->key.value))
                group_add_to(*domain, named);
        }
    }
    bitset_intersect(nodes, named);
}

static void keep_by_name(const Cluster *cluster, Bitset nodes, const Requirement *requirement, Arena *arena)
{
    if (requirement->op != OP_IN && requirement->op != OP_NOT_IN) {
        BITSET_EACH (slot, nodes)
            bitset_put(nodes, slot, requirement_accepts(requirement, cluster->hosts[slot].node->meta.name));
        return;
    }
    Bitset named = bitset_new(arena, cluster->width);
    SPAN_EACH (name, requirement->values) {
        const Host *host = cluster_host(cluster, *name);
        if (host)
            bitset_put(named, host->slot, true);
    }
    keep_or_drop(nodes, named, requirement);
}

void keep_selected(Cluster *cluster, Bitset nodes, const Selector *selector, Arena *arena)
{
    if (selector->absent)
        bitset_clear(nodes);
    SPAN_EACH (requirement, *selector)
        keep_by_label(cluster, nodes, requirement, arena);
}

void keep_matching_term(Cluster *cluster, Bitset nodes, const NodeTerm *term, Arena *arena)
{
    if (term->labels.n + term->fields.n == 0)
        bitset_clear(nodes);
    SPAN_EACH (requirement, term->fields)
        keep_by_name(cluster, nodes, requirement, arena);
    keep_selected(cluster, nodes, &term->labels, arena);
}

void keep_matching_any_term(Cluster *cluster, Bitset nodes, const NodeSelector *selector, Arena *arena)
{
    if (!selector->given)
        return;
    if (selector->n == 1) {
        keep_matching_term(cluster, nodes, selector->items, arena);
        return;
    }
    Bitset matching = bitset_new(arena, cluster->width);
    SPAN_EACH (term, *selector) {
        Bitset matching_term = bitset_clone(arena, nodes);
        keep_matching_term(cluster, matching_term, term, arena);
        bitset_unite(matching, matching_term);
    }
    bitset_assign(nodes, matching);
}

void keep_selected_by_spec(Cluster *cluster, Bitset nodes, const PodSpec *spec, Arena *arena)
{
    keep_selected(cluster, nodes, &spec->node_selector, arena);
    keep_matching_any_term(cluster, nodes, &spec->node_affinity.required, arena);
}

void keep_tolerated(const Cluster *cluster, Bitset nodes, Tolerations tolerations)
{
    TABLE_EACH (const Group, group, &cluster->taint_groups) {
        Taint taint = taint_of_group(group);
        if (taint_repels(&taint) && !tolerations_match(tolerations, &taint))
            group_remove_from(group, nodes);
    }
}
