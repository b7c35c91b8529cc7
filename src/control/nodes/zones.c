#include "control/nodes/zones.h"

#define LABEL_NOT_COUNTED "node.kubernetes.io/exclude-disruption"

enum { FEWEST_DISRUPTED = 3 };

static Symbol either_label(const Node *node, const char *first, const char *second)
{
    Symbol value = labels_find(node->meta.labels, first);
    value = value ? value : labels_find(node->meta.labels, second);
    return value ? value : SYMBOL_EMPTY;
}

Key zone_key(const Node *node)
{
    return (Key){KIND_OTHER, either_label(node, LABEL_BETA_REGION, LABEL_REGION),
                 either_label(node, LABEL_BETA_ZONE, LABEL_ZONE)};
}

const Zone *zones_find(const Zones *zones, Key key)
{
    return table_find(&zones->table, key_hash(key), key_starts, &key);
}

static int compare_arrivals(const void *a, const void *b)
{
    uint64_t x = ((const Object *)a)->serial, y = ((const Object *)b)->serial;
    return (x > y) - (x < y);
}

static Zone *ensure_zone(Zones *zones, Key key)
{
    Zone *zone = (Zone *)zones_find(zones, key);
    if (!zone) {
        zone = g_new(Zone, 1);
        *zone = (Zone){key_ref(key), .waiting = g_tree_new(compare_arrivals)};
        table_add(&zones->table, key_hash(key), zone);
    }
    return zone;
}

static void free_zone(void *entry)
{
    Zone *zone = entry;
    key_unref(zone->key);
    g_tree_destroy(zone->waiting);
    g_free(zone);
}

static void count_node(Zones *zones, const Node *node, int step)
{
    Zone *zone = ensure_zone(zones, zone_key(node));
    if (!labels_find(node->meta.labels, LABEL_NOT_COUNTED)) {
        *(node_is_ready(node) ? &zone->ready : &zone->unready) += step;
        *(node_is_ready(node) ? &zones->ready : &zones->unready) += step;
    }
    if (!node_is_ready(node) && !node_sheds_pods(node)) {
        zones->waiting += step;
        if (step > 0)
            g_tree_insert(zone->waiting, (Node *)node, NULL);
        else
            g_tree_remove(zone->waiting, node);
    }
    zone->members += step;
    if (zone->members == 0) {
        table_remove(&zones->table, key_hash(zone->key), zone);
        free_zone(zone);
    }
}

void zones_observe(Zones *zones, const Node *before, const Node *after)
{
    if (before)
        count_node(zones, before, -1);
    if (after)
        count_node(zones, after, +1);
}

void zones_clear(Zones *zones)
{
    table_clear(&zones->table, free_zone);
}

const Node *zone_first_waiting(const Zone *zone)
{
    GTreeNode *first = g_tree_node_first(zone->waiting);
    return first ? g_tree_node_key(first) : NULL;
}

static Duration pace_at(double rate)
{
    return rate > 0 ? (Duration)MIN((double)INSTANT_SECOND / rate + 0.5, 1e15) : -1;
}

/* A zone that is wholly down is emptied at the usual pace, since the other zones are there to take its pods. */
Duration zone_pace(const Zones *zones, const Zone *zone, const Timings *timings)
{
    if (zones_are_all_down(zones))
        return -1;
    int64_t size = zone->ready + zone->unready;
    bool is_mostly_down = zone->ready > 0 && zone->unready >= FEWEST_DISRUPTED &&
                          (float)zone->unready / (float)size >= (float)timings->unhealthy_zone_threshold;
    if (!is_mostly_down)
        return pace_at(timings->node_eviction_rate);
    return size > timings->large_cluster_size_threshold ? pace_at(timings->secondary_node_eviction_rate) : -1;
}
