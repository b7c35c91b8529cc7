#include "net/multi.h"

#include <event2/event.h>

#include "net/tcp.h"

/* libcurl counts the busy ones too, and over HTTP/1.1 each watch has its own. With too few, each call shakes hands. */
enum { MOST_KEPT_CONNECTIONS = 256 };

/* Whenever a socket is ready, libcurl visits every transfer that shares it, and asks the kernel about each. So a
 * crowded socket rests after it is read, and the next visit finds many answers instead of one. */
enum { CROWD = 16 };
#define REST_FOR_EACH_MORE (INSTANT_SECOND / 5000)

struct Multi {
    Loop *loop;
    CURLM *handle;
    Timer *timer;
    GHashTable *sockets; /* By descriptor. */
    int n_running;
    Callback *after_turn;
    void *context;
};

typedef struct {
    struct event *reading, *writing;
    Timer *rest;
    int fd, interest;
    bool is_corked;
} Socket;

/* Zero unless the transfers outnumber the sockets by far, as with HTTP/2 under load. */
static int excess_of(const Multi *multi)
{
    return MAX(multi->n_running / MAX((int)g_hash_table_size(multi->sockets), 1) - CROWD, 0);
}

static void set_cork(G_GNUC_UNUSED void *fd, void *entry, void *is_on)
{
    Socket *socket = entry;
    if (socket->is_corked != GPOINTER_TO_INT(is_on))
        tcp_cork(socket->fd, socket->is_corked = GPOINTER_TO_INT(is_on));
}

/* libcurl writes each frame by itself. Corked, those of one turn share a packet, and the server wakes once. */
static void take_turn(Multi *multi, curl_socket_t fd, int readiness)
{
    bool is_crowded = excess_of(multi) > 0;
    if (is_crowded)
        g_hash_table_foreach(multi->sockets, set_cork, GINT_TO_POINTER(true));
    libcurl.multi_socket_action(multi->handle, fd, readiness, &multi->n_running);
    if (is_crowded)
        g_hash_table_foreach(multi->sockets, set_cork, GINT_TO_POINTER(false));
    multi->after_turn(multi->context);
}

static int set_listening(struct event *event, bool is_on)
{
    return is_on ? event_add(event, NULL) : event_del(event);
}

static bool listen_as_asked(const Socket *socket)
{
    return set_listening(socket->reading, socket->interest & CURL_POLL_IN && !timer_is_started(socket->rest)) == 0 &&
           set_listening(socket->writing, socket->interest & CURL_POLL_OUT) == 0;
}

static void on_rested(void *socket)
{
    listen_as_asked(socket);
}

static void on_readable(int fd, G_GNUC_UNUSED short what, void *context)
{
    Multi *multi = context;
    Socket *socket = g_hash_table_lookup(multi->sockets, GINT_TO_POINTER(fd));
    if (excess_of(multi) > 0) {
        timer_start(socket->rest, excess_of(multi) * REST_FOR_EACH_MORE);
        listen_as_asked(socket);
    }
    take_turn(multi, fd, CURL_CSELECT_IN);
}

static void on_writable(int fd, G_GNUC_UNUSED short what, void *multi)
{
    take_turn(multi, fd, CURL_CSELECT_OUT);
}

static void on_timer(void *multi)
{
    take_turn(multi, CURL_SOCKET_TIMEOUT, 0);
}

static Socket *socket_new(Multi *multi, curl_socket_t fd)
{
    struct event_base *base = loop_base(multi->loop);
    Socket *socket = g_new(Socket, 1);
    *socket = (Socket){
        .reading = event_new(base, fd, EV_READ | EV_PERSIST, on_readable, multi),
        .writing = event_new(base, fd, EV_WRITE | EV_PERSIST, on_writable, multi),
        .rest = timer_new(multi->loop, on_rested, socket),
        .fd = fd,
    };
    g_hash_table_insert(multi->sockets, GINT_TO_POINTER(fd), socket);
    return socket;
}

static void socket_free(void *entry)
{
    Socket *socket = entry;
    set_cork(NULL, socket, GINT_TO_POINTER(false));
    event_free(socket->reading);
    event_free(socket->writing);
    timer_free(socket->rest);
    g_free(socket);
}

static int set_interest(G_GNUC_UNUSED CURL *easy, curl_socket_t fd, int interest, void *context,
                        G_GNUC_UNUSED void *socket_context)
{
    Multi *multi = context;
    if (interest == CURL_POLL_REMOVE) {
        g_hash_table_remove(multi->sockets, GINT_TO_POINTER(fd));
        return 0;
    }
    Socket *socket = g_hash_table_lookup(multi->sockets, GINT_TO_POINTER(fd));
    socket = socket ? socket : socket_new(multi, fd);
    socket->interest = interest;
    return listen_as_asked(socket) ? 0 : -1;
}

static int set_timer(G_GNUC_UNUSED CURLM *handle, long milliseconds, void *context)
{
    Multi *multi = context;
    if (milliseconds < 0)
        timer_stop(multi->timer);
    else
        timer_start(multi->timer, milliseconds * 1000);
    return 0;
}

Multi *multi_new(Loop *loop, Callback *after_turn, void *context)
{
    Multi *multi = g_new(Multi, 1);
    *multi = (Multi){
        .loop = loop,
        .handle = libcurl.multi_init(),
        .timer = timer_new(loop, on_timer, multi),
        .sockets = g_hash_table_new_full(NULL, NULL, NULL, socket_free),
        .after_turn = after_turn,
        .context = context,
    };
    if (!multi->handle)
        g_error("out of memory for libcurl");
    libcurl.multi_setopt(multi->handle, CURLMOPT_SOCKETFUNCTION, (curl_socket_callback){set_interest});
    libcurl.multi_setopt(multi->handle, CURLMOPT_SOCKETDATA, multi);
    libcurl.multi_setopt(multi->handle, CURLMOPT_TIMERFUNCTION, (curl_multi_timer_callback){set_timer});
    libcurl.multi_setopt(multi->handle, CURLMOPT_TIMERDATA, multi);
    libcurl.multi_setopt(multi->handle, CURLMOPT_MAXCONNECTS, (long)MOST_KEPT_CONNECTIONS);
    return multi;
}

void multi_free(Multi *multi)
{
    libcurl.multi_cleanup(multi->handle);
    g_hash_table_destroy(multi->sockets);
    timer_free(multi->timer);
    g_free(multi);
}

void multi_add(Multi *multi, CURL *easy)
{
    if (libcurl.multi_add_handle(multi->handle, easy) != CURLM_OK)
        g_error("libcurl refuses a transfer");
}

void multi_remove(Multi *multi, CURL *easy)
{
    libcurl.multi_remove_handle(multi->handle, easy);
}

CURL *multi_next_ended(Multi *multi, CURLcode *result)
{
    const CURLMsg *message = libcurl.multi_info_read(multi->handle, &(int){0});
    if (!message)
        return NULL;
    *result = message->data.result;
    return message->easy_handle;
}
