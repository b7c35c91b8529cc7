/* The store on etcd: its turn, its syncs, and whether it is within reach. See state.h. */
#include "net/log.h"
#include "store/etcd/state.h"

enum { PATIENCES_PER_OUTAGE = 2, HEARTBEATS_PER_PATIENCE = 2 };

typedef struct {
    uint64_t probe;
    void (*on_synced)(void *context, const char *failure);
    void *context;
} Sync;

static void set_failure(EtcdStore *store, const char *failure)
{
    bool is_news = !store->failure != !failure;
    g_free(store->failure);
    store->failure = g_strdup(failure);
    timer_soon(store->turn);
    if (is_news && store->follower.on_reach && !store->is_closing)
        store->follower.on_reach(store->follower.context, store->failure);
}

static void on_outage(void *context)
{
    EtcdStore *store = context;
    if (store->is_closing) {
        set_failure(store, "the server is shutting down");
        return;
    }
    log_error("etcd is out of reach", "err", members_failure(store->members));
    set_failure(store, members_failure(store->members));
}

void etcd_fail_over(EtcdStore *store, const GrpcResult *why)
{
    feed_disconnect(&store->feed);
    outbox_disconnect(store);
    timer_start(store->feed.pause, members_move_on(store->members, why));
    if (!store->failure && !timer_is_started(store->outage))
        timer_start(store->outage, PATIENCES_PER_OUTAGE * store->patience);
}

void etcd_note_reached(EtcdStore *store)
{
    if (store->is_closing)
        return;
    timer_stop(store->outage);
    if (!store->failure)
        return;
    log_info("etcd is within reach again");
    set_failure(store, NULL);
}

void etcd_note_replaced(EtcdStore *store, const char *how)
{
    g_autofree char *why = g_strdup_printf("the cluster under %s/ in etcd %s", store->layout.prefix, how);
    store->is_replaced = true;
    feed_disconnect(&store->feed);
    outbox_disconnect(store);
    timer_stop(store->outage);
    set_failure(store, why);
    if (store->on_replaced)
        store->on_replaced(store->context, why);
}

static void answer_syncs(EtcdStore *store)
{
    for (guint n = store->syncs.length; n > 0; n--) {
        bool is_synced = ((Sync *)g_queue_peek_head(&store->syncs))->probe <= store->feed.confirmed_probe;
        if (!is_synced && !store->failure)
            return;
        g_autofree Sync *sync = g_queue_pop_head(&store->syncs);
        sync->on_synced(sync->context, is_synced ? NULL : store->failure);
    }
}

/* Nobody waits for its result: another server may have come first, and the next compaction makes up for a failure. */
static void send_compaction(EtcdStore *store)
{
    Etcd__Compact request = ETCD__COMPACT__INIT;
    request.revision = store->compact_to;
    store->compact_to = 0;
    members_call(store->members, &request, NULL, NULL);
}

static bool is_idle(const EtcdStore *store)
{
    return store->syncs.length == 0 && outbox_is_empty(&store->outbox);
}

static void take_turn(void *context)
{
    EtcdStore *store = context;
    if (store->follower.on_current && !store->is_replaced)
        feed_advance(store);
    answer_syncs(store);
    outbox_advance(store);
    if (store->compact_to > 0 && store->feed.is_connected)
        send_compaction(store);
    store->is_drained = is_idle(store);
}

static void on_heartbeat(void *context)
{
    EtcdStore *store = context;
    feed_want_probe(store);
    timer_start(store->heartbeat, store->patience / HEARTBEATS_PER_PATIENCE);
}

static void follow(Store *base, StoreFollower follower)
{
    EtcdStore *store = (EtcdStore *)base;
    store->follower = follower;
    on_heartbeat(store);
}

static void sync_follower(Store *base, void (*on_synced)(void *context, const char *failure), void *context)
{
    EtcdStore *store = (EtcdStore *)base;
    Sync sync = {feed_want_probe(store), on_synced, context};
    g_queue_push_tail(&store->syncs, g_memdup2(&sync, sizeof sync));
}

static void compact(Store *base, int64_t revision)
{
    EtcdStore *store = (EtcdStore *)base;
    store->compact_to = MIN(revision - store->origin.offset, store->feed.revision);
    timer_soon(store->turn);
}

static void close_store(Store *base)
{
    EtcdStore *store = (EtcdStore *)base;
    store->is_closing = true;
    timer_start(store->outage, PATIENCES_PER_OUTAGE * store->patience);
    while (!is_idle(store)) {
        store->is_drained = false;
        loop_run(store->loop, &store->is_drained);
    }
    members_free(store->members);
    feed_clear(&store->feed);
    timer_free(store->turn);
    timer_free(store->heartbeat);
    timer_free(store->outage);
    g_free(store->failure);
    arena_clear(&store->arena);
    g_free(store);
}

Store *store_open_etcd(Loop *loop, const EtcdOptions *options, GError **error)
{
    Members *members = members_new(loop, options, error);
    if (!members)
        return NULL;
    EtcdStore *store = g_new(EtcdStore, 1);
    *store = (EtcdStore){
        .store = {follow, outbox_add, sync_follower, compact, close_store, .is_shared = true},
        .loop = loop,
        .members = members,
        .on_replaced = options->on_replaced,
        .context = options->context,
        .outbox.identity = loop_random(),
        .turn = timer_new(loop, take_turn, store),
        .heartbeat = timer_new(loop, on_heartbeat, store),
        .outage = timer_new(loop, on_outage, store),
        .patience = members_patience(members),
    };
    store->layout = layout_new(&store->arena, options->prefix);
    if (!layout_open(&store->layout, members, &store->origin, error)) {
        close_store(&store->store);
        return NULL;
    }
    feed_init(store);
    return &store->store;
}
