#include "engine/column.h"

#include "base/prefetch.h"

static bool is_within(int64_t amount, int64_t limit)
{
    return amount >= 0 && amount < limit;
}

bool column_suits_kernels(const Column *column, int64_t request)
{
    return !column->is_irregular && is_within(request, KERNEL_LARGEST_REQUEST);
}

Load column_load(const Column *column, int64_t request, bool is_padded)
{
    return (Load){
        .allocatable = column->allocatable,
        .requested = is_padded ? column->scored : column->requested,
        .request = request,
        .percent_per_unit = column->percent_per_unit,
        .percent_requested = is_padded ? column->percent_scored : column->percent_requested,
    };
}

static void update_estimates(Column *column, size_t slot)
{
    column->percent_per_unit[slot] = percent_per_unit(column->allocatable[slot]);
    column->percent_requested[slot] = (float)column->requested[slot] * column->percent_per_unit[slot];
    column->percent_scored[slot] = (float)column->scored[slot] * column->percent_per_unit[slot];
}

static void note_room(Column *column, size_t slot)
{
    column->least_room = MIN(column->least_room, column_room(column, slot));
}

static void read_node(Column *column, const Host *host)
{
    int64_t allocatable = host->node ? amount_of(host->node->allocatable, column->name) : 0;
    column->allocatable[host->slot] = allocatable;
    if (host->node) {
        note_room(column, host->slot);
        column->least_allocatable = MIN(column->least_allocatable, allocatable);
        column->most_allocatable = MAX(column->most_allocatable, allocatable);
    }
    column->is_irregular |= !is_within(allocatable, KERNEL_LARGEST_ALLOCATABLE);
}

static inline void add_request(Cluster *cluster, Column *column, size_t slot, int64_t request)
{
    column->requested[slot] += request;
    note_room(column, slot);
    cluster->has_wrapped |= (column->requested[slot] | column->scored[slot]) < 0;
    if (!column->is_irregular && !(is_within(column->requested[slot], KERNEL_LARGEST_REQUEST) &&
                                   is_within(column->scored[slot], KERNEL_LARGEST_REQUEST))) {
        column->is_irregular = true;
        cluster->setting_revision++;
    }
}

static void release_column(void *entry)
{
    Column *column = entry, **place = column->cluster->all_columns.items;
    while (*place != column)
        place++;
    span_drop(column->cluster->all_columns, place);
    planes_clear(&column->rough_room);
}

Column *column_get(Cluster *cluster, Symbol resource)
{
    CacheKey key = CACHE_KEY((uintptr_t)resource);
    Column *column = cache_find(&cluster->columns, key);
    if (column)
        return column;
    column = cache_add(&cluster->columns, key, sizeof *column);
    Arena *arena = &column->entry.arena;
    column->name = symbol_in(arena, resource);
    column->least_room = column->least_allocatable = INT64_MAX;
    column->rough_room = planes_new(cluster->width);
    column->cluster = cluster;
    column->entry.release = release_column;
    span_push(cluster->all_columns, column);
    column->allocatable = arena_new(arena, int64_t, 2 * cluster->width);
    column->scored = column->requested = column->allocatable + cluster->width;
    column->percent_per_unit = arena_new(arena, float, 3 * cluster->width);
    column->percent_requested = column->percent_per_unit + cluster->width;
    column->percent_scored = column->percent_requested + cluster->width;
    BITSET_EACH (slot, cluster->present) {
        read_node(column, &cluster->hosts[slot]);
        SPAN_EACH (resident, cluster->hosts[slot].residents)
            add_request(cluster, column, slot, column_request(cluster, column, (*resident)->pod->spec));
        update_estimates(column, slot);
    }
    return column;
}

static Column *pinned_column(Cluster *cluster, const char *resource, bool is_padded)
{
    Column *column = column_get(cluster, symbol_in(&cluster->arena, resource));
    cache_pin(&cluster->columns, &column->entry);
    if (is_padded)
        column->scored = arena_new(&column->entry.arena, int64_t, cluster->width);
    return column;
}

void columns_begin(Cluster *cluster)
{
    cluster->cpu = pinned_column(cluster, "cpu", true);
    cluster->memory = pinned_column(cluster, "memory", true);
    cluster->pod_count = pinned_column(cluster, "pods", false);
}

void columns_estimate(Cluster *cluster, Arena *arena)
{
    Slots changed = cluster_changed_since(cluster, cluster->estimated_at, arena);
    SPAN_EACH (column, cluster->all_columns) {
        if (*column == cluster->pod_count) /* No score looks at it. */
            continue;
        SPAN_EACH (slot, changed)
            update_estimates(*column, *slot);
    }
    cluster->estimated_at = cluster->n_changes;
}

void columns_read_node(Cluster *cluster, const Host *host)
{
    SPAN_EACH (column, cluster->all_columns)
        read_node(*column, host);
}

void columns_expect_pod(const Cluster *cluster, size_t slot)
{
    const Column *columns[] = {cluster->cpu, cluster->memory, cluster->pod_count};
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        prefetch(&columns[i]->allocatable[slot]);
        prefetch(&columns[i]->requested[slot]);
        prefetch(&columns[i]->scored[slot]);
    }
}

void columns_count_pod(Cluster *cluster, size_t slot, const PodSpec *spec, int sign)
{
    cluster->cpu->scored[slot] += sign * spec->scored_when_running.cpu;
    cluster->memory->scored[slot] += sign * spec->scored_when_running.memory;
    SPAN_EACH (column, cluster->all_columns)
        add_request(cluster, *column, slot, sign * column_request(cluster, *column, spec));
}

/* The length of an amount and its leading digits. It never falls as the amount rises. */
static int32_t roughly(int64_t amount)
{
    enum { LEADING_DIGITS = 5 };
    if (amount < 1 << LEADING_DIGITS)
        return (int32_t)MAX(amount, 0);
    int dropped = 63 - __builtin_clzll(amount) - LEADING_DIGITS;
    return (dropped << LEADING_DIGITS) + (int32_t)(amount >> dropped);
}

/* The rough amounts, as planes, settle all nodes but those whose room is within a few percent of the request. */
void column_keep_fitting(const Cluster *cluster, Column *column, int64_t request, Bitset nodes, Arena *arena)
{
    enum { DOUBTFUL_SHARE = 8 }; /* With more, the kernel is quicker than a walk. */
    if (request <= column->least_room)
        return;
    Slots changed = cluster_changed_since(cluster, column->rough_room_at, arena);
    SPAN_EACH (slot, changed)
        planes_set(&column->rough_room, *slot, roughly(column_room(column, *slot)));
    column->rough_room_at = cluster->n_changes;

    int32_t rough = roughly(request);
    PlaneComparison room = planes_compare(&column->rough_room, rough, arena);
    Bitset doubtful = bitset_common(arena, nodes, room.at);
    bitset_intersect(nodes, room.above);
    if (bitset_is_empty(doubtful))
        return;
    bitset_unite(nodes, doubtful);
    if (roughly(request - 1) < rough)
        return;
    if (bitset_count(doubtful) > cluster->width / DOUBTFUL_SHARE) {
        cluster->kernels->keep_fitting(nodes, column_load(column, request, false));
        return;
    }
    BITSET_EACH (slot, doubtful)
        bitset_put(nodes, slot, request <= column_room(column, slot));
}
