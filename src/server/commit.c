#include "server/commit.h"

#include "doc/decode.h"
#include "doc/writer.h"
#include "server/body.h"
#include "server/books.h"
#include "server/status.h"

/* A call gives up once it has lost this many races, and has been trying for this long. */
enum { MOST_CONFLICTS = 100 };
#define LONGEST_RACE (30 * INSTANT_SECOND)

typedef struct {
    Call *call;
    Step *then;
    Collection *collection;
    const Record *old;
    Record *record;   /* NULL for a removal. */
    int64_t began_at; /* The server's revision. */
    GQueue waiting;
} Commit;

static const char *path_of(const Commit *commit)
{
    return commit->record ? commit->record->path : commit->old->path;
}

bool commit_take_turn(Call *call, Collection *collection, const char *path)
{
    Commit *commit = g_hash_table_lookup(collection->writes, path);
    if (!commit)
        return true;
    call->is_suspended = true;
    g_queue_push_tail_link(&commit->waiting, &call->link);
    return false;
}

static void set_result(Call *call, const Record *record, int64_t revision)
{
    const Record *earlier = call->record;
    call->record = record_ref(record);
    call->revision = revision;
    record_unref(earlier);
}

static void report_failure(Call *call)
{
    call_refuse(call, REASON_INTERNAL_ERROR, "Internal error occurred: %s", call->failure);
}

/* With no Retry-After, for which clients would send it again by themselves. */
static void report_doubt(Call *call)
{
    call_refuse(call, REASON_TIMEOUT, "Timeout: the write may or may not take effect: %s", call->failure);
}

/* A conflict with no change to show for it is no race, and would only come again. */
static bool may_try_again(const Commit *commit)
{
    Call *call = commit->call;
    return ++call->n_conflicts < MOST_CONFLICTS ||
           (call->server->revision > commit->began_at && loop_uptime() - call->began < LONGEST_RACE);
}

static void resume(const Commit *commit, StoreResult result, int64_t revision, const char *failure)
{
    Call *call = commit->call;
    if (result == STORE_DONE) {
        call->revision = revision;
        call_schedule(call, commit->then);
    } else if (result == STORE_CONFLICT && may_try_again(commit)) {
        call_schedule(call, call->step);
    } else {
        failure = result == STORE_CONFLICT ? "the store holds another version than this server can see" : failure;
        call->failure = arena_strdup(&call->arena, failure);
        call_schedule(call, result == STORE_UNKNOWN ? report_doubt : report_failure);
    }
}

/* The store may be closing, so whatever follows is only scheduled. */
static void on_written(void *context, StoreResult result, int64_t revision, const char *failure)
{
    g_autofree Commit *commit = context;
    Collection *collection = commit->collection;
    g_hash_table_remove(collection->writes, path_of(commit));
    if (commit->record && !commit->record->revision)
        books_undo(commit->call->server, collection, commit->record, collection_get(collection, path_of(commit)));
    resume(commit, result, revision, failure);
    for (GList *link; (link = g_queue_pop_head_link(&commit->waiting));)
        call_schedule(link->data, ((Call *)link->data)->step);
    record_unref(commit->record);
    record_unref(commit->old);
}

static void send_to_store(Call *call, Collection *collection, const Record *old, Record *record, Step *then)
{
    Commit *commit = g_new(Commit, 1);
    *commit = (Commit){call, then, collection, record_ref(old), record, call->server->revision};
    g_hash_table_insert(collection->writes, (void *)path_of(commit), commit);
    call->is_suspended = true;
    g_autofree char *key = g_strconcat(collection->key_prefix, path_of(commit), NULL);
    Store *store = call->server->store;
    StoreWrite write = {key, record ? record->json : (Bytes){0}, old ? old->revision : 0, call->takes_from_books};
    store->write(store, &write, on_written, commit);
}

/* NULL for an object that is too large. */
static Record *serialize(Call *call, const Collection *collection, Value *object)
{
    const Message *message = collection->resource->message;
    g_auto(Faults) ignored = {0};
    value_remove(value_get(object, "metadata"), "resourceVersion");
    value_remove(value_get(object, "metadata"), "selfLink");
    decode_object(call->scratch, message, object, DECODE_KEEP_UNKNOWN, &ignored);
    decode_arrange(call->scratch, message, object);
    if (!body_check_size(call, object))
        return NULL;
    GString *json = g_string_truncate(call->server->out, 0);
    writer_json(json, object, JSON_AS_GO);
    if (json->len > LARGEST_BODY) {
        call_refuse(call, REASON_TOO_LARGE, "the object would take %zu bytes, and the limit is %d", json->len,
                    LARGEST_BODY);
        return NULL;
    }
    Record *record = record_new(collection->fields, object, bytes_of_string(json));
    if (!record)
        call_refuse(call, REASON_BAD_REQUEST, "the object has no name");
    return record;
}

static bool has_json(const Record *record, Bytes json)
{
    return record && record->json.size == json.size && memcmp(record->json.data, json.data, json.size) == 0;
}

void commit_put(Call *call, Collection *collection, const Record *old, Value *object, Step *then)
{
    Record *record = serialize(call, collection, object);
    if (!record)
        return;
    set_result(call, record, old ? old->revision : 0);
    if (call->is_dry_run || has_json(old, record->json)) {
        call_schedule(call, then);
        record_unref(record);
        return;
    }
    record->written = loop_now();
    books_enter(call->server, collection, record, object);
    send_to_store(call, collection, old, record, then);
}

static void remove_with_result(Call *call, Collection *collection, const Record *old, const Record *result, Step *then)
{
    set_result(call, result, old->revision);
    if (call->is_dry_run)
        call_schedule(call, then);
    else
        send_to_store(call, collection, old, NULL, then);
}

void commit_remove(Call *call, Collection *collection, const Record *old, Step *then)
{
    remove_with_result(call, collection, old, old, then);
}

void commit_release(Call *call, Collection *collection, const Record *old, Value *object, Step *then)
{
    const Record *result = serialize(call, collection, object);
    if (result)
        remove_with_result(call, collection, old, result, then);
    record_unref(result);
}

Records commits_under_way(const Collection *collection, Arena *arena)
{
    Records records = {0};
    GHashTableIter commits;
    g_hash_table_iter_init(&commits, collection->writes);
    for (void *entry; g_hash_table_iter_next(&commits, NULL, &entry);) {
        const Commit *commit = entry;
        if (commit->record)
            span_append(arena, records, commit->record);
    }
    return records;
}

const Record *commit_recognize(Collection *collection, const char *path, const StoreChange *change)
{
    Commit *commit = g_hash_table_lookup(collection->writes, path);
    if (!commit || !has_json(commit->record, change->value) || commit->record->revision)
        return NULL;
    commit->record->revision = change->revision;
    return commit->record;
}
