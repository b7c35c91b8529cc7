#include "engine/plugins/volume_supply.h"

#include "engine/selection.h"

static void keep_reached_in(Cluster *cluster, Bitset nodes, const Volume *volume, Arena *arena)
{
    if (!volume->node_affinity.given)
        return;
    Bitset reached = bitset_new(arena, cluster->width);
    SPAN_EACH (term, volume->node_affinity) {
        if (term->labels.n + term->fields.n == 0)
            continue;
        Bitset matching = bitset_clone(arena, nodes);
        keep_selected(cluster, matching, &term->labels, arena);
        bitset_unite(reached, matching);
    }
    bitset_assign(nodes, reached);
}

void keep_reached(Cycle *cycle, Bitset nodes, const Volume *volume)
{
    keep_reached_in(cycle->cluster, nodes, volume, cycle->arena);
}

static int compare_volumes(const void *a, const void *b)
{
    const Volume *x = *(const Volume *const *)a, *y = *(const Volume *const *)b;
    return volume_is_better(y, x) - volume_is_better(x, y);
}

static bool is_taken(Supplies earlier, const Volume *volume, size_t slot)
{
    SPAN_EACH (supply, earlier) {
        if (supply->volumes && supply->volumes[slot] == volume)
            return true;
    }
    return false;
}

static void match_volumes(Cycle *cycle, Supply *supply, Supplies earlier)
{
    Cluster *cluster = cycle->cluster;
    SPAN(const Volume *) suitable = {0};
    Symbol claimed_as[] = {supply->claim->meta.name, SYMBOL_EMPTY};
    for (size_t i = 0; i < G_N_ELEMENTS(claimed_as); i++) {
        CATALOG_EACH (Volume, volume, catalog_volumes_claimed_as(cluster->catalog, claimed_as[i])) {
            if (volume->terms.class_name == supply->claim->terms.class_name && volume_suits(volume, supply->claim))
                span_append(cycle->arena, suitable, volume);
        }
    }
    if (suitable.n == 0)
        return;
    qsort(suitable.items, suitable.n, sizeof *suitable.items, compare_volumes);
    if (*suitable.items[0]->claim_name)
        suitable.n = 1; /* It takes the volume that is reserved for it, or none. */

    g_auto(Arena) scratch = {0};
    supply->volumes = arena_new(cycle->arena, const Volume *, cluster->width);
    SPAN_EACH (volume, suitable) {
        arena_reset(&scratch);
        Bitset nodes = bitset_clone(&scratch, cluster->present);
        bitset_subtract(nodes, supply->matched);
        keep_reached_in(cluster, nodes, *volume, &scratch);
        BITSET_EACH (slot, nodes) {
            if (!is_taken(earlier, *volume, slot)) {
                supply->volumes[slot] = *volume;
                bitset_put(supply->matched, slot, true);
            }
        }
    }
}

static Bitset nodes_with_capacity(Cycle *cycle, const Supply *supply)
{
    Cluster *cluster = cycle->cluster;
    const CsiDriver *driver = catalog_get(cluster->catalog, KIND_CSI_DRIVER, SYMBOL_EMPTY, supply->class->provisioner);
    if (!driver || !driver->reports_capacity)
        return cluster->present;
    g_auto(Arena) scratch = {0};
    Bitset nodes = bitset_new(cycle->arena, cluster->width);
    CATALOG_EACH (StorageCapacity, capacity, catalog_all(cluster->catalog, KIND_CSI_STORAGE_CAPACITY)) {
        if (capacity->class_name != supply->class->meta.name || capacity->largest_volume < supply->claim->terms.bytes)
            continue;
        arena_reset(&scratch);
        Bitset served = bitset_clone(&scratch, cluster->present);
        keep_selected(cluster, served, &capacity->nodes, &scratch);
        bitset_unite(nodes, served);
    }
    return nodes;
}

/* Claims already promised to a node come first, then the smallest. */
static bool chooses_before(const Supply *a, const Supply *b)
{
    if (*a->claim->selected_node || *b->claim->selected_node)
        return !*b->claim->selected_node;
    return a->claim->terms.bytes < b->claim->terms.bytes;
}

void supplies_survey(Cycle *cycle, Supplies supplies)
{
    Cluster *cluster = cycle->cluster;
    for (size_t i = 1; i < supplies.n; i++) {
        Supply next = supplies.items[i];
        size_t place = i;
        for (; place > 0 && chooses_before(&next, &supplies.items[place - 1]); place--)
            supplies.items[place] = supplies.items[place - 1];
        supplies.items[place] = next;
    }
    SPAN_EACH (supply, supplies) {
        supply->matched = bitset_new(cycle->arena, cluster->width);
        if (!*supply->claim->selected_node)
            match_volumes(cycle, supply, (Supplies){supplies.items, supply - supplies.items});
        supply->provisionable = bitset_new(cycle->arena, cluster->width);
        if (storage_class_provisions(supply->class)) {
            bitset_assign(supply->provisionable, cluster->present);
            keep_matching_any_term(cluster, supply->provisionable, &supply->class->allowed_topologies, cycle->arena);
        }
        supply->with_capacity = nodes_with_capacity(cycle, supply);
    }
}
