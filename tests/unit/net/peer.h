/* A server on loopback that answers from a script, byte for byte, and keeps what it is sent. */
#pragma once
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <openssl/ssl.h>

#include "net/site.h"
#include "net/socket.h"

typedef struct {
    Bytes text;
    bool hangs_up; /* Once that is out. */
} Line;

#define SAY(literal) ((Line){{literal, sizeof(literal) - 1}})
#define SAY_LAST(literal) ((Line){{literal, sizeof(literal) - 1}, true})

/* Each head that arrives gets the next line of the script. Past its end the peer is silent. */
typedef struct {
    struct evconnlistener *socket;
    int port;
    SPAN(Line) script;
    GString *heard;
    GPtrArray *connections; /* Those that are open. */
    struct bufferevent *latest;
    int n_connections, n_requests;
    bool was_asked, was_left;
    Arena arena;
} Peer;

static inline void peer_on_event(struct bufferevent *connection, G_GNUC_UNUSED short events, void *context)
{
    Peer *peer = context;
    g_ptr_array_remove(peer->connections, connection);
    peer->was_left = true;
}

static inline void peer_hang_up(struct bufferevent *connection, void *peer)
{
    g_ptr_array_remove(((Peer *)peer)->connections, connection);
}

static inline void peer_on_readable(struct bufferevent *connection, void *context)
{
    Peer *peer = context;
    struct evbuffer *input = bufferevent_get_input(connection);
    ssize_t size = (ssize_t)evbuffer_get_length(input);
    const char *data = (const char *)evbuffer_pullup(input, size);
    bool is_request = memmem(data, size, "\r\n\r\n", 4) || *data == SSL3_RT_HANDSHAKE;
    g_string_append_len(peer->heard, data, size);
    evbuffer_drain(input, size);
    peer->was_asked = true;
    if (!is_request || (size_t)peer->n_requests++ >= peer->script.n)
        return;
    Line line = peer->script.items[peer->n_requests - 1];
    bufferevent_write(connection, line.text.data, line.text.size);
    if (line.hangs_up && line.text.size)
        bufferevent_setcb(connection, NULL, peer_hang_up, peer_on_event, peer);
    else if (line.hangs_up)
        peer_hang_up(connection, peer);
}

static inline void peer_on_accept(struct evconnlistener *socket, int fd, G_GNUC_UNUSED struct sockaddr *address,
                                  G_GNUC_UNUSED int size, void *context)
{
    Peer *peer = context;
    peer->n_connections++;
    peer->latest = bufferevent_socket_new(evconnlistener_get_base(socket), fd, BEV_OPT_CLOSE_ON_FREE);
    g_ptr_array_add(peer->connections, peer->latest);
    bufferevent_setcb(peer->latest, peer_on_readable, NULL, peer_on_event, peer);
    bufferevent_enable(peer->latest, EV_READ);
}

static inline void peer_open(Peer *peer, Loop *loop)
{
    *peer = (Peer){.heard = g_string_new(NULL)};
    peer->connections = g_ptr_array_new_with_free_func((GDestroyNotify)bufferevent_free);
    int fd = socket_bound(&peer->port);
    evutil_make_socket_nonblocking(fd);
    peer->socket = evconnlistener_new(loop_base(loop), peer_on_accept, peer, LEV_OPT_CLOSE_ON_FREE, 16, fd);
}

static inline void peer_will(Peer *peer, Line line)
{
    span_append(&peer->arena, peer->script, line);
}

static inline void peer_clear(Peer *peer)
{
    evconnlistener_free(peer->socket);
    g_ptr_array_unref(peer->connections);
    g_string_free(peer->heard, TRUE);
    arena_clear(&peer->arena);
}

/* A site with a peer on its loop. */
typedef struct {
    Site site;
    Peer peer;
    Arena arena;
} Meeting;

static inline int meeting_open(void **state)
{
    Meeting *meeting = *state = g_new0(Meeting, 1);
    site_listen(&meeting->site, (ListenerOptions){0});
    peer_open(&meeting->peer, meeting->site.loop);
    return 0;
}

static inline int meeting_close(void **state)
{
    Meeting *meeting = *state;
    peer_clear(&meeting->peer);
    site_clear(&meeting->site);
    arena_clear(&meeting->arena);
    g_free(meeting);
    return 0;
}

#define IN_MEETING(test) cmocka_unit_test_setup_teardown(test, meeting_open, meeting_close)
