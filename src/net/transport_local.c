/* The transport to a handler in this process. Both directions wait in one queue for the loop's next turn, so that
 * neither end is ever called from within the other. */
#include "net/carrier.h"
#include "net/transport.h"

typedef struct {
    Transport transport;
    Loop *loop;
    Handler handler;
    Arena arena;
    Identity identity;
    GQueue trips, due;
    Timer *turn;
    bool is_in_turn, is_freed;
} Local;

typedef struct {
    Local *local;
    GList link, due_link; /* The second has data while it is in its queue. */
    Receiver receiver;
    Timer *deadline;
    Exchange *exchange; /* NULL once the handler has finished it, or lost its peer. */
    bool was_handled, has_ended, is_cancelled;
    /* What the receiver has yet to hear. */
    int status;
    Arena arena;
    Headers headers;
    GString *backlog;
    const char *failure;
} Trip;

static void make_due(Trip *trip)
{
    if (trip->due_link.data)
        return;
    trip->due_link.data = trip;
    g_queue_push_tail_link(&trip->local->due, &trip->due_link);
    timer_soon(trip->local->turn);
}

static void drop_backlog(Trip *trip)
{
    if (trip->backlog)
        g_string_free(g_steal_pointer(&trip->backlog), TRUE);
}

static void finish(Trip *trip, const char *failure)
{
    trip->exchange = NULL;
    trip->has_ended = true;
    trip->failure = failure;
    make_due(trip);
}

static void carry_head(Trip *trip, int status, Headers headers)
{
    trip->status = status;
    SPAN_EACH (header, headers)
        headers_add(&trip->arena, &trip->headers, header->name, header->value);
    make_due(trip);
}

static void carry_begin(void *trip, Headers headers)
{
    carry_head(trip, 200, headers);
}

static void carry_write(void *carrier, Bytes data)
{
    Trip *trip = carrier;
    if (!trip->backlog)
        trip->backlog = g_string_sized_new(data.size);
    g_string_append_len(trip->backlog, data.data, data.size);
    make_due(trip);
}

static void carry_reply(void *trip, int status, Headers headers, Bytes body)
{
    carry_head(trip, status, headers);
    if (body.size)
        carry_write(trip, body);
    finish(trip, NULL);
}

static size_t carry_backlog(const void *carrier)
{
    const Trip *trip = carrier;
    return trip->backlog ? trip->backlog->len : 0;
}

static void carry_end(void *trip)
{
    finish(trip, NULL);
}

static void carry_abort(void *trip)
{
    drop_backlog(trip);
    finish(trip, "the server broke off its answer");
}

static const CarrierOps carrier_ops = {carry_reply, carry_begin, carry_write, carry_backlog, carry_end, carry_abort};

static void leave_exchange(Trip *trip)
{
    Exchange *exchange = g_steal_pointer(&trip->exchange);
    if (!exchange)
        return;
    exchange_orphan(exchange);
    if (!trip->was_handled)
        exchange_abort(exchange);
}

static void trip_free(Trip *trip)
{
    leave_exchange(trip);
    g_queue_unlink(&trip->local->trips, &trip->link);
    if (trip->due_link.data)
        g_queue_unlink(&trip->local->due, &trip->due_link);
    timer_free(trip->deadline);
    drop_backlog(trip);
    arena_clear(&trip->arena);
    g_free(trip);
}

/* The handler learns of it on the trip's next turn. */
static void fail(Trip *trip, const char *failure)
{
    if (trip->has_ended)
        return;
    trip->has_ended = true;
    trip->failure = failure;
    make_due(trip);
}

static void on_deadline(void *trip)
{
    fail(trip, "timed out");
}

static bool is_heard(const Trip *trip)
{
    return !trip->is_cancelled && !trip->local->is_freed;
}

static void deliver(Trip *trip)
{
    const Receiver *receiver = &trip->receiver;
    if (trip->status && is_heard(trip)) {
        receiver->on_head(receiver->context, trip->status, trip->headers);
        trip->status = 0;
        arena_clear(&trip->arena);
    }
    if (trip->backlog && is_heard(trip)) {
        g_autoptr(GString) data = g_steal_pointer(&trip->backlog);
        if (trip->exchange)
            exchange_note_drained(trip->exchange);
        receiver->on_data(receiver->context, bytes_of_string(data));
    }
}

