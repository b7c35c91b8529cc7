#include "net/multi.h"

#include <event2/event.h>

enum { MOST_IDLE_CONNECTIONS = 64 };

struct Multi {
    Loop *loop;
    CURLM *handle;
    Timer *timer;
    GHashTable *events; /* By socket. */
    Callback *after_turn;
    void *context;
};

static void take_turn(Multi *multi, curl_socket_t fd, int readiness)
{
    libcurl.multi_socket_action(multi->handle, fd, readiness, &(int){0});
    multi->after_turn(multi->context);
}

static void on_ready(int fd, short what, void *multi)
{
    take_turn(multi, fd, (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timer(void *multi)
{
    take_turn(multi, CURL_SOCKET_TIMEOUT, 0);
}

static int set_interest(G_GNUC_UNUSED CURL *easy, curl_socket_t fd, int interest, void *context,
                        G_GNUC_UNUSED void *socket_context)
{
    Multi *multi = context;
    g_hash_table_remove(multi->events, GINT_TO_POINTER(fd));
    if (interest == CURL_POLL_REMOVE)
        return 0;
    short what = (interest & CURL_POLL_IN ? EV_READ : 0) | (interest & CURL_POLL_OUT ? EV_WRITE : 0);
    struct event *event = event_new(loop_base(multi->loop), fd, what | EV_PERSIST, on_ready, multi);
    g_hash_table_insert(multi->events, GINT_TO_POINTER(fd), event);
    return event_add(event, NULL);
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
        .events = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)event_free),
        .after_turn = after_turn,
        .context = context,
    };
    if (!multi->handle)
        g_error("out of memory for libcurl");
    libcurl.multi_setopt(multi->handle, CURLMOPT_SOCKETFUNCTION, (curl_socket_callback){set_interest});
    libcurl.multi_setopt(multi->handle, CURLMOPT_SOCKETDATA, multi);
    libcurl.multi_setopt(multi->handle, CURLMOPT_TIMERFUNCTION, (curl_multi_timer_callback){set_timer});
    libcurl.multi_setopt(multi->handle, CURLMOPT_TIMERDATA, multi);
    libcurl.multi_setopt(multi->handle, CURLMOPT_MAXCONNECTS, (long)MOST_IDLE_CONNECTIONS);
    return multi;
}

void multi_free(Multi *multi)
{
    libcurl.multi_cleanup(multi->handle);
    g_hash_table_destroy(multi->events);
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
