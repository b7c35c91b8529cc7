#include "agent/network/dns_upstream.h"

#include <errno.h>
#include <event2/buffer.h>
#include <netdb.h>
#include <unistd.h>

#include "agent/network/dns_wire.h"

enum { ID_SIZE = 2, LENGTH_SIZE = 2 };

static const Duration patience = 2 * INSTANT_SECOND;

struct Inquiry {
    Loop *loop;
    NameServers servers; /* Those that are yet to be asked. */
    GString *query;      /* Under an id that nobody can guess. */
    char own_id[ID_SIZE];
    bool over_tcp;
    struct event *datagrams; /* Owns its socket, which has a port of its own. */
    Dial *dial;
    struct bufferevent *stream;
    Timer *next;
    InquiryHandler *on_done;
    void *context;
};

GString *dns_stream_take(struct bufferevent *stream)
{
    struct evbuffer *input = bufferevent_get_input(stream);
    uint8_t length[LENGTH_SIZE];
    if (evbuffer_copyout(input, length, sizeof length) != sizeof length)
        return NULL;
    size_t size = (size_t)length[0] << 8 | length[1];
    if (evbuffer_get_length(input) < sizeof length + size)
        return NULL;
    GString *message = g_string_set_size(g_string_new(NULL), size);
    evbuffer_drain(input, sizeof length);
    evbuffer_remove(input, message->str, size);
    return message;
}

void dns_stream_put(struct bufferevent *stream, Bytes message)
{
    bufferevent_write(stream, (uint8_t[]){message.size >> 8, message.size & 0xff}, LENGTH_SIZE);
    bufferevent_write(stream, message.data, message.size);
}

static void hang_up(Inquiry *inquiry)
{
    if (inquiry->datagrams) {
        int fd = event_get_fd(inquiry->datagrams);
        g_clear_pointer(&inquiry->datagrams, event_free);
        close(fd);
    }
    g_clear_pointer(&inquiry->dial, dial_cancel);
    g_clear_pointer(&inquiry->stream, bufferevent_free);
}

void inquiry_cancel(Inquiry *inquiry)
{
    if (!inquiry)
        return;
    hang_up(inquiry);
    timer_free(inquiry->next);
    g_string_free(inquiry->query, true);
    g_free(inquiry);
}

static void finish(Inquiry *inquiry, Bytes answer)
{
    InquiryHandler *on_done = inquiry->on_done;
    void *context = inquiry->context;
    inquiry_cancel(inquiry);
    on_done(context, answer);
}

static void consider(Inquiry *inquiry, char *message, size_t size)
{
    if (size < DNS_HEADER_SIZE || memcmp(message, inquiry->query->str, ID_SIZE) != 0)
        return;
    memcpy(message, inquiry->own_id, ID_SIZE);
    finish(inquiry, (Bytes){message, size});
}

static void on_datagram(int fd, G_GNUC_UNUSED short what, void *context)
{
    Inquiry *inquiry = context;
    g_autofree char *message = g_malloc(DNS_LARGEST);
    ssize_t size = recv(fd, message, DNS_LARGEST, 0);
    if (size >= 0)
        consider(inquiry, message, (size_t)size);
    else if (errno != EAGAIN)
        timer_soon(inquiry->next);
}

static bool send_datagram(Inquiry *inquiry, const char *server)
{
    struct addrinfo *place;
    if (getaddrinfo(server, "53", &(struct addrinfo){AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_DGRAM},
                    &place) != 0)
        return false;
    int fd = socket(place->ai_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool is_sent = fd >= 0 && connect(fd, place->ai_addr, place->ai_addrlen) == 0 &&
                   send(fd, inquiry->query->str, inquiry->query->len, 0) >= 0;
    freeaddrinfo(place);
    if (fd >= 0) {
        inquiry->datagrams = event_new(loop_base(inquiry->loop), fd, EV_READ | EV_PERSIST, on_datagram, inquiry);
        event_add(inquiry->datagrams, NULL);
    }
    return is_sent;
}

static void on_stream_data(struct bufferevent *stream, void *inquiry)
{
    g_autoptr(GString) message = dns_stream_take(stream);
    if (message)
        consider(inquiry, message->str, message->len);
}

static void on_stream_end(G_GNUC_UNUSED struct bufferevent *stream, G_GNUC_UNUSED short events, void *inquiry)
{
    timer_soon(((Inquiry *)inquiry)->next);
}

static void on_connected(void *context, struct bufferevent *stream, G_GNUC_UNUSED const char *failure)
{
    Inquiry *inquiry = context;
    inquiry->dial = NULL;
    inquiry->stream = stream;
    if (!stream) {
        timer_soon(inquiry->next);
        return;
    }
    bufferevent_setcb(stream, on_stream_data, NULL, on_stream_end, inquiry);
    bufferevent_enable(stream, EV_READ);
    dns_stream_put(stream, bytes_of_string(inquiry->query));
}

static void ask_next(void *context)
{
    Inquiry *inquiry = context;
    hang_up(inquiry);
    if (inquiry->servers.n == 0) {
        finish(inquiry, (Bytes){0});
        return;
    }
    const char *server = *inquiry->servers.items++;
    inquiry->servers.n--;
    timer_start(inquiry->next, patience);
    if (inquiry->over_tcp)
        inquiry->dial = dial_start(inquiry->loop, &(Destination){server, DNS_PORT}, patience, on_connected, inquiry);
    else if (!send_datagram(inquiry, server))
        timer_soon(inquiry->next);
}

Inquiry *inquiry_start(Loop *loop, NameServers servers, Bytes query, bool over_tcp, InquiryHandler *on_done,
                       void *context)
{
    Inquiry *inquiry = g_new(Inquiry, 1);
    *inquiry = (Inquiry){loop,
                         servers,
                         g_string_new_len(query.data, (gssize)query.size),
                         .over_tcp = over_tcp,
                         .next = timer_new(loop, ask_next, inquiry),
                         .on_done = on_done,
                         .context = context};
    memcpy(inquiry->own_id, query.data, ID_SIZE);
    memcpy(inquiry->query->str, &(uint64_t){loop_random()}, ID_SIZE);
    timer_soon(inquiry->next);
    return inquiry;
}