static void advance(Trip *trip)
{
    if (!trip->was_handled && !trip->has_ended) {
        trip->was_handled = true;
        trip->local->handler.handle(trip->local->handler.context, trip->exchange);
        return;
    }
    bool is_last = trip->has_ended;
    deliver(trip);
    if (!is_last)
        return;
    if (is_heard(trip))
        trip->receiver.on_end(trip->receiver.context, trip->failure);
    trip_free(trip);
}

static void local_free(Transport *transport)
{
    Local *local = (Local *)transport;
    local->is_freed = true;
    if (local->is_in_turn)
        return;
    while (local->trips.head)
        trip_free(g_queue_peek_head(&local->trips));
    timer_free(local->turn);
    arena_clear(&local->arena);
    g_free(local);
}

/* What becomes due meanwhile waits for the next turn, so that sockets and timers are not starved. */
static void on_turn(void *context)
{
    Local *local = context;
    local->is_in_turn = true;
    for (size_t n = local->due.length; n > 0 && local->due.head && !local->is_freed; n--)
        advance(g_steal_pointer(&g_queue_pop_head_link(&local->due)->data));
    local->is_in_turn = false;
    if (local->is_freed)
        local_free(&local->transport);
}

static Identity copy_identity(Arena *arena, const Identity *identity)
{
    Identity copy = {.user = identity->user ? arena_strdup(arena, identity->user) : NULL};
    SPAN_EACH (group, identity->groups)
        span_append(arena, copy.groups, arena_strdup(arena, *group));
    return copy;
}

static HttpRequest copy_request(Arena *arena, const HttpRequest *request)
{
    Bytes body = request->body;
    HttpRequest copy = {
        .method = arena_strdup(arena, request->method),
        .target = arena_strdup(arena, request->target),
    };
    SPAN_EACH (header, request->headers)
        headers_add(arena, &copy.headers, header->name, header->value);
    copy.body = (Bytes){arena_strndup(arena, body.size ? body.data : "", body.size), body.size};
    return copy;
}

static Transfer *local_send(Transport *transport, const HttpRequest *request, Duration timeout, Receiver receiver)
{
    Local *local = (Local *)transport;
    Trip *trip = g_new(Trip, 1);
    Exchange *exchange = exchange_new(local->loop, &carrier_ops, trip);
    exchange->identity = copy_identity(&exchange->arena, &local->identity);
    exchange->request = copy_request(&exchange->arena, request);
    *trip = (Trip){.local = local, .link = {.data = trip}, .receiver = receiver, .exchange = exchange};
    g_queue_push_tail_link(&local->trips, &trip->link);
    if (timeout) {
        trip->deadline = timer_new(local->loop, on_deadline, trip);
        timer_start(trip->deadline, timeout);
    }
    make_due(trip);
    return (Transfer *)trip;
}

static void local_cancel(G_GNUC_UNUSED Transport *transport, Transfer *transfer)
{
    Trip *trip = (Trip *)transfer;
    trip->is_cancelled = true;
    fail(trip, "cancelled");
}

static void local_reset(Transport *transport)
{
    for (GList *link = ((Local *)transport)->trips.head; link; link = link->next)
        fail(link->data, "the connection was reset");
}

static void local_identify(G_GNUC_UNUSED Transport *transport, G_GNUC_UNUSED const char *certificate,
                           G_GNUC_UNUSED const char *key)
{
}

Transport *transport_to_handler(Loop *loop, Handler handler, const Identity *identity)
{
    Local *local = g_new(Local, 1);
    *local = (Local){
        .transport = {local_send, local_cancel, local_reset, local_identify, local_free},
        .loop = loop,
        .handler = handler,
        .turn = timer_new(loop, on_turn, local),
    };
    if (identity)
        local->identity = copy_identity(&local->arena, identity);
    return &local->transport;
}
