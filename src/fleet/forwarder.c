#include "fleet/forwarder.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/listener.h>
#include <netinet/in.h>

#include "base/error.h"
#include "net/dial.h"
#include "net/log.h"

enum { MOST_BUFFERED = 1 << 18 };

struct Forwarder {
    Loop *loop;
    int port;
    struct evconnlistener *listener;
    GQueue splices;
};

typedef struct {
    Forwarder *forwarder;
    GList link;
    Dial *dial;
    struct bufferevent *near, *far;
    int n_ended; /* Of its two directions. */
} Splice;

static void splice_free(Splice *splice)
{
    g_queue_unlink(&splice->forwarder->splices, &splice->link);
    dial_cancel(splice->dial);
    bufferevent_free(splice->near);
    g_clear_pointer(&splice->far, bufferevent_free);
    g_free(splice);
}

static struct bufferevent *other_end(const Splice *splice, const struct bufferevent *end)
{
    return end == splice->near ? splice->far : splice->near;
}

static void on_data(struct bufferevent *from, void *splice)
{
    struct evbuffer *onward = bufferevent_get_output(other_end(splice, from));
    bufferevent_read_buffer(from, onward);
    if (evbuffer_get_length(onward) >= MOST_BUFFERED)
        bufferevent_disable(from, EV_READ);
}

static void on_drained(struct bufferevent *to, void *splice)
{
    bufferevent_enable(other_end(splice, to), EV_READ);
}

static void on_event(struct bufferevent *end, short events, void *splice);

static void pass_end_on(struct bufferevent *to, void *context)
{
    Splice *splice = context;
    shutdown(bufferevent_getfd(to), SHUT_WR);
    bufferevent_setcb(to, on_data, NULL, on_event, splice);
    if (++splice->n_ended == 2)
        splice_free(splice);
}

static void on_event(struct bufferevent *end, short events, void *splice)
{
    struct bufferevent *to = other_end(splice, end);
    if (events & BEV_EVENT_ERROR)
        splice_free(splice);
    else if (evbuffer_get_length(bufferevent_get_output(to)) == 0)
        pass_end_on(to, splice);
    else
        bufferevent_setcb(to, on_data, pass_end_on, on_event, splice);
}

static void on_connected(void *context, struct bufferevent *far, const char *failure)
{
    Splice *splice = context;
    splice->dial = NULL;
    splice->far = far;
    if (!far) {
        log_warning("a node cannot reach the local registry", "cause", failure);
        splice_free(splice);
        return;
    }
    bufferevent_setcb(splice->near, on_data, on_drained, on_event, splice);
    bufferevent_setcb(far, on_data, on_drained, on_event, splice);
    bufferevent_enable(splice->near, EV_READ);
    bufferevent_enable(far, EV_READ);
}

static void on_accepted(G_GNUC_UNUSED struct evconnlistener *listener, int fd, G_GNUC_UNUSED struct sockaddr *peer,
                        G_GNUC_UNUSED int size, void *context)
{
    Forwarder *forwarder = context;
    Splice *splice = g_new(Splice, 1);
    *splice = (Splice){
        forwarder, {splice}, .near = bufferevent_socket_new(loop_base(forwarder->loop), fd, BEV_OPT_CLOSE_ON_FREE)};
    g_queue_push_tail_link(&forwarder->splices, &splice->link);
    splice->dial = dial_start(forwarder->loop, &(Destination){"127.0.0.1", forwarder->port}, 10 * INSTANT_SECOND,
                              on_connected, splice);
}

Forwarder *forwarder_new(Loop *loop, int port, GError **error)
{
    Forwarder *forwarder = g_new(Forwarder, 1);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    *forwarder = (Forwarder){loop, port,
                             evconnlistener_new_bind(loop_base(loop), on_accepted, forwarder,
                                                     LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, -1,
                                                     (struct sockaddr *)&address, sizeof address)};
    if (forwarder->listener)
        return forwarder;
    error_set(error, BERTH_ERROR_IO, "cannot listen on a node's port %d: %s", port, g_strerror(errno));
    g_free(forwarder);
    return NULL;
}

void forwarder_free(Forwarder *forwarder)
{
    while (!g_queue_is_empty(&forwarder->splices))
        splice_free(g_queue_peek_head(&forwarder->splices));
    evconnlistener_free(forwarder->listener);
    g_free(forwarder);
}
