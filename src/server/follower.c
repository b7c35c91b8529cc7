#include "server/follower.h"

#include "doc/wire_json.h"
#include "net/log.h"
#include "server/access.h"
#include "server/books.h"
#include "server/commit.h"
#include "server/presence.h"
#include "server/upkeep.h"
#include "server/watch.h"

void follower_forget(Server *server, int64_t revision)
{
    const Query everything = {0};
    server->is_current = false;
    watchers_end_all(server);
    presence_forget(server->presence);
    access_forget(server);
    history_trim(&server->history, INT64_MAX, 0);
    server->revision = server->compacted = server->history.forgotten = revision;
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < schema_n_resources; i++) {
        Collection *collection = server->collections[i];
        if (!collection)
            continue;
        Records records = collection_scan(collection, &(Scan){&everything, INT64_MAX}, &arena);
        SPAN_EACH (record, records)
            books_retire(server, collection, *record, NULL);
        collection_reset(collection, revision);
    }
}

static void on_reset(void *context, int64_t revision)
{
    follower_forget(context, revision);
}

/* NULL for a key that is no object's. */
static Collection *sort_key(const Server *server, const StoreChange *change)
{
    const char *key = change->key;
    for (size_t i = 0; i < schema_n_resources; i++) {
        if (server->collections[i] && g_str_has_prefix(key, server->collections[i]->key_prefix))
            return server->collections[i];
    }
    if (!presence_note(server->presence, change))
        log_warning("passing over a key of no known resource", "key", key);
    return NULL;
}

/* The store keeps no times, so an event that is read from it is as old as it says. */
static Instant last_written(const Value *object)
{
    Instant seen = MAX(value_instant(value_get(object, "lastTimestamp")),
                       value_instant(value_at(object, "series.lastObservedTime")));
    return MIN(MAX(seen, value_instant(value_at(object, "metadata.creationTimestamp"))), loop_now());
}

/* A new reference, entered in the books. NULL for a value that is no object of that path. */
static const Record *read_record(Server *server, Collection *collection, const char *path, const StoreChange *change)
{
    g_auto(Arena) arena = {0};
    const Value *object = wire_json_read(&arena, change->value, WIRE_WHOLE, NULL);
    Record *record = record_new(collection->fields, object, change->value);
    if (!record || !g_str_equal(record->path, path)) {
        log_error("passing over a stored object that cannot be read", "key", change->key);
        record_unref(record);
        return NULL;
    }
    record->revision = change->revision;
    record->written = last_written(object);
    books_enter(server, collection, record, object);
    return record;
}

static void on_key(void *context, const StoreChange *key)
{
    Collection *collection = sort_key(context, key);
    const Record *record =
        collection ? read_record(context, collection, key->key + strlen(collection->key_prefix), key) : NULL;
    if (record)
        collection_put(collection, record);
    record_unref(record);
}

static void on_change(void *context, const StoreChange *stored)
{
    Server *server = context;
    server->revision = stored->revision;
    Collection *collection = sort_key(server, stored);
    if (!collection)
        return;
    const char *path = stored->key + strlen(collection->key_prefix);
    const Record *record = stored->value.data ? record_ref(commit_recognize(collection, path, stored)) : NULL;
    if (stored->value.data && !record)
        record = read_record(server, collection, path, stored);
    if (!record && !collection_get(collection, path))
        return;
    const Change *change = history_record(&server->history, collection, path, record, stored->revision, loop_uptime());
    record_unref(record);
    if (change->before)
        books_retire(server, collection, change->before, change->after);
    access_observe(server, change);
    if (g_str_equal(collection->resource->kind, "ClusterRole"))
        timer_soon(server->aggregation);
    watchers_tell(change);
    history_trim(&server->history, 0, LARGEST_HISTORY);
}

static void on_current(void *context)
{
    Server *server = context;
    server->is_current = true;
    timer_soon(server->turn);
    access_forget(server); /* What was read of RBAC before now was only a part. */
    timer_soon(server->aggregation);
    upkeep_run(server);
}

/* A watch that stayed open would only look quiet, and its client would not turn to another server. */
static void on_reach(void *context, const char *failure)
{
    Server *server = context;
    server->is_cut_off = failure;
    if (failure)
        watchers_end_all(server);
}

StoreFollower follower_of(Server *server)
{
    return (StoreFollower){on_reset, on_key, on_change, on_current, server, on_reach};
}
