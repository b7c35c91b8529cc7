#include "server/watch.h"

#include "doc/writer.h"
#include "server/status.h"
#include "server/verbs.h"

enum { LARGEST_BACKLOG = 1 << 20, SHORTEST_DEFAULT_TIMEOUT = 1800, LONGEST_TIMEOUT = 365 * 24 * 3600 };

typedef struct {
    Server *server;
    Collection *collection;
    Exchange *exchange;
    Arena arena;
    Query query;
    Form form;
    Timer *timeout;
    GList link, global_link; /* Among those with its key, and among all. */
    Records initial;         /* Counted, and not sent yet. */
    int64_t position;        /* It is owed no change up to this revision. */
    int64_t told;            /* The last revision that its peer has heard of. */
    bool is_behind;          /* It waits for its backlog to drain. */
    bool has_moved;          /* Since it was last tended. */
    bool has_columns, wants_bookmarks, owes_initial_bookmark;
} Watcher;

/* One change as an event, written once for all the watchers that want it in the same way. */
typedef struct {
    Form form;
    const char *type;
    bool with_columns;
    GString *line;
} Frame;

typedef struct {
    Frame items[8];
    size_t n;
} Frames;

/* A change is offered only to the watchers filed under its name, its node, its namespace, or under "". */
static const char *key_of(const Query *query)
{
    if (query->name)
        return query->name;
    if (query->node && *query->node)
        return query->node;
    return query->namespace ? query->namespace : "";
}

static void watcher_free(Watcher *watcher)
{
    GHashTable *by_key = watcher->collection->watchers;
    GQueue *peers = g_hash_table_lookup(by_key, key_of(&watcher->query));
    g_queue_unlink(peers, &watcher->link);
    if (peers->length == 0)
        g_hash_table_remove(by_key, key_of(&watcher->query));
    g_queue_unlink(&watcher->server->watchers, &watcher->global_link);
    SPAN_EACH (record, watcher->initial)
        record_unref(*record);
    timer_free(watcher->timeout);
    arena_clear(&watcher->arena);
    g_free(watcher);
}

static void end(void *context)
{
    Watcher *watcher = context;
    exchange_end(watcher->exchange);
    watcher_free(watcher);
}

static GString *open_event(const char *type, size_t size)
{
    GString *line = g_string_sized_new(size + 128);
    return g_string_append(g_string_append(g_string_append(line, "{\"type\":\""), type), "\",\"object\":");
}

static void send_last_part(const Watcher *watcher, GString *line)
{
    exchange_write(watcher->exchange, bytes_of_string(g_string_append(line, "}\n")));
    g_string_free(line, true);
}

static void end_expired(Watcher *watcher)
{
    const char *message =
        arena_printf(&watcher->arena, "too old resource version: %" G_GINT64_FORMAT " (%" G_GINT64_FORMAT ")",
                     watcher->position, watcher->collection->forgotten);
    GString *line = open_event("ERROR", 0);
    writer_json(line, status_failure(&watcher->arena, REASON_EXPIRED, message), JSON_COMPACT);
    send_last_part(watcher, line);
    end(watcher);
}

static void send_bookmark(Watcher *watcher, int64_t revision, bool ends_initial_events)
{
    GString *line = open_event("BOOKMARK", 0);
    form_append_bookmark(line, &watcher->form, revision, ends_initial_events);
    send_last_part(watcher, line);
    watcher->told = revision;
}

static void frames_clear(Frames *frames)
{
    while (frames->n > 0)
        g_string_free(frames->items[--frames->n].line, true);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Frames, frames_clear)

static void send_event(Watcher *watcher, const char *type, const Record *record, int64_t revision, Frames *frames)
{
    bool with_columns = watcher->form.view == AS_TABLE && !watcher->has_columns;
    watcher->has_columns = true;
    const Frame *frame = frames->items, *last = frame + frames->n;
    while (frame < last && !(form_equal(&frame->form, &watcher->form) && g_str_equal(frame->type, type) &&
                             frame->with_columns == with_columns))
        frame++;
    if (frame == last) {
        if (frames->n == G_N_ELEMENTS(frames->items))
            frames_clear(frames);
        GString *line = open_event(type, record->json.size);
        form_append(line, &watcher->form, record, revision, with_columns);
        frames->items[frames->n] = (Frame){watcher->form, type, with_columns, g_string_append(line, "}\n")};
        frame = &frames->items[frames->n++];
    }
    exchange_write(watcher->exchange, bytes_of_string(frame->line));
}

/* An object that leaves the selection is shown as it last was within it, under the revision of the change. */
static void send_change(Watcher *watcher, const Change *change, Frames *frames)
{
    bool was_in = change->before && query_matches(&watcher->query, change->before);
    bool is_in = change->after && query_matches(&watcher->query, change->after);
    watcher->position = change->revision;
    if (!was_in && !is_in)
        return;
    watcher->told = change->revision;
    if (is_in)
        send_event(watcher, was_in ? "MODIFIED" : "ADDED", change->after, change->revision, frames);
    else
        send_event(watcher, "DELETED", change->before, change->revision, frames);
}

static void catch_up(void *context);

static bool falls_behind(Watcher *watcher)
{
    watcher->is_behind = exchange_backlog(watcher->exchange) >= LARGEST_BACKLOG;
    if (watcher->is_behind)
        exchange_on_drained(watcher->exchange, catch_up, watcher);
    return watcher->is_behind;
}

static bool send_initial_state(Watcher *watcher)
{
    for (Records *rest = &watcher->initial; rest->n > 0; rest->items++, rest->n--) {
        if (falls_behind(watcher))
            return false;
        g_auto(Frames) frames = {0};
        send_event(watcher, "ADDED", *rest->items, (*rest->items)->revision, &frames);
        record_unref(*rest->items);
    }
    if (watcher->owes_initial_bookmark)
        send_bookmark(watcher, watcher->position, true);
    watcher->owes_initial_bookmark = false;
    return true;
}

