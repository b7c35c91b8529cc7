#include "engine/cluster.h"

#include "base/hash.h"
#include "base/pool.h"
#include "engine/column.h"
#include "engine/load_tree.h"
#include "engine/selection.h"
#include "engine/shape.h"

static bool host_has_name(const void *host, const void *name)
{
    return ((const Host *)host)->name == name;
}

Host *cluster_host(const Cluster *cluster, Symbol node_name)
{
    if (cluster->last_chosen && cluster->last_chosen->name == node_name)
        return (Host *)cluster->last_chosen;
    return table_find(&cluster->hosts_by_name, hash_pointer(0, node_name), host_has_name, node_name);
}

static void touch(Cluster *cluster, Host *host)
{
    cluster->revision++;
    host->changed_at = ++cluster->n_changes;
    cluster->change_log[host->changed_at % CHANGE_LOG_SIZE] = host->slot;
}

Slots cluster_changed_since(const Cluster *cluster, uint64_t seen, Arena *arena)
{
    uint64_t missed = cluster->n_changes - seen;
    Slots slots = {arena_take(arena, MIN(missed, cluster->width) * sizeof *slots.items)};
    if (missed > MIN(CHANGE_LOG_SIZE, cluster->width)) {
        for (uint32_t slot = 0; slot < cluster->width; slot++) {
            if (cluster->hosts[slot].changed_at > seen)
                *span_next(slots) = slot;
        }
        return slots;
    }
    for (uint64_t change = seen + 1; change <= cluster->n_changes; change++) {
        uint32_t slot = cluster->change_log[change % CHANGE_LOG_SIZE];
        if (cluster->hosts[slot].changed_at == change)
            *span_next(slots) = slot;
    }
    return slots;
}

static void put_counting(Bitset set, size_t *count, size_t slot, bool is_member)
{
    *count += (size_t)is_member - bitset_has(set, slot);
    bitset_put(set, slot, is_member);
}

/* Pods. */

static bool is_bound(const Pod *pod)
{
    return *pod->node;
}

/* Where the pod takes room, or is promised it. */
static Host *host_of(const Cluster *cluster, const Pod *pod)
{
    if (pod_is_finished(pod))
        return NULL;
    /* A nomination counts only for a pod in the queue. */
    if (!is_bound(pod) && (!*pod->nominated_node || pod->meta.deleted || pod->spec->gates.n > 0))
        return NULL;
    return cluster_host(cluster, is_bound(pod) ? pod->node : pod->nominated_node);
}

static Residents *list_for(Host *host, const Pod *pod)
{
    return is_bound(pod) ? &host->residents : &host->nominees;
}

static void count_resident(Cluster *cluster, Host *host, Resident *resident, int sign)
{
    const PodSpec *spec = resident->pod->spec;
    if (is_bound(resident->pod)) {
        shape_count_resident(resident, sign);
        columns_count_pod(cluster, host->slot, spec, sign);
        host->n_volumes += sign * (int)(spec->claims.n + spec->disks.n);
        cluster->lowest_priority = MIN(cluster->lowest_priority, spec->priority);
    }
    put_counting(cluster->with_nominees, &cluster->n_with_nominees, host->slot, host->nominees.n > 0);
    touch(cluster, host);
}

static void add_pod(Cluster *cluster, Host *host, const Pod *pod)
{
    g_auto(Arena) arena = {0};
    Resident *resident = pool_take(sizeof *resident);
    *resident = (Resident){.pod = pod, .shape = shape_get(cluster, pod, &arena), .slot = host->slot};
    cache_pin(&cluster->shapes, &resident->shape->entry);
    span_push(*list_for(host, pod), resident);
    count_resident(cluster, host, resident, 1);
}

static void remove_resident(Cluster *cluster, Host *host, Resident **place)
{
    Resident *resident = *place;
    span_drop(*list_for(host, resident->pod), place);
    count_resident(cluster, host, resident, -1);
    cache_unpin(&cluster->shapes, &resident->shape->entry);
    pool_delete(resident);
}

static Resident **place_of(Host *host, const Pod *pod)
{
    Residents *list = list_for(host, pod);
    Resident **place = list->items + list->n - 1;
    while ((*place)->pod != pod)
        place--;
    return place;
}

static bool differ_only_in_status(const Pod *a, const Pod *b)
{
    return a->spec == b->spec && a->node == b->node && a->meta.labels == b->meta.labels &&
           a->meta.deleted == b->meta.deleted && a->meta.owner.name == b->meta.owner.name &&
           a->meta.owner.kind == b->meta.owner.kind;
}

static void observe_pod(Cluster *cluster, const Pod *before, const Pod *after)
{
    Host *from = before ? host_of(cluster, before) : NULL, *to = after ? host_of(cluster, after) : NULL;
    if (from && from == to && differ_only_in_status(before, after)) {
        Resident *resident = *place_of(from, before);
        resident->pod = after;
        shape_renew_example(resident->shape, after);
        touch(cluster, from);
        return;
    }
    if (from)
        remove_resident(cluster, from, place_of(from, before));
    if (to)
        add_pod(cluster, to, after);
}

