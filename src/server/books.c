#include "server/books.h"

#include "server/commit.h"

static bool sets_policy(Kind kind)
{
    return kind == KIND_NAMESPACE || kind == KIND_PRIORITY_CLASS || kind == KIND_RUNTIME_CLASS ||
           kind == KIND_LIMIT_RANGE || kind == KIND_RESOURCE_QUOTA || kind == KIND_STORAGE_CLASS || kind == KIND_BUDGET;
}

static size_t count_quotas(const Server *server, Symbol namespace)
{
    return namespace ? catalog_in_namespace(server->catalog, KIND_RESOURCE_QUOTA, namespace)->n : 0;
}

/* The objects of a namespace, and those that are about to be. One that is being changed is there twice. */
static Records latest_in(const Collection *collection, Symbol namespace, bool with_changed, Arena *arena)
{
    Query query = {0};
    query_require(arena, &query, (FieldTest){TEST_NAMESPACE, namespace});
    Records records = collection_scan(collection, &(Scan){&query, INT64_MAX}, arena);
    Records coming = commits_under_way(collection, arena);
    SPAN_EACH (record, coming) {
        if ((*record)->namespace == namespace && (with_changed || !collection_get(collection, (*record)->path)))
            span_append(arena, records, *record);
    }
    return records;
}

const char *books_check_quota(Server *server, const Collection *collection, const Value *object, Arena *arena)
{
    Symbol namespace = symbol_find(value_text_at(object, "metadata.namespace"));
    if (count_quotas(server, namespace) == 0)
        return NULL;
    const char *name = value_text_at(object, "metadata.name");
    if (collection->kind != KIND_OTHER) {
        AUTO_UNREF const Object *view = object_new(collection->kind, object);
        return quota_refusal(server->quotas, view, catalog_find(server->catalog, view->kind, namespace, name), arena);
    }
    if (g_str_equal(collection->resource->kind, "Event") ||
        collection_get(collection, record_path(arena, namespace, name)))
        return NULL;
    return quota_refusal_by_count(server->quotas, collection->resource, namespace,
                                  latest_in(collection, namespace, false, arena).n, arena);
}

bool books_are_drawn_on(const Server *server, const Collection *collection, const Value *object, bool is_new)
{
    Kind kind = collection->kind;
    bool may_grow = is_new ? !g_str_equal(collection->resource->kind, "Event") : kind == KIND_POD || kind == KIND_CLAIM;
    return kind == KIND_SERVICE ||
           (may_grow && count_quotas(server, symbol_find(value_text_at(object, "metadata.namespace"))) > 0);
}

static void put_view(Server *server, const Collection *collection, const Record *record, const Value *object)
{
    g_auto(Arena) arena = {0};
    AUTO_UNREF const Object *view =
        object_new(collection->kind, object ? object : record_open(&arena, record, collection->resource));
    AUTO_UNREF const Object *before = catalog_put(server->catalog, view);
    quota_observe(server->quotas, before, view);
}

static void remove_view(Server *server, Kind kind, const Record *record)
{
    const Object *view = catalog_find(server->catalog, kind, record->namespace, record->name);
    AUTO_UNREF const Object *gone = view ? catalog_remove(server->catalog, view) : NULL;
    if (gone)
        quota_observe(server->quotas, gone, NULL);
}

/* For a namespace that has got its first quota, or lost its last. */
static void set_counted(Server *server, Symbol namespace, bool is_counted)
{
    g_auto(Arena) arena = {0};
    for (Kind kind = 0; kind < KIND_OTHER; kind++) {
        const Collection *collection = server_collection(server, kind_resource(kind));
        Records records = sets_policy(kind) ? (Records){0} : latest_in(collection, namespace, true, &arena);
        SPAN_EACH (record, records) {
            if (is_counted)
                put_view(server, collection, *record, NULL);
            else
                remove_view(server, kind, *record);
        }
    }
}

static void show_latest(Server *server, const Collection *collection, const Record *record, const Value *object)
{
    size_t n_quotas = collection->kind == KIND_OTHER ? 0 : count_quotas(server, record->namespace);
    if (n_quotas > 0 || sets_policy(collection->kind))
        put_view(server, collection, record, object);
    if (n_quotas == 0 && collection->kind == KIND_RESOURCE_QUOTA)
        set_counted(server, record->namespace, true);
}

void books_enter(Server *server, const Collection *collection, const Record *record, const Value *object)
{
    show_latest(server, collection, record, object);
    if (collection->kind == KIND_SERVICE)
        address_book_hold(server->addresses, object);
}

void books_retire(Server *server, const Collection *collection, const Record *record, const Record *successor)
{
    if (collection->kind == KIND_SERVICE) {
        g_auto(Arena) arena = {0};
        address_book_release(server->addresses, record_print(&arena, record, 0));
    }
    if (successor || collection->kind == KIND_OTHER)
        return;
    remove_view(server, collection->kind, record);
    if (collection->kind == KIND_RESOURCE_QUOTA && count_quotas(server, record->namespace) == 0)
        set_counted(server, record->namespace, false);
}

void books_undo(Server *server, const Collection *collection, const Record *record, const Record *current)
{
    books_retire(server, collection, record, current);
    if (current)
        show_latest(server, collection, current, NULL);
}
