/* Keeps the follower in step with etcd. See state.h. */
#include "net/log.h"
#include "store/etcd/state.h"

enum { LARGEST_PAGE = 1024, SMALLEST_PAGE = 16 };

static void tell(EtcdStore *store, void (*hear)(void *, const StoreChange *), const char *key, Bytes value,
                 int64_t revision)
{
    hear(store->follower.context, &(StoreChange){key, value, revision + store->origin.offset});
}

/* etcd has compacted changes that the follower lacks. Loading the oldest revision that is left keeps the most history
 * for watchers; but compaction may overtake that too, and then the newest is loaded. */
static void bridge_gap(EtcdStore *store, int64_t compacted)
{
    Feed *feed = &store->feed;
    if (feed->is_current)
        log_warning("etcd has compacted changes that this server had yet to hear of, so it reads all keys again");
    feed->load_at = feed->has_met_gap ? 0 : compacted;
    feed->has_met_gap = true;
    feed->has_reset = feed->is_loaded = feed->is_current = false;
    feed_disconnect(feed);
    outbox_note_gap(&store->outbox);
    outbox_disconnect(store);
}

static void take_event(EtcdStore *store, const Etcd__Event *event, Arena *arena)
{
    Feed *feed = &store->feed;
    const Layout *layout = &store->layout;
    const Etcd__Entry *entry = event->entry;
    const char *key = layout_key_of(layout, entry, arena);
    if (key) {
        feed->revision = entry->modified;
        tell(store, store->follower.on_change, key, event->is_deletion ? (Bytes){0} : etcd_value(entry),
             feed->revision);
    } else if (etcd_entry_is(entry, layout->ticket)) {
        outbox_note_ticket(&store->outbox, entry); /* The revision is not whole until its key has come. */
    } else if (etcd_entry_is(entry, layout->guard)) {
        if (!outbox_note_ticket(&store->outbox, entry))
            feed->guarded_at = entry->modified;
    } else if (etcd_entry_is(entry, layout->format) && event->is_deletion) {
        etcd_note_replaced(store, "has been removed, or is being restored from a backup");
    } else {
        feed->revision = entry->modified;
        if (etcd_entry_is(entry, layout->format))
            feed->fenced_at = entry->modified;
    }
}

static void on_events(void *context, const void *answer)
{
    EtcdStore *store = context;
    const Etcd__Events *events = answer;
    g_auto(Arena) arena = {0};
    store->feed.is_watching = true;
    timer_stop(store->feed.silence);
    timer_soon(store->turn);
    if (events->compacted)
        bridge_gap(store, events->compacted);
    else if (events->is_canceled)
        etcd_fail_over(store, &(GrpcResult){GRPC_CANCELED, events->why_canceled});
    for (size_t i = 0; i < events->n_events && store->feed.watch; i++) {
        const Etcd__Event *event = events->events[i];
        if (event->entry && event->entry->modified > store->feed.watched_from)
            take_event(store, event, &arena);
    }
}

static void on_watch_ended(void *context, const GrpcResult *result)
{
    EtcdStore *store = context;
    store->feed.watch = NULL;
    etcd_fail_over(store, result->code == GRPC_OK ? &(GrpcResult){GRPC_UNAVAILABLE, "it ended the watch"} : result);
}

/* It starts one revision early, since some versions of etcd drop a deletion at the very revision of a compaction and
 * do not say so. */
static void start_watch(EtcdStore *store)
{
    Etcd__Watch__Start start = ETCD__WATCH__START__INIT;
    start.key = store->layout.all.first;
    start.end = store->layout.all.end;
    start.revision = store->feed.watched_from = store->feed.revision;
    start.allows_fragments = true;
    Etcd__Watch watch = ETCD__WATCH__INIT;
    watch.start = &start;
    store->feed.watch = members_watch(store->members, &watch, on_events, on_watch_ended, store);
}

static void take_page(EtcdStore *store, const Etcd__Entries *page)
{
    Feed *feed = &store->feed;
    g_auto(Arena) arena = {0};
    if (!feed->has_reset) {
        feed->has_reset = true;
        feed->revision = feed->load_at;
        feed->guarded_at = MAX(feed->guarded_at, feed->load_at);
        store->follower.on_reset(store->follower.context, feed->load_at + store->origin.offset);
    }
    for (size_t i = 0; i < page->n_entries; i++) {
        const char *key = layout_key_of(&store->layout, page->entries[i], &arena);
        if (key)
            tell(store, store->follower.on_key, key, etcd_value(page->entries[i]), page->entries[i]->modified);
    }
    arena_clear(&feed->loading);
    feed->is_loaded = !page->has_more || page->n_entries == 0;
    if (!feed->is_loaded)
        key_range_pass(&feed->loading, &feed->unloaded, page);
}

