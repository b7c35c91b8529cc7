#include "net/tunnel.h"

#include <event2/buffer.h>
#include <event2/event.h>

#include "net/tcp.h"

enum { LARGEST_BACKLOG = 64 * 1024 };
#define FIRST_WAIT (INSTANT_SECOND / 1000)
#define LONGEST_WAIT INSTANT_SECOND

typedef struct Side {
    Tunnel *tunnel;
    struct bufferevent *connection;
    struct Side *other;
    bool is_deaf;   /* It takes no more. */
    bool has_ended; /* Nor does it send any. */
} Side;

struct Tunnel {
    Side sides[2];
    Timer *closing;
    Duration wait;
    Callback *on_done;
    void *context;
};

static size_t backlog_of(const Side *side)
{
    return evbuffer_get_length(bufferevent_get_output(side->connection));
}

static void pass_on(Side *side)
{
    struct evbuffer *input = bufferevent_get_input(side->connection);
    if (side->other->is_deaf) {
        evbuffer_drain(input, evbuffer_get_length(input));
        return;
    }
    bufferevent_write_buffer(side->other->connection, input);
    if (backlog_of(side->other) > LARGEST_BACKLOG)
        bufferevent_disable(side->connection, EV_READ);
}

static void listen_to(Side *side)
{
    if (!side->has_ended)
        bufferevent_enable(side->connection, EV_READ);
}

static void on_readable(G_GNUC_UNUSED struct bufferevent *connection, void *side)
{
    pass_on(side);
}

static void on_drained(G_GNUC_UNUSED struct bufferevent *connection, void *side)
{
    listen_to(((Side *)side)->other);
}

/* A closed socket answers the peer's next ping with a reset, and drops what it has yet to deliver: an exit code, say.
 */
static bool has_all(const Side *side)
{
    return side->is_deaf || (backlog_of(side) == 0 && tcp_unconfirmed(bufferevent_getfd(side->connection)) == 0);
}

static void close_if_delivered(void *context)
{
    Tunnel *tunnel = context;
    if (has_all(&tunnel->sides[0]) && has_all(&tunnel->sides[1])) {
        tunnel->on_done(tunnel->context);
        return;
    }
    timer_start(tunnel->closing, tunnel->wait);
    tunnel->wait = MIN(2 * tunnel->wait, LONGEST_WAIT);
}

/* After a failed write there may still be last words to read. */
static void on_event(G_GNUC_UNUSED struct bufferevent *connection, short events, void *context)
{
    Side *side = context;
    side->has_ended |= side->is_deaf || !(events & BEV_EVENT_WRITING) || (events & BEV_EVENT_READING);
    side->is_deaf = true;
    listen_to(side);
    listen_to(side->other);
    pass_on(side);
    if (side->has_ended)
        timer_soon(side->tunnel->closing);
}

Tunnel *tunnel_new(Loop *loop, struct bufferevent *one, struct bufferevent *other, Callback *on_done, void *context)
{
    Tunnel *tunnel = g_new(Tunnel, 1);
    *tunnel = (Tunnel){
        .sides = {{tunnel, one, &tunnel->sides[1]}, {tunnel, other, &tunnel->sides[0]}},
        .closing = timer_new(loop, close_if_delivered, tunnel),
        .wait = FIRST_WAIT,
        .on_done = on_done,
        .context = context,
    };
    for (Side *side = tunnel->sides; side < tunnel->sides + 2; side++) {
        tcp_allow_stalls(bufferevent_getfd(side->connection));
        bufferevent_setcb(side->connection, on_readable, on_drained, on_event, side);
        bufferevent_enable(side->connection, EV_READ | EV_WRITE);
        pass_on(side);
    }
    return tunnel;
}

void tunnel_free(Tunnel *tunnel)
{
    if (!tunnel)
        return;
    for (Side *side = tunnel->sides; side < tunnel->sides + 2; side++)
        bufferevent_setcb(side->connection, NULL, NULL, NULL, NULL);
    timer_free(tunnel->closing);
    g_free(tunnel);
}