/* Nodes. */

static bool same_images(const Node *a, const Node *b)
{
    return a && b && a->images.n == b->images.n &&
           memcmp(a->images.items, b->images.items, a->images.n * sizeof(NodeImage)) == 0;
}

static void regroup_images(Cluster *cluster, size_t slot, const Node *before, const Node *after)
{
    if (same_images(before, after))
        return;
    for (size_t i = 0; before && i < before->images.n; i++)
        groups_leave(&cluster->image_groups, (GroupKey){.name = before->images.items[i].name}, slot);
    for (size_t i = 0; after && i < after->images.n; i++) {
        const NodeImage *image = &after->images.items[i];
        Group *group = groups_join(&cluster->image_groups, (GroupKey){.name = image->name}, slot, cluster->width);
        if (group->slots.n == 1) /* Upstream believes the first node that reports an image. */
            group->datum = image->size;
    }
}

static void regroup_taints(Cluster *cluster, size_t slot, const Node *before, const Node *after)
{
    for (size_t i = 0; before && i < before->taints.n; i++)
        groups_leave(&cluster->taint_groups, taint_group_key(&before->taints.items[i]), slot);
    for (size_t i = 0; after && i < after->taints.n; i++)
        groups_join(&cluster->taint_groups, taint_group_key(&after->taints.items[i]), slot, cluster->width);
}

/* node is NULL to free the slot. */
static void set_node(Cluster *cluster, Host *host, const Node *node)
{
    cluster->node_revision++;
    cluster->setting_revision++;
    cluster->domain_revision += !node || !host->node || node->meta.labels != host->node->meta.labels;
    touch(cluster, host);
    /* The node may move to other domains, and takes its pods along. */
    SPAN_EACH (resident, host->residents)
        shape_count_resident(*resident, -1);
    regroup_images(cluster, host->slot, host->node, node);
    regroup_taints(cluster, host->slot, host->node, node);
    host->node = node;
    host->name = node ? node->meta.name : NULL;
    host->labels = node ? node->meta.labels : NULL;
    bitset_put(cluster->present, host->slot, node != NULL);
    put_counting(cluster->cordoned, &cluster->n_cordoned, host->slot, node && node->unschedulable);
    columns_read_node(cluster, host);
    topologies_read_node(cluster, host);
    scopes_read_node(cluster, host);
    SPAN_EACH (resident, host->residents)
        shape_count_resident(*resident, 1);
}

static void add_node(Cluster *cluster, Host *host, const Node *node)
{
    set_node(cluster, host, node);
    bool has_csi = catalog_all(cluster->catalog, KIND_CSI_NODE)->n > 0;
    host->csi_node = has_csi ? catalog_get(cluster->catalog, KIND_CSI_NODE, SYMBOL_EMPTY, node->meta.name) : NULL;
    table_add(&cluster->hosts_by_name, hash_pointer(0, node->meta.name), host);
    cluster->n_nodes++;
}

/* Pods may have named the node before it came. */
static void add_waiting_pods(Cluster *cluster, Host *host)
{
    const Symbol places[] = {host->node->meta.name, SYMBOL_EMPTY};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        CATALOG_EACH (Pod, pod, catalog_on_node(cluster->catalog, KIND_POD, places[i])) {
            if (host_of(cluster, pod) == host)
                add_pod(cluster, host, pod);
        }
    }
}

static void remove_node(Cluster *cluster, Host *host)
{
    while (host->residents.n > 0)
        remove_resident(cluster, host, &host->residents.items[host->residents.n - 1]);
    while (host->nominees.n > 0)
        remove_resident(cluster, host, &host->nominees.items[host->nominees.n - 1]);
    table_remove(&cluster->hosts_by_name, hash_pointer(0, host->node->meta.name), host);
    cluster->n_nodes--;
    set_node(cluster, host, NULL);
}

static Host *first_free_host(const Cluster *cluster)
{
    for (size_t i = 0; i < cluster->present.n_words; i++) {
        if (~cluster->present.words[i])
            return &cluster->hosts[i * BITSET_WORD + __builtin_ctzll(~cluster->present.words[i])];
    }
    return NULL;
}

static bool observe_node(Cluster *cluster, const Node *before, const Node *after)
{
    Host *host = before ? cluster_host(cluster, before->meta.name) : first_free_host(cluster);
    if (!host)
        return false;
    if (before && after) {
        set_node(cluster, host, after);
    } else if (before) {
        remove_node(cluster, host);
    } else {
        add_node(cluster, host, after);
        add_waiting_pods(cluster, host);
    }
    return true;
}