static void on_page(void *context, const GrpcResult *result)
{
    EtcdStore *store = context;
    Feed *feed = &store->feed;
    feed->page = NULL;
    timer_soon(store->turn);
    if (result->code == GRPC_OK) {
        take_page(store, result->answer);
    } else if (result->code == GRPC_OUT_OF_RANGE && feed->load_at == store->origin.birth) {
        /* A watch from there is told how far etcd has compacted. */
        feed->revision = feed->load_at;
        feed->has_reset = false;
        feed->is_loaded = true;
    } else if (result->code == GRPC_OUT_OF_RANGE) {
        bridge_gap(store, 0);
    } else {
        feed->page_size = MAX(feed->page_size / 2, SMALLEST_PAGE); /* It may have been too much for one answer. */
        etcd_fail_over(store, result);
    }
}

static void load_page(EtcdStore *store)
{
    Feed *feed = &store->feed;
    if (!feed->has_reset)
        feed->unloaded = store->layout.keys;
    Etcd__Read read = etcd_read(feed->unloaded, feed->load_at, feed->page_size);
    feed->page = members_call(store->members, &read, on_page, store);
}

static void take_marks(EtcdStore *store, const Etcd__Entries *marks)
{
    Feed *feed = &store->feed;
    const Etcd__Entry *format = etcd_find(marks, store->layout.format);
    int64_t latest = 0;
    for (size_t i = 0; i < marks->n_entries; i++)
        latest = MAX(latest, marks->entries[i]->modified);
    if (!format || format->created != store->origin.birth) {
        etcd_note_replaced(store, "has been removed, or restored from a backup");
    } else if (latest < feed->latest || marks->header->revision < feed->revision_before_probe) {
        etcd_note_replaced(store, "has gone back to an earlier state");
    } else {
        feed->latest = latest;
        feed->probed_fence = format->modified;
        feed->load_at = feed->load_at ?: marks->header->revision;
        feed->is_connected = feed->is_awaiting = true;
    }
}

static void on_probed(void *context, const GrpcResult *unvetted)
{
    EtcdStore *store = context;
    GrpcResult result = members_vet(store->members, unvetted);
    store->feed.probe = NULL;
    timer_soon(store->turn);
    if (result.code == GRPC_OK)
        take_marks(store, result.answer);
    else
        etcd_fail_over(store, &result);
}

static void start_probe(EtcdStore *store)
{
    Etcd__Read read = etcd_read(store->layout.marks, 0, 0);
    read.omits_values = true;
    store->feed.n_probes++;
    store->feed.revision_before_probe = store->feed.revision;
    store->feed.probe = members_call(store->members, &read, on_probed, store);
}

uint64_t feed_want_probe(EtcdStore *store)
{
    timer_soon(store->turn);
    return store->feed.wanted_probe = store->feed.n_probes + 1;
}

static void confirm_probe(EtcdStore *store)
{
    Feed *feed = &store->feed;
    timer_stop(feed->silence);
    feed->is_awaiting = false;
    feed->confirmed_probe = feed->n_probes;
    feed->fenced_at = MAX(feed->fenced_at, feed->probed_fence); /* It may lie in a gap. */
    etcd_note_reached(store);
    if (feed->is_current)
        return;
    feed->is_current = true;
    feed->has_met_gap = false;
    store->follower.on_current(store->follower.context);
}

void feed_advance(EtcdStore *store)
{
    Feed *feed = &store->feed;
    if (timer_is_started(feed->pause))
        return;
    if (feed->is_connected && !feed->is_loaded && !feed->page)
        load_page(store);
    if (feed->is_connected && feed->is_loaded && !feed->watch)
        start_watch(store);
    if (feed->is_awaiting && feed->has_reset && feed->is_watching && feed->revision >= feed->latest)
        confirm_probe(store);
    if (feed->watch && (feed->is_awaiting || !feed->is_watching) && !timer_is_started(feed->silence))
        timer_start(feed->silence, members_patience(store->members));
    if (!feed->probe && !feed->is_awaiting && (!feed->is_connected || feed->wanted_probe > feed->confirmed_probe))
        start_probe(store);
}

void feed_disconnect(Feed *feed)
{
    g_clear_pointer(&feed->probe, grpc_cancel);
    g_clear_pointer(&feed->page, grpc_cancel);
    g_clear_pointer(&feed->watch, grpc_cancel);
    timer_stop(feed->silence);
    feed->is_connected = feed->is_watching = feed->is_awaiting = false;
}

static void on_silence(void *store)
{
    etcd_fail_over(store, &(GrpcResult){GRPC_DEADLINE_EXCEEDED, ""});
}

static void on_pause_over(void *context)
{
    timer_soon(((EtcdStore *)context)->turn);
}

void feed_init(EtcdStore *store)
{
    store->feed = (Feed){
        .pause = timer_new(store->loop, on_pause_over, store),
        .silence = timer_new(store->loop, on_silence, store),
        .load_at = store->origin.birth,
        .page_size = LARGEST_PAGE,
    };
}

void feed_clear(Feed *feed)
{
    timer_free(feed->pause);
    timer_free(feed->silence);
    arena_clear(&feed->loading);
}
