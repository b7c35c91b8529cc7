/* A server between a store and peers that the test controls: it decides when writes are confirmed, and when a peer
 * reads. The functions are inline so that a test program need not use them all. */
#pragma once
#include "doc/wire_json.h"
#include "net/carrier.h"
#include "server/server.h"
#include "support/test.h"

#define SPACE "/api/v1/namespaces/default"
#define MAPS SPACE "/configmaps"
#define PODS SPACE "/pods"
#define SERVICES SPACE "/services"

typedef struct {
    StoreChange change;
    int64_t expected;
    StoreWritten *on_written;
    void *context;
} PendingWrite;

typedef struct {
    void (*on_synced)(void *context, const char *failure);
    void *context;
} PendingSync;

typedef struct {
    Store store;
    StoreFollower follower;
    GHashTable *keys; /* To the last StoreChange of each. */
    int64_t revision, compacted;
    SPAN(PendingWrite) writes;
    SPAN(PendingSync) syncs;
    bool holds_writes;
    const char *failure; /* Of every write, while it is set. */

    Arena arena;
    Loop *loop;
    Server *server;
    ServerOptions options;
    Identity identity;
} Bench;

typedef struct {
    Exchange *exchange; /* NULL once it has ended. */
    int status;
    GString *text;
    Headers headers;
    Arena *arena;
    size_t taken; /* How much of text the peer has read. */
    bool is_stalled, was_aborted;
} Peer;

static inline void bench_follow(Store *store, StoreFollower follower)
{
    ((Bench *)store)->follower = follower;
}

static inline void bench_write(Store *store, const StoreWrite *write, StoreWritten *on_written, void *context)
{
    Bench *bench = (Bench *)store;
    Bytes value = write->value;
    value.data = value.data ? arena_strndup(&bench->arena, value.data, value.size) : NULL;
    span_append(&bench->arena, bench->writes,
                (PendingWrite){{arena_strdup(&bench->arena, write->key), value}, write->expected, on_written, context});
}

static inline void bench_sync(Store *store, void (*on_synced)(void *context, const char *failure), void *context)
{
    Bench *bench = (Bench *)store;
    span_append(&bench->arena, bench->syncs, (PendingSync){on_synced, context});
}

static inline void bench_compact(Store *store, int64_t revision)
{
    ((Bench *)store)->compacted = revision;
}

/* Also stands for another server's write. Borrows key and value. */
static inline void bench_change(Bench *bench, const char *key, Bytes value)
{
    StoreChange *change = arena_copy(&bench->arena, &(StoreChange){key, value, ++bench->revision}, sizeof *change);
    if (value.data)
        g_hash_table_insert(bench->keys, (void *)key, change);
    else
        g_hash_table_remove(bench->keys, key);
    bench->follower.on_change(bench->follower.context, change);
}

static inline void bench_commit(Bench *bench, const PendingWrite *write)
{
    const StoreChange *last = g_hash_table_lookup(bench->keys, write->change.key);
    StoreResult result = bench->failure                                   ? STORE_FAILED
                         : write->expected != (last ? last->revision : 0) ? STORE_CONFLICT
                                                                          : STORE_DONE;
    if (result == STORE_DONE)
        bench_change(bench, write->change.key, write->change.value);
    write->on_written(write->context, result, bench->revision, bench->failure);
}

static inline void bench_raise(void *flag)
{
    *(bool *)flag = true;
}

/* One turn of the loop and of the store. Returns whether the store had work. */
static inline bool bench_turn(Bench *bench)
{
    bool is_over = false;
    g_autoptr(Timer) timer = timer_new(bench->loop, bench_raise, &is_over);
    timer_soon(timer);
    loop_run(bench->loop, &is_over);
    size_t n_syncs = bench->syncs.n, n_writes = bench->holds_writes ? 0 : bench->writes.n;
    for (size_t i = 0; i < n_syncs; i++)
        bench->syncs.items[i].on_synced(bench->syncs.items[i].context, NULL);
    for (size_t i = 0; i < n_writes; i++)
        bench_commit(bench, &bench->writes.items[i]);
    bench->syncs.n -= n_syncs;
    bench->writes.n -= n_writes;
    return n_syncs + n_writes > 0;
}

/* No call takes more than a few steps between two visits to the store. */
static inline void bench_settle(Bench *bench)
{
    for (int quiet = 0; quiet < 4;)
        quiet = bench_turn(bench) ? 0 : quiet + 1;
}

static inline void bench_replay(Bench *bench)
{
    const StoreFollower *follower = &bench->follower;
    follower->on_reset(follower->context, bench->revision);
    GHashTableIter keys;
    g_hash_table_iter_init(&keys, bench->keys);
    for (void *change; g_hash_table_iter_next(&keys, NULL, &change);)
        follower->on_key(follower->context, change);
    follower->on_current(follower->context);
    bench_settle(bench);
}