/* Shapes have matched terms against the labels that their namespace had. */
static bool observe_namespace(const Cluster *cluster, const Object *before, const Object *after)
{
    const LabelSet *labels = after ? after->labels : NULL;
    if (before && before->labels == labels)
        return true;
    CACHE_EACH (const Shape, shape, &cluster->shapes) {
        if (shape->example->meta.namespace == (after ? after : before)->name)
            return false;
    }
    return true;
}

bool cluster_observe(Cluster *cluster, const Object *before, const Object *after)
{
    const Object *object = after ? after : before;
    Host *host;
    switch (object->kind) {
    case KIND_POD:
        observe_pod(cluster, (const Pod *)before, (const Pod *)after);
        return true;
    case KIND_NODE:
        return observe_node(cluster, (const Node *)before, (const Node *)after);
    case KIND_NAMESPACE:
        return observe_namespace(cluster, before, after);
    case KIND_CSI_NODE:
        if ((host = cluster_host(cluster, object->name)))
            host->csi_node = (const CsiNode *)after;
        break;
    case KIND_BUDGET:
        cluster->budget_revision++;
        break;
    default:
        break;
    }
    cluster->revision++;
    cluster->setting_revision++;
    return true;
}

/* The whole. */

Cluster *cluster_new(const Catalog *catalog, const Kernels *kernels)
{
    Cluster *cluster = g_new0(Cluster, 1);
    Arena *arena = &cluster->arena;
    const CatalogList *nodes = catalog_all(catalog, KIND_NODE);
    /* Spare slots cost a little in every pass, and running out of them costs a new index. */
    size_t width = (nodes->n + nodes->n / 128) / BITSET_WORD * BITSET_WORD + BITSET_WORD;
    cluster->catalog = catalog;
    cluster->kernels = kernels;
    cluster->width = width;
    cluster->hosts = arena_new(arena, Host, width);
    for (size_t slot = 0; slot < width; slot++)
        cluster->hosts[slot].slot = (uint32_t)slot;
    cluster->present = bitset_new(arena, width);
    cluster->cordoned = bitset_new(arena, width);
    cluster->with_nominees = bitset_new(arena, width);
    cluster->lowest_priority = INT32_MAX;
    cluster->revision = cluster->node_revision = cluster->setting_revision = 1;
    cluster->hostname_key = symbol_in(arena, LABEL_HOSTNAME);
    columns_begin(cluster);

    table_reserve(&cluster->hosts_by_name, nodes->n);
    CATALOG_EACH (Node, node, nodes)
        add_node(cluster, &cluster->hosts[cluster->n_nodes], node);
    CATALOG_EACH (Pod, pod, catalog_all(catalog, KIND_POD))
        observe_pod(cluster, NULL, pod);
    return cluster;
}

static inline void trim_cache(Cache *cache, size_t limit, bool to_nothing)
{
    if (to_nothing || cache->idle.length > limit)
        cache_trim(cache, to_nothing ? 0 : limit);
}

/* Each cache comes before those that its entries pin. */
static inline void trim(Cluster *cluster, bool to_nothing)
{
    trim_cache(&cluster->preemption_memos, 24, to_nothing);
    trim_cache(&cluster->demands, 128, to_nothing);
    trim_cache(&cluster->allowed_memos, 512, to_nothing);
    trim_cache(&cluster->dossiers, MAX(1024, cluster->width / 8), to_nothing);
    trim_cache(&cluster->shapes, 1024, to_nothing);
    trim_cache(&cluster->tallies, MAX(1024, cluster->width), to_nothing);
    trim_cache(&cluster->scopes, 64, to_nothing);
    trim_cache(&cluster->topologies, 128, to_nothing);
    trim_cache(&cluster->columns, 32, to_nothing);
}

void cluster_trim(Cluster *cluster)
{
    trim(cluster, false);
}

static void free_residents(Cluster *cluster, Residents residents)
{
    SPAN_EACH (resident, residents) {
        cache_unpin(&cluster->shapes, &(*resident)->shape->entry);
        pool_delete(*resident);
    }
    g_free(residents.items);
}

/* Reads no node and no pod, which the catalog may have let go. */
void cluster_free(Cluster *cluster)
{
    for (size_t slot = 0; slot < cluster->width; slot++) {
        free_residents(cluster, cluster->hosts[slot].residents);
        free_residents(cluster, cluster->hosts[slot].nominees);
    }
    cache_unpin(&cluster->columns, &cluster->cpu->entry);
    cache_unpin(&cluster->columns, &cluster->memory->entry);
    cache_unpin(&cluster->columns, &cluster->pod_count->entry);
    trim(cluster, true);
    g_free(cluster->all_columns.items);
    load_tree_free(cluster->load_tree);
    table_clear(&cluster->hosts_by_name, NULL);
    groups_clear(&cluster->taint_groups);
    groups_clear(&cluster->image_groups);
    arena_clear(&cluster->arena);
    g_free(cluster);
}
