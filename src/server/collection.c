#include "server/collection.h"

static int compare_paths(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return strcmp(a, b);
}

static int compare_nodes(const void *a, const void *b)
{
    const Record *left = a, *right = b;
    return left->fields[0] == right->fields[0] ? strcmp(left->path, right->path)
                                               : strcmp(left->fields[0], right->fields[0]);
}

Collection *collection_new(const Resource *resource)
{
    Collection *collection = g_new0(Collection, 1);
    collection->resource = resource;
    collection->kind = kind_named(resource->kind);
    collection->fields = selectable_of(resource);
    collection->key_prefix =
        g_strdup_printf("/registry/%s/%s/", *resource->group ? resource->group : "core", resource->plural);
    collection->by_path = g_tree_new_full(compare_paths, NULL, NULL, (GDestroyNotify)record_unref);
    if (g_strcmp0(collection->fields->label, SELECTABLE_NODE) == 0)
        collection->by_node = g_tree_new(compare_nodes);
    collection->writes = g_hash_table_new(g_str_hash, g_str_equal);
    collection->watchers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    return collection;
}

void collection_free(Collection *collection)
{
    if (!collection)
        return;
    g_clear_pointer(&collection->by_node, g_tree_unref);
    g_tree_unref(collection->by_path);
    g_hash_table_unref(collection->writes);
    g_hash_table_unref(collection->watchers);
    g_free(collection->key_prefix);
    g_free(collection);
}

void collection_reset(Collection *collection, int64_t revision)
{
    if (collection->by_node)
        g_tree_remove_all(collection->by_node);
    g_tree_remove_all(collection->by_path);
    collection->forgotten = revision;
}

const Record *collection_get(const Collection *collection, const char *path)
{
    return g_tree_lookup(collection->by_path, path);
}

static void replace(Collection *collection, const Record *before, const Record *after)
{
    if (collection->by_node && before)
        g_tree_remove(collection->by_node, before);
    if (collection->by_node && after)
        g_tree_insert(collection->by_node, (void *)after, (void *)after);
    if (after)
        g_tree_replace(collection->by_path, (void *)after->path, (void *)record_ref(after));
    else if (before)
        g_tree_remove(collection->by_path, before->path);
}

void collection_put(Collection *collection, const Record *record)
{
    replace(collection, collection_get(collection, record->path), record);
}

static size_t change_size(const Change *change)
{
    return sizeof *change + (change->before ? sizeof(Record) + change->before->json.size : 0);
}

const Change *history_record(History *history, Collection *collection, const char *path, const Record *after,
                             int64_t revision, Duration moment)
{
    Change *change = g_new(Change, 1);
    const Record *before = record_ref(collection_get(collection, path));
    *change = (Change){collection, before, record_ref(after), revision, moment, {change}, {change}};
    replace(collection, before, after);
    g_queue_push_tail_link(&collection->changes, &change->link);
    g_queue_push_tail_link(&history->changes, &change->global_link);
    history->size += change_size(change);
    return change;
}

void history_trim(History *history, Duration moment, size_t most_size)
{
    for (Change *change; (change = g_queue_peek_head(&history->changes));) {
        if (change->moment >= moment && history->size <= most_size)
            return;
        g_queue_unlink(&history->changes, &change->global_link);
        g_queue_unlink(&change->collection->changes, &change->link);
        history->forgotten = change->collection->forgotten = change->revision;
        history->size -= change_size(change);
        record_unref(change->before);
        record_unref(change->after);
        g_free(change);
    }
}

const GList *collection_changes_after(const Collection *collection, int64_t revision)
{
    const GList *first = NULL;
    for (const GList *link = collection->changes.tail; link && ((const Change *)link->data)->revision > revision;
         link = link->prev)
        first = link;
    return first;
}

/* From each path that has changed since revision to what it then held, which may be NULL. */
static GTree *undo_changes(const Collection *collection, int64_t revision)
{
    GTree *past = g_tree_new_with_data(compare_paths, NULL);
    for (const GList *link = collection->changes.tail; link; link = link->prev) {
        const Change *change = link->data;
        if (change->revision <= revision)
            break;
        g_tree_insert(past, (void *)(change->before ? change->before : change->after)->path, (void *)change->before);
    }
    return past;
}

/* The run of paths, on one node or on all, that can hold a query's matches. */
typedef struct {
    const char *prefix, *first;
    bool is_whole_path;
    Symbol node;
} Range;

static Range range_of(const Collection *collection, const Scan *scan, Arena *arena)
{
    const Query *query = scan->query;
    Range range = {.prefix = "", .node = collection->by_node ? query->node : NULL};
    if (query->namespace || !collection->resource->namespaced) {
        range.is_whole_path = query->name;
        range.prefix = record_path(arena, query->namespace ? query->namespace : "", query->name ? query->name : "");
    }
    /* No path holds the byte 1, so this is the least that follows. */
    const char *next = scan->after ? arena_printf(arena, "%s\x01", scan->after) : "";
    range.first = strcmp(next, range.prefix) > 0 ? next : range.prefix;
    return range;
}

static bool range_has_path(const Range *range, const char *path)
{
    return range->is_whole_path ? g_str_equal(path, range->prefix) : g_str_has_prefix(path, range->prefix);
}

static GTreeNode *first_present(const Collection *collection, const Range *range, Arena *arena)
{
    if (!range->node)
        return g_tree_lower_bound(collection->by_path, range->first);
    Record *probe = arena_alloc(arena, sizeof *probe + sizeof(Symbol));
    probe->path = range->first;
    probe->fields[0] = range->node;
    return g_tree_lower_bound(collection->by_node, probe);
}

static const Record *present_at(GTreeNode *node, const Range *range)
{
    const Record *record = node ? g_tree_node_value(node) : NULL;
    bool is_within =
        record && range_has_path(range, record->path) && (!range->node || record->fields[0] == range->node);
    return is_within ? record : NULL;
}

Records collection_scan(const Collection *collection, const Scan *scan, Arena *arena)
{
    const Range range = range_of(collection, scan, arena);
    g_autoptr(GTree) past = undo_changes(collection, scan->revision);
    GTreeNode *now = first_present(collection, &range, arena), *then = g_tree_lower_bound(past, range.first);
    Records found = {0};
    while (scan->limit == 0 || found.n < scan->limit) {
        const Record *record = present_at(now, &range);
        const char *changed = then && range_has_path(&range, g_tree_node_key(then)) ? g_tree_node_key(then) : NULL;
        if (!record && !changed)
            break;
        int order = !changed ? -1 : !record ? 1 : strcmp(record->path, changed);
        if (order <= 0)
            now = g_tree_node_next(now);
        if (order >= 0) {
            record = g_tree_node_value(then);
            then = g_tree_node_next(then);
        }
        if (query_matches(scan->query, record))
            span_append(arena, found, record);
    }
    return found;
}
