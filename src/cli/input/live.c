/* All lists start together, so that they show nearly one moment. Pods are the bulk, and are handed over as they come.
 * The other kinds wait their turn packed. */
#include "cli/input/live.h"

#include "base/error.h"
#include "cli/progress.h"
#include "client/listing.h"

#define TICK (INSTANT_SECOND / 10)

enum { FIRST_PAGE_SIZE = 500, PAGE_GROWTH = 4, MOST_ATTEMPTS = 3 };

struct Live {
    Access *access; /* Until the client takes it. */
    const char *server, *namespace;
    Duration timeout;
    Arena arena;
};

/* The reading of one kind. */
typedef struct {
    struct Reading *reading;
    Kind kind;
    Listing *listing;
    size_t count;
    bool is_narrowed; /* To the one namespace. */
    bool has_gap;
    Gap gap;
    SPAN(Packed) waiting;
    Arena arena;
} Shelf;

typedef struct Reading {
    Live *live;
    Client *client;
    LiveSink sink;
    Progress progress;
    Timer *tick;
    bool may_prompt;
    int attempt;
    size_t page_size;

    /* Of the present attempt. */
    Shelf shelves[KIND_OTHER];
    size_t n_open, n_objects;
    bool is_over, has_expired, is_refused_by_sink;
    GError *error;
} Reading;

Live *live_new(Options *options, GError **error)
{
    AccessOptions wanted = {options->kubeconfig, options->context, .uses_stdin = options_read_stdin(options)};
    Access *access = access_load(&wanted, error);
    if (!access)
        return NULL;
    if (!options->namespace && access_namespace(access))
        options->namespace = arena_strdup(&options->arena, access_namespace(access));
    Live *live = g_new(Live, 1);
    *live = (Live){access, .namespace = options_namespace(options), .timeout = options->request_timeout};
    live->server = arena_strdup(&live->arena, access_server(access));
    return live;
}

void live_free(Live *live)
{
    if (!live)
        return;
    access_free(live->access);
    arena_clear(&live->arena);
    g_free(live);
}

static void hand_over(Reading *reading, Value *object, Arena *arena)
{
    if (!reading->is_refused_by_sink && !reading->sink.take(reading->sink.context, object, arena))
        reading->is_over = reading->is_refused_by_sink = true;
}

static void on_item(void *context, Value *object, Arena *arena)
{
    Shelf *shelf = context;
    shelf->count++;
    shelf->reading->n_objects++;
    if (shelf->kind == KIND_POD)
        hand_over(shelf->reading, object, arena);
    else
        span_append(&shelf->arena, shelf->waiting, packed_new(&shelf->arena, object));
}

static void fail(Shelf *shelf, const Answer *failure)
{
    Reading *reading = shelf->reading;
    const char *server = reading->live->server, *plural = kind_resource(shelf->kind)->plural;
    reading->is_over = true;
    if (reading->error)
        return;
    if (failure->status == 401)
        error_set(&reading->error, BERTH_ERROR_IO, "%s does not accept the kubeconfig's credentials: %s", server,
                  failure->message);
    else if (failure->status == 403)
        error_set(&reading->error, BERTH_ERROR_IO, "may not list %s, and nothing can be planned without them: %s",
                  plural, failure->message);
    else if (failure->status == 404)
        error_set(&reading->error, BERTH_ERROR_IO, "%s serves no %s; is it a Kubernetes API server?", server, plural);
    else if (failure->status)
        error_set(&reading->error, BERTH_ERROR_IO, "cannot list %s at %s: %s", plural, server, failure->message);
    else
        error_set(&reading->error, BERTH_ERROR_IO, "cannot read the cluster at %s: %s", server, failure->message);
}

static void close_shelf(Shelf *shelf)
{
    shelf->reading->is_over |= --shelf->reading->n_open == 0;
}

static void leave_gap(Shelf *shelf, GapCause cause, const char *namespace)
{
    shelf->has_gap = true;
    shelf->gap = (Gap){shelf->kind, cause, namespace};
    close_shelf(shelf);
}

static void start_list(Shelf *shelf);

