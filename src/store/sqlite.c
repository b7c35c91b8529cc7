/* The store on SQLite. The loop gathers writes while a thread commits those gathered before, so one sync of the disk
 * serves as many as came meanwhile. The two share nothing but the batch that passes between them. */
#include <errno.h>
#include <event2/event.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "net/log.h"
#include "store/change_log.h"

typedef struct {
    Arena arena;
    Writes writes;
    int64_t compact_to; /* 0 for no compaction. */
    bool is_compacted;
    GError *write_error, *compaction_error;
} Batch;

typedef struct {
    void (*on_synced)(void *context, const char *failure);
    void *context;
} Sync;

typedef struct {
    Store store;
    StoreFollower follower;
    ChangeLog *log; /* The thread's while a batch is away. */
    Batch *gathering;
    bool is_away, is_replayed, is_failing;
    int64_t compact_to;
    GArray *syncs;
    Timer *turn;
    GThread *thread;
    GAsyncQueue *to_thread, *to_loop;
    int doorbell;
    struct event *doorbell_event;
} SqliteStore;

static Batch last_batch; /* Its address ends the thread. */

static void *commit_batches(void *context)
{
    SqliteStore *store = context;
    for (Batch *batch; (batch = g_async_queue_pop(store->to_thread)) != &last_batch;) {
        if (batch->writes.n > 0)
            change_log_commit(store->log, batch->writes, &batch->write_error);
        if (batch->compact_to)
            change_log_compact(store->log, batch->compact_to, &batch->is_compacted, &batch->compaction_error);
        g_async_queue_push(store->to_loop, batch);
        eventfd_write(store->doorbell, 1);
    }
    return NULL;
}

static void send_batch(SqliteStore *store)
{
    if (store->is_away || (store->gathering->writes.n == 0 && !store->compact_to))
        return;
    store->gathering->compact_to = store->compact_to;
    store->is_away = true;
    g_async_queue_push(store->to_thread, store->gathering);
    store->gathering = g_new0(Batch, 1);
}

/* Only the first failure and the recovery are logged: every client hears of its own. */
static void log_health(SqliteStore *store, const Batch *batch)
{
    if (batch->compaction_error)
        log_warning("cannot compact the store", "err", batch->compaction_error->message);
    if (batch->write_error && !store->is_failing)
        log_error("cannot write to the store", "err", batch->write_error->message);
    bool has_written = false;
    SPAN_EACH (write, batch->writes)
        has_written |= write->result == STORE_DONE;
    if (has_written && store->is_failing)
        log_info("the store takes writes again");
    store->is_failing = batch->write_error || (store->is_failing && !has_written);
}

static void free_batch(Batch *batch)
{
    g_clear_error(&batch->write_error);
    g_clear_error(&batch->compaction_error);
    arena_clear(&batch->arena);
    g_free(batch);
}

/* Waits for the batch that is away. */
static void receive_batch(SqliteStore *store)
{
    Batch *batch = g_async_queue_pop(store->to_loop);
    store->is_away = false;
    if (batch->compaction_error || (batch->is_compacted && batch->compact_to == store->compact_to))
        store->compact_to = 0;
    send_batch(store);
    log_health(store, batch);
    SPAN_EACH (write, batch->writes) {
        if (write->result == STORE_DONE)
            store->follower.on_change(store->follower.context, &write->change);
        if (write->on_written)
            write->on_written(write->context, write->result, write->change.revision,
                              batch->write_error ? batch->write_error->message : NULL);
    }
    free_batch(batch);
}

static void on_doorbell(int fd, G_GNUC_UNUSED short what, void *context)
{
    if (eventfd_read(fd, &(eventfd_t){0}) == 0)
        receive_batch(context);
}

static void replay(SqliteStore *store)
{
    g_autoptr(GError) error = NULL;
    if (!change_log_replay(store->log, &store->follower, &error)) /* All of it was read once already, on opening. */
        g_error("cannot read the store again: %s", error->message);
    store->is_replayed = true;
    store->follower.on_current(store->follower.context);
}

/* Nobody else writes here, so the follower has always heard of all that is done. */
static void answer_syncs(SqliteStore *store)
{
    size_t n = store->syncs->len;
    for (size_t i = 0; i < n; i++) {
        Sync sync = g_array_index(store->syncs, Sync, i);
        sync.on_synced(sync.context, NULL);
    }
    g_array_remove_range(store->syncs, 0, n);
}

static void take_turn(void *context)
{
    SqliteStore *store = context;
    if (!store->is_replayed)
        replay(store);
    answer_syncs(store);
    send_batch(store);
}

static void follow(Store *base, StoreFollower follower)
{
    SqliteStore *store = (SqliteStore *)base;
    store->follower = follower;
    timer_soon(store->turn);
}

static void write_key(Store *base, const StoreWrite *write, StoreWritten *on_written, void *context)
{
    SqliteStore *store = (SqliteStore *)base;
    Arena *arena = &store->gathering->arena;
    Bytes value = write->value;
    if (value.data)
        value.data = arena_strndup(arena, value.data, value.size);
    span_append(arena, store->gathering->writes,
                (Write){{arena_strdup(arena, write->key), value}, write->expected, STORE_FAILED, on_written, context});
    timer_soon(store->turn);
}

static void sync_follower(Store *base, void (*on_synced)(void *context, const char *failure), void *context)
{
    SqliteStore *store = (SqliteStore *)base;
    Sync sync = {on_synced, context};
    g_array_append_val(store->syncs, sync);
    timer_soon(store->turn);
}

static void compact(Store *base, int64_t revision)
{
    SqliteStore *store = (SqliteStore *)base;
    store->compact_to = MAX(store->compact_to, revision);
    timer_soon(store->turn);
}

static void finish_work(SqliteStore *store)
{
    while (store->is_away || store->gathering->writes.n > 0 || store->syncs->len > 0) {
        store->compact_to = 0;
        take_turn(store);
        if (store->is_away)
            receive_batch(store);
    }
}

static void close_store(Store *base)
{
    SqliteStore *store = (SqliteStore *)base;
    finish_work(store);
    g_async_queue_push(store->to_thread, &last_batch);
    g_thread_join(store->thread);
    g_async_queue_unref(store->to_thread);
    g_async_queue_unref(store->to_loop);
    event_free(store->doorbell_event);
    close(store->doorbell);
    timer_free(store->turn);
    g_array_unref(store->syncs);
    free_batch(store->gathering);
    change_log_close(store->log);
    g_free(store);
}

Store *store_open_sqlite(Loop *loop, const char *folder, GError **error)
{
    g_autoptr(ChangeLog) log = change_log_open(folder, error);
    if (!log)
        return NULL;
    int doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (doorbell < 0) {
        error_set(error, BERTH_ERROR_IO, "cannot start the store's writer: %s", g_strerror(errno));
        return NULL;
    }
    SqliteStore *store = g_new(SqliteStore, 1);
    *store = (SqliteStore){
        .store = {follow, write_key, sync_follower, compact, close_store},
        .log = g_steal_pointer(&log),
        .gathering = g_new0(Batch, 1),
        .syncs = g_array_new(false, false, sizeof(Sync)),
        .turn = timer_new(loop, take_turn, store),
        .to_thread = g_async_queue_new(),
        .to_loop = g_async_queue_new(),
        .doorbell = doorbell,
        .doorbell_event = event_new(loop_base(loop), doorbell, EV_READ | EV_PERSIST, on_doorbell, store),
    };
    event_add(store->doorbell_event, NULL);
    store->thread = g_thread_new("store", commit_batches, store);
    return &store->store;
}