static inline void bench_restart(Bench *bench)
{
    server_free(bench->server);
    bench->server = server_new(bench->loop, &bench->store, &bench->options, NULL);
    bench_replay(bench);
}

static inline Bench *bench_new(ServerOptions options)
{
    Bench *bench = g_new(Bench, 1);
    *bench = (Bench){
        .store = {bench_follow, bench_write, bench_sync, bench_compact},
        .keys = g_hash_table_new(g_str_hash, g_str_equal),
        .loop = loop_new(),
        .options = options,
        .identity = {"admin"},
    };
    span_append(&bench->arena, bench->identity.groups, "system:masters");
    bench_restart(bench);
    return bench;
}

static inline void bench_free(Bench *bench)
{
    bench->holds_writes = false;
    bench_settle(bench);
    server_free(bench->server);
    loop_free(bench->loop);
    g_hash_table_unref(bench->keys);
    arena_clear(&bench->arena);
    g_free(bench);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bench, bench_free)

static inline void peer_begin(void *carrier, Headers headers)
{
    Peer *peer = carrier;
    peer->status = 200;
    SPAN_EACH (header, headers)
        headers_add(peer->arena, &peer->headers, header->name, header->value);
}

static inline void peer_write(void *carrier, Bytes data)
{
    Peer *peer = carrier;
    g_string_append_len(peer->text, data.data, (gssize)data.size);
    if (!peer->is_stalled)
        peer->taken = peer->text->len;
}

static inline size_t peer_backlog(const void *carrier)
{
    const Peer *peer = carrier;
    return peer->text->len - peer->taken;
}

static inline void peer_end(void *carrier)
{
    ((Peer *)carrier)->exchange = NULL;
}

static inline void peer_abort(void *carrier)
{
    ((Peer *)carrier)->was_aborted = true;
    peer_end(carrier);
}

static inline void peer_reply(void *carrier, int status, Headers headers, Bytes body)
{
    peer_begin(carrier, headers);
    peer_write(carrier, body);
    ((Peer *)carrier)->status = status;
    peer_end(carrier);
}

/* A stalled peer reads what it has been sent so far. */
static inline void peer_read(Peer *peer)
{
    peer->taken = peer->text->len;
    if (peer->exchange)
        exchange_note_drained(peer->exchange);
}

static inline void peer_free_text(void *text)
{
    g_string_free(text, true);
}

/* Hands a request to the server, and does not wait. */
static inline Peer *bench_send_typed(Bench *bench, const char *method, const char *target, const char *type, Bytes body)
{
    static const CarrierOps ops = {peer_reply, peer_begin, peer_write, peer_backlog, peer_end, peer_abort};
    Peer *peer = arena_new(&bench->arena, Peer, 1);
    Exchange *exchange = exchange_new(bench->loop, &ops, peer);
    *peer = (Peer){exchange, .text = g_string_new(NULL), .arena = &bench->arena};
    arena_defer(&bench->arena, peer_free_text, peer->text);
    body.data = arena_strndup(&exchange->arena, body.data, body.size);
    exchange->request = (HttpRequest){method, arena_strdup(&exchange->arena, target), .body = body};
    exchange->identity = bench->identity;
    exchange->peer = "127.0.0.1";
    headers_add(&exchange->arena, &exchange->request.headers, "Content-Type", type);
    Handler handler = server_handler(bench->server);
    handler.handle(handler.context, exchange);
    return peer;
}

/* The body of a PATCH is a merge patch or, if it is a list, a JSON patch. Any other is YAML. */
static inline Peer *bench_send(Bench *bench, const char *method, const char *target, const char *body)
{
    const char *type = !g_str_equal(method, "PATCH") ? "application/yaml"
                       : *body == '['                ? "application/json-patch+json"
                                                     : "application/merge-patch+json";
    return bench_send_typed(bench, method, target, type, bytes_of_text(body));
}

static inline const Value *peer_json(const Peer *peer)
{
    return wire_json_read(peer->arena, bytes_of_string(peer->text), WIRE_WHOLE, NULL);
}

/* Waits for the answer, which must have the given status. */
static inline const Value *bench_ask(Bench *bench, int status, const char *method, const char *target, const char *body)
{
    const Peer *peer = bench_send(bench, method, target, body);
    bench_settle(bench);
    if (peer->status != status)
        fail_msg("%s %s: expected %d, and got %d %.500s", method, target, status, peer->status, peer->text->str);
    return peer_json(peer);
}

#define TEXT(...) arena_printf(&bench->arena, __VA_ARGS__)
#define NAMED(name) "{metadata: {name: " name "}}"
#define POD(name, spec) "{metadata: {name: " name "}, spec: {containers: [{name: c, image: i}], " spec "}}"
#define assert_contains(text, words) assert_non_null(strstr((text), (words)))