static void catch_up(void *context)
{
    Watcher *watcher = context;
    watcher->has_moved = true;
    watcher->is_behind = false;
    if (!send_initial_state(watcher))
        return;
    if (watcher->position < watcher->collection->forgotten) {
        end_expired(watcher);
        return;
    }
    for (const GList *link = collection_changes_after(watcher->collection, watcher->position);
         link && !falls_behind(watcher); link = link->next) {
        g_auto(Frames) frames = {0};
        send_change(watcher, link->data, &frames);
    }
}

void watchers_tell(const Change *change)
{
    const Collection *collection = change->collection;
    if (g_hash_table_size(collection->watchers) == 0)
        return;
    const Record *before = change->before ? change->before : change->after,
                 *after = change->after ? change->after : before;
    g_assert(after);
    const char *keys[] = {"", after->name, after->namespace, collection->by_node ? before->fields[0] : "",
                          collection->by_node ? after->fields[0] : ""};
    g_auto(Frames) frames = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const GQueue *watchers = i == 0 || *keys[i] ? g_hash_table_lookup(collection->watchers, keys[i]) : NULL;
        for (const GList *link = watchers ? watchers->head : NULL; link; link = link->next) {
            Watcher *watcher = link->data;
            if (watcher->is_behind || watcher->position >= change->revision)
                continue;
            send_change(watcher, change, &frames);
            falls_behind(watcher);
        }
    }
}

static void offer_bookmark(Watcher *watcher)
{
    int64_t revision = watcher->server->revision;
    if (watcher->wants_bookmarks && !watcher->is_behind && watcher->told < revision && watcher->position <= revision) {
        send_bookmark(watcher, revision, false);
        watcher->position = revision;
        falls_behind(watcher);
    }
}

static void on_timeout(void *context)
{
    offer_bookmark(context);
    end(context);
}

void watchers_tend(Server *server)
{
    for (GList *link = server->watchers.head, *next; link; link = next) {
        next = link->next;
        Watcher *watcher = link->data;
        bool is_stuck = watcher->is_behind && !watcher->has_moved && watcher->position < watcher->collection->forgotten;
        watcher->has_moved = !watcher->is_behind;
        if (is_stuck) {
            exchange_abort(watcher->exchange);
            watcher_free(watcher);
        } else {
            offer_bookmark(watcher);
        }
    }
}

void watchers_end_all(Server *server)
{
    while (server->watchers.head)
        end(g_queue_peek_head(&server->watchers));
}

static bool check_options(Call *call)
{
    const char *match = call_parameter(call, "resourceVersionMatch"), *why = NULL;
    bool names_initial_events = call_parameter(call, "sendInitialEvents");
    if (names_initial_events && g_strcmp0(match, "NotOlderThan") != 0)
        why = "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan";
    else if (match && !names_initial_events)
        why = "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided";
    return !why || call_refuse_option(call, "ListOptions", "resourceVersionMatch", FAULT_FORBIDDEN, why);
}

/* Takes over the call's exchange and its arena, which holds the query. */
static Watcher *watcher_new(Call *call, const Query *query, int64_t seconds)
{
    Server *server = call->server;
    Watcher *watcher = g_new(Watcher, 1);
    *watcher = (Watcher){server,
                         call->collection,
                         g_steal_pointer(&call->exchange),
                         call->arena,
                         *query,
                         call->form,
                         timer_new(server->loop, on_timeout, watcher),
                         {watcher},
                         {watcher},
                         .wants_bookmarks = target_flag(&call->target, "allowWatchBookmarks")};
    call->arena = (Arena){0};
    GQueue *peers = g_hash_table_lookup(watcher->collection->watchers, key_of(query));
    if (!peers)
        g_hash_table_insert(watcher->collection->watchers, g_strdup(key_of(query)), peers = g_queue_new());
    g_queue_push_tail_link(peers, &watcher->link);
    g_queue_push_tail_link(&server->watchers, &watcher->global_link);
    if (seconds == 0)
        seconds = SHORTEST_DEFAULT_TIMEOUT + (int64_t)rng_below(&server->rng, SHORTEST_DEFAULT_TIMEOUT);
    timer_start(watcher->timeout, MIN(seconds, LONGEST_TIMEOUT) * INSTANT_SECOND);
    return watcher;
}

void watch_begin(Call *call)
{
    Query query;
    int64_t since = 0, seconds = 0, now = call->server->revision;
    if (!check_options(call) || !read_query(call, &call->arena, &query) ||
        !read_number(call, "resourceVersion", &since) || !read_number(call, "timeoutSeconds", &seconds))
        return;
    bool asks_for_state = call_parameter(call, "sendInitialEvents") && target_flag(&call->target, "sendInitialEvents");
    bool starts_with_state = asks_for_state || (since == 0 && !call_parameter(call, "sendInitialEvents"));
    if (starts_with_state && !read_check_revision(call, since))
        return;
    call->status = 200;
    Watcher *watcher = watcher_new(call, &query, seconds);
    watcher->position = watcher->told = starts_with_state || since == 0 ? now : since;
    watcher->owes_initial_bookmark = asks_for_state && watcher->wants_bookmarks;
    if (starts_with_state)
        watcher->initial = collection_scan(watcher->collection, &(Scan){&query, now}, &watcher->arena);
    SPAN_EACH (record, watcher->initial)
        record_ref(*record);
    exchange_begin(watcher->exchange, "application/json", end, watcher);
    catch_up(watcher);
}