static void on_failure(Shelf *shelf, const Answer *failure)
{
    Reading *reading = shelf->reading;
    bool is_denied = shelf->count == 0 && (failure->status == 403 || failure->status == 404);
    if (failure->status == 410 && reading->attempt < MOST_ATTEMPTS) {
        reading->is_over = reading->has_expired = true;
    } else if (is_denied && failure->status == 403 && kind_resource(shelf->kind)->namespaced && !shelf->is_narrowed) {
        shelf->is_narrowed = true;
        start_list(shelf);
    } else if (is_denied && shelf->kind != KIND_POD && shelf->kind != KIND_NODE) {
        leave_gap(shelf, failure->status == 403 ? GAP_FORBIDDEN : GAP_NOT_SERVED, NULL);
    } else {
        fail(shelf, failure);
    }
}

static void on_end(void *context, const Answer *failure, G_GNUC_UNUSED const char *version)
{
    Shelf *shelf = context;
    if (failure)
        on_failure(shelf, failure);
    else if (shelf->is_narrowed)
        leave_gap(shelf, GAP_FORBIDDEN, shelf->reading->live->namespace);
    else
        close_shelf(shelf);
}

static void start_list(Shelf *shelf)
{
    const Reading *reading = shelf->reading;
    const ListingOptions options = {
        .resource = kind_resource(shelf->kind),
        .namespace = shelf->is_narrowed ? reading->live->namespace : NULL,
        .page_size = reading->page_size,
        .timeout = reading->live->timeout,
        .may_span_versions = reading->attempt == MOST_ATTEMPTS,
        .on_item = on_item,
        .on_end = on_end,
        .context = shelf,
    };
    listing_free(shelf->listing);
    shelf->listing = listing_new(reading->client, &options);
}

/* Nothing is drawn over the questions that a credential plugin may ask before the first answer. */
static void show_progress(void *context)
{
    Reading *reading = context;
    if (reading->n_objects > 0 || !reading->may_prompt)
        progress_count_objects(&reading->progress, reading->live->server, reading->n_objects,
                               reading->shelves[KIND_POD].count);
    timer_start(reading->tick, TICK);
}

static void empty_shelf(Shelf *shelf, Gaps *gaps)
{
    g_auto(Arena) arena = {0};
    SPAN_EACH (packed, shelf->waiting) {
        hand_over(shelf->reading, packed_open(&arena, *packed), &arena);
        arena_reset(&arena);
    }
    if (shelf->has_gap)
        span_append(&shelf->reading->live->arena, *gaps, shelf->gap);
}

static void attempt(Reading *reading, Gaps *gaps)
{
    reading->attempt++;
    reading->n_open = KIND_OTHER;
    reading->n_objects = 0;
    reading->is_over = reading->has_expired = false;
    for (Kind kind = KIND_OTHER; kind-- > 0;) {
        reading->shelves[kind] = (Shelf){reading, kind};
        start_list(&reading->shelves[kind]);
    }
    loop_run(client_loop(reading->client), &reading->is_over);
    for (Shelf *shelf = reading->shelves; shelf < reading->shelves + KIND_OTHER; shelf++) {
        listing_free(shelf->listing);
        if (reading->n_open == 0)
            empty_shelf(shelf, gaps);
        arena_clear(&shelf->arena);
    }
}

bool live_read(Live *live, LiveSink sink, Page *page, Gaps *gaps, GError **error)
{
    /* JSON keeps the fields of a newer server. Without them a template would differ from its own revision. */
    const ClientOptions options = {"live", .wants_json = true, .wants_compression = true, .is_read_only = true};
    Reading reading = {live, .sink = sink, .progress = progress_start(page), .page_size = FIRST_PAGE_SIZE};
    reading.may_prompt = access_may_prompt(live->access);
    g_autoptr(Loop) loop = loop_new();
    g_autoptr(Client) client = reading.client = client_new(loop, g_steal_pointer(&live->access), &options, error);
    if (!client)
        return false;
    g_autoptr(Timer) tick = reading.tick = timer_new(loop, show_progress, &reading);
    timer_start(tick, TICK);
    *gaps = (Gaps){0};
    for (attempt(&reading, gaps); reading.has_expired && !reading.error; attempt(&reading, gaps)) {
        sink.start_over(sink.context);
        reading.page_size *= PAGE_GROWTH; /* Fewer pages take less time. */
    }
    progress_erase(&reading.progress);
    if (reading.error)
        g_propagate_error(error, reading.error);
    return !reading.error;
}
