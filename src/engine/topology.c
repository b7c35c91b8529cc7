#include "engine/topology.h"

static Symbol domain_value(const Topology *topology, const Host *host, Symbol label)
{
    if (!host->node || topology->division == DIVIDE_BY_NODE)
        return host->name;
    return !label && topology->division == DIVIDE_BY_VALUE_OR_EMPTY ? SYMBOL_EMPTY : label;
}

static void note_size(Topology *topology, DomainId id)
{
    const Group *group = topology->domains.items[id];
    while (topology->only_slots.n <= id)
        span_push(topology->only_slots, MANY_SLOTS);
    topology->only_slots.items[id] = group && group->slots.n == 1 ? group->slots.items[0] : MANY_SLOTS;
}

static void leave_domain(Topology *topology, size_t slot)
{
    DomainId id = topology->domain_of[slot];
    const Group *group = topology->domains.items[id];
    if (!group)
        return;
    if (group->slots.n == 1) {
        topology->domains.items[id] = NULL;
        span_push(topology->free_ids, id);
    }
    groups_leave(&topology->groups, group->key, slot);
    topology->domain_of[slot] = NO_DOMAIN;
    note_size(topology, id);
}

static void join_domain(Topology *topology, size_t slot, Symbol value, size_t width)
{
    Group *group = groups_join(&topology->groups, (GroupKey){.value = value}, slot, width);
    if (group->datum == NO_DOMAIN) {
        if (topology->free_ids.n > 0)
            group->datum = topology->free_ids.items[--topology->free_ids.n];
        else
            group->datum = (int64_t)span_push(topology->domains, NULL);
        topology->domains.items[group->datum] = group;
    }
    topology->domain_of[slot] = (DomainId)group->datum;
    note_size(topology, topology->domain_of[slot]);
}

static void read_node(Topology *topology, const Host *host, size_t width)
{
    Symbol label = host->node ? labels_get(host->labels, topology->key) : NULL;
    Symbol value = domain_value(topology, host, label);
    const Group *current = topology->domains.items[topology->domain_of[host->slot]];
    topology->n_labelled += (size_t)(label != NULL) - bitset_has(topology->labelled, host->slot);
    bitset_put(topology->labelled, host->slot, label != NULL);
    if (current && current->key.value == value)
        return;
    leave_domain(topology, host->slot);
    if (value)
        join_domain(topology, host->slot, value, width);
}

static void release_topology(void *entry)
{
    Topology *topology = entry;
    groups_clear(&topology->groups);
    g_free(topology->domains.items);
    g_free(topology->only_slots.items);
    g_free(topology->free_ids.items);
}

Topology *topology_get(Cluster *cluster, Symbol key, Division division)
{
    CacheKey cache_key = CACHE_KEY((uintptr_t)key, division);
    Topology *topology = cache_find(&cluster->topologies, cache_key);
    if (topology)
        return topology;
    topology = cache_add(&cluster->topologies, cache_key, sizeof *topology);
    Arena *arena = &topology->entry.arena;
    topology->entry.release = release_topology;
    topology->key = symbol_in(arena, key);
    topology->division = division;
    topology->labelled = bitset_new(arena, cluster->width);
    topology->domain_of = arena_new(arena, DomainId, cluster->width);
    span_push(topology->domains, NULL); /* NO_DOMAIN */
    if (key == cluster->hostname_key)
        table_reserve(&topology->groups, cluster->n_nodes);
    BITSET_EACH (slot, cluster->present)
        read_node(topology, &cluster->hosts[slot], cluster->width);
    return topology;
}

const Group *topology_group(const Topology *topology, Symbol value)
{
    return groups_find(&topology->groups, (GroupKey){.value = value});
}

size_t topology_count_domains(const Topology *topology, Bitset nodes, Arena *arena)
{
    if (topology->division == DIVIDE_BY_NODE)
        return bitset_count(nodes);
    if (topology->division == DIVIDE_BY_VALUE && topology->groups.n == topology->n_labelled)
        return bitset_count(bitset_common(arena, nodes, topology->labelled));
    size_t count = 0;
    SPAN_EACH (domain, topology->domains)
        count += group_meets(*domain, nodes);
    return count;
}

void topology_renumber(const Topology *topology, DomainId domain, Planes *planes, int32_t from, int32_t to)
{
    uint32_t slot = topology->only_slots.items[domain];
    if (slot != MANY_SLOTS)
        planes_move(planes, slot, from, to);
    else
        planes_change(planes, topology->domains.items[domain], from, to);
}

void topology_put_domain(const Topology *topology, DomainId domain, Bitset nodes, bool is_member)
{
    uint32_t slot = topology->only_slots.items[domain];
    if (slot != MANY_SLOTS)
        bitset_put(nodes, slot, is_member);
    else if (is_member)
        group_add_to(topology->domains.items[domain], nodes);
    else
        group_remove_from(topology->domains.items[domain], nodes);
}

void topologies_read_node(Cluster *cluster, const Host *host)
{
    CACHE_EACH (Topology, topology, &cluster->topologies)
        read_node(topology, host, cluster->width);
}
