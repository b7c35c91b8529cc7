#include "engine/tally.h"

/* With pods in more domains than this share of the nodes, a column of counts is quicker than a walk over the domains,
 * and no more than a few times their size. Domains of many nodes, such as racks, make the walk slow sooner. */
enum { DENSE_SHARE = 16, MOST_STEPS_PER_DOMAIN = 8 };

enum { FIRST_CAPACITY = 8, FEW_DOMAINS = 4, WIDESPREAD_SHARE = 256 };

static void drop_mirrors(Tally *tally)
{
    g_clear_pointer(&tally->occupied.words, g_free);
    g_clear_pointer(&tally->by_node, g_free);
    planes_clear(&tally->planes);
}

static void drop_stale_mirrors(Tally *tally)
{
    if (tally->mirrored_at != tally->cluster->domain_revision)
        drop_mirrors(tally);
    tally->mirrored_at = tally->cluster->domain_revision;
}

static void release_tally(void *entry)
{
    Tally *tally = entry;
    drop_mirrors(tally);
    g_free(tally->counts);
    cache_unpin(&tally->cluster->topologies, &tally->topology->entry);
    if (tally->scope)
        cache_unpin(&tally->cluster->scopes, &tally->scope->entry);
}

Tally *tally_new(Cluster *cluster, CacheKey key, Topology *topology, Scope *scope)
{
    Tally *tally = cache_add(&cluster->tallies, key, sizeof *tally);
    tally->cluster = cluster;
    tally->topology = topology;
    tally->scope = scope;
    tally->serial = ++cluster->tallies_made;
    tally->lowest_priority = INT32_MAX;
    tally->planes = planes_new(cluster->width);
    tally->capacity = FIRST_CAPACITY;
    tally->counts = g_new0(DomainCount, tally->capacity);
    cache_pin(&cluster->topologies, &topology->entry);
    if (scope)
        cache_pin(&cluster->scopes, &scope->entry);
    tally->entry.release = release_tally;
    return tally;
}

/* The domain's place, or the free one where it belongs. */
static DomainCount *place_of(const Tally *tally, DomainId domain)
{
    size_t mask = tally->capacity - 1, i = (domain * UINT64_C(0x9e3779b97f4a7c15) >> 32) & mask;
    while (tally->counts[i].domain != domain && tally->counts[i].domain != NO_DOMAIN)
        i = (i + 1) & mask;
    return &tally->counts[i];
}

/* Also forgets the domains that have emptied. */
static void make_room(Tally *tally)
{
    Tally old = *tally;
    if (3 * tally->n_occupied > tally->capacity)
        tally->capacity *= 2;
    tally->counts = g_new0(DomainCount, tally->capacity);
    tally->n_used = tally->n_occupied;
    TALLY_EACH (item, &old)
        *place_of(tally, item->domain) = *item;
    g_free(old.counts);
}

static void update_mirrors(Tally *tally, const DomainCount *item, int sign)
{
    drop_stale_mirrors(tally);
    if (tally->by_node)
        group_raise(tally->topology->domains.items[item->domain], tally->cluster->kernels, tally->by_node, sign);
    if (tally->planes.words)
        topology_renumber(tally->topology, item->domain, &tally->planes, item->count - sign, item->count);
    if (tally->occupied.words && (item->count == 0 || item->count == sign))
        topology_put_domain(tally->topology, item->domain, tally->occupied, item->count != 0);
}

void tally_count_pod(Tally *tally, size_t slot, int sign)
{
    if (!tally_covers(tally, slot))
        return;
    if (4 * (tally->n_used + 1) > 3 * tally->capacity)
        make_room(tally);
    DomainId domain = tally->topology->domain_of[slot];
    DomainCount *item = place_of(tally, domain);
    tally->n_used += item->domain == NO_DOMAIN;
    tally->n_occupied += item->count == 0;
    *item = (DomainCount){domain, item->count + sign};
    tally->n_occupied -= item->count == 0;
    tally->total += sign;
    if (tally->by_node || tally->planes.words || tally->occupied.words)
        update_mirrors(tally, item, sign);
}

int32_t tally_in_domain(const Tally *tally, DomainId domain)
{
    return place_of(tally, domain)->count;
}

Bitset tally_occupied(Tally *tally)
{
    drop_stale_mirrors(tally);
    if (!tally->occupied.words) {
        size_t n_words = tally->cluster->present.n_words;
        tally->occupied = (Bitset){g_new0(uint64_t, n_words), n_words};
        TALLY_EACH (item, tally)
            topology_put_domain(tally->topology, item->domain, tally->occupied, true);
    }
    return tally->occupied;
}

bool tally_is_widespread(const Tally *tally)
{
    return tally->n_occupied > FEW_DOMAINS + tally->cluster->width / WIDESPREAD_SHARE;
}

Planes *tally_planes(Tally *tally)
{
    drop_stale_mirrors(tally);
    if (!tally->planes.words) {
        TALLY_EACH (item, tally)
            topology_renumber(tally->topology, item->domain, &tally->planes, 0, item->count);
    }
    return &tally->planes;
}

static void add_domain_by_domain(const Tally *tally, int32_t *column, int32_t factor)
{
    const Topology *topology = tally->topology;
    TALLY_EACH (item, tally) {
        uint32_t slot = topology->only_slots.items[item->domain];
        if (slot != MANY_SLOTS)
            column[slot] += factor * item->count;
        else
            group_raise(topology->domains.items[item->domain], tally->cluster->kernels, column, factor * item->count);
    }
}

static bool is_dense(const Tally *tally)
{
    size_t nodes_per_domain = tally->topology->n_labelled / MAX(tally->topology->groups.n, 1);
    return tally->n_occupied * CLAMP(nodes_per_domain, 1, MOST_STEPS_PER_DOMAIN) > tally->cluster->width / DENSE_SHARE;
}

void tally_add_to_column(Tally *tally, int32_t *column, int32_t factor)
{
    const Cluster *cluster = tally->cluster;
    drop_stale_mirrors(tally);
    if (!tally->by_node && is_dense(tally)) {
        tally->by_node = g_new0(int32_t, cluster->width);
        add_domain_by_domain(tally, tally->by_node, 1);
    }
    if (tally->by_node)
        cluster->kernels->add_scaled(column, cluster->width, tally->by_node, factor);
    else
        add_domain_by_domain(tally, column, factor);
}
