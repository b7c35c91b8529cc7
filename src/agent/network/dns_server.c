#include "agent/network/dns_server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <unistd.h>

#include "agent/network/dns_upstream.h"
#include "base/error.h"

enum { MOST_ERRANDS = 256, MOST_STREAMS = 64, DATAGRAMS_IN_A_TURN = 64, LARGEST_QUERY = 4096, IDLE_SECONDS = 10 };

static const Duration settings_lifetime = 5 * INSTANT_SECOND;

struct DnsServer {
    Loop *loop;
    Address address;
    const DnsZone *zone;
    const char *resolv_conf;
    int socket;
    struct event *datagrams;
    struct evconnlistener *listener;
    GQueue streams, errands;
    NameServers upstreams;
    Duration upstreams_expire;
    Arena upstreams_arena;
};

/* A client over TCP. It has one question answered at a time. */
typedef struct {
    DnsServer *server;
    GList link;
    struct bufferevent *connection;
    struct Errand *errand;
    bool has_ended; /* It will ask no more. */
} Stream;

typedef struct {
    Stream *stream; /* NULL for UDP. */
    struct sockaddr_in place;
} Asker;

/* A question, while it is being answered. */
typedef struct Errand {
    DnsServer *server;
    GList link;
    Asker asker;
    DnsQuery query;
    DnsReply reply;
    const char *foreign; /* The name that other servers are asked for. */
    bool is_over_tcp;
    Inquiry *inquiry;
    Arena arena;
} Errand;

static void errand_free(Errand *errand)
{
    g_queue_unlink(&errand->server->errands, &errand->link);
    if (errand->asker.stream)
        errand->asker.stream->errand = NULL;
    inquiry_cancel(errand->inquiry);
    arena_clear(&errand->arena);
    g_free(errand);
}

static void conclude_with(Errand *errand, Bytes message)
{
    Asker *asker = &errand->asker;
    if (asker->stream)
        dns_stream_put(asker->stream->connection, message);
    else
        sendto(errand->server->socket, message.data, message.size, 0, (struct sockaddr *)&asker->place,
               sizeof asker->place);
    errand_free(errand);
}

static void conclude(Errand *errand)
{
    g_autoptr(GString) message = dns_write_reply(&errand->query, &errand->reply,
                                                 errand->asker.stream ? DNS_LARGEST : errand->query.datagram_room);
    conclude_with(errand, bytes_of_string(message));
}

/* A copy, since the file may be read again meanwhile. */
static NameServers upstreams_for(DnsServer *server, Arena *arena)
{
    if (server->resolv_conf && loop_uptime() >= server->upstreams_expire) {
        arena_reset(&server->upstreams_arena);
        server->upstreams = routing_name_servers(&server->upstreams_arena, server->resolv_conf);
        server->upstreams_expire = loop_uptime() + settings_lifetime;
    }
    NameServers copy = {0};
    SPAN_EACH (upstream, server->upstreams) {
        if (address_parse(*upstream) != server->address)
            span_append(arena, copy, arena_strdup(arena, *upstream));
    }
    return copy;
}

static void inquire(Errand *errand, Bytes query, InquiryHandler *on_done)
{
    errand->inquiry = inquiry_start(errand->server->loop, upstreams_for(errand->server, &errand->arena), query,
                                    errand->is_over_tcp, on_done, errand);
}

static void on_forwarded(void *context, Bytes answer)
{
    Errand *errand = context;
    errand->inquiry = NULL;
    errand->reply.code = DNS_FAILED;
    if (answer.size)
        conclude_with(errand, answer);
    else
        conclude(errand);
}

static void follow_alias(Errand *errand);

static void on_alias_followed(void *context, Bytes answer)
{
    Errand *errand = context;
    errand->inquiry = NULL;
    if (dns_is_truncated(answer) && !errand->is_over_tcp) {
        errand->is_over_tcp = true;
        follow_alias(errand);
        return;
    }
    if (answer.size)
        dns_adopt_answers(&errand->arena, answer, errand->foreign, errand->query.type, &errand->reply);
    conclude(errand);
}

/* A pod's resolver does not follow an alias itself. */
static void follow_alias(Errand *errand)
{
    g_autoptr(GString) query = dns_write_query(errand->foreign, errand->query.type);
    inquire(errand, bytes_of_string(query), on_alias_followed);
}

/* Clients take the first address, so each answer has another order. */
static void shuffle(DnsReply *reply)
{
    DnsRecord *records = reply->answers.items;
    size_t first = 0;
    while (first < reply->answers.n && records[first].type == DNS_CNAME)
        first++;
    for (size_t end = reply->answers.n; end > first + 1; end--) {
        size_t chosen = first + (size_t)g_random_int_range(0, (int)(end - first));
        DnsRecord last = records[end - 1];
        records[end - 1] = records[chosen];
        records[chosen] = last;
    }
}

static void answer(DnsServer *server, Asker asker, Bytes message)
{
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){server, {errand}, asker, .is_over_tcp = asker.stream};
    g_queue_push_tail_link(&server->errands, &errand->link);
    if (asker.stream)
        asker.stream->errand = errand;
    message.data = arena_copy(&errand->arena, message.data, message.size);
    const DnsQuery *query = &errand->query;
    if (!dns_read_query(message, &errand->query, &errand->reply.code)) {
        errand_free(errand);
        return;
    }
    if (errand->reply.code == DNS_OK)
        errand->foreign = dns_zone_answer(server->zone, query->name, query->type, &errand->arena, &errand->reply);
    shuffle(&errand->reply);
    if (errand->foreign && server->errands.length > MOST_ERRANDS)
        errand->reply = (DnsReply){DNS_REFUSED};
    if (errand->foreign == query->name && errand->reply.code == DNS_OK)
        inquire(errand, message, on_forwarded);
    else if (errand->foreign && errand->reply.code == DNS_OK && (query->type == DNS_A || query->type == DNS_AAAA))
        follow_alias(errand);
    else
        conclude(errand);
}

static void on_datagrams(int fd, G_GNUC_UNUSED short what, void *server)
{
    char message[LARGEST_QUERY];
    for (int i = 0; i < DATAGRAMS_IN_A_TURN; i++) {
        Asker asker = {0};
        ssize_t size =
            recvfrom(fd, message, sizeof message, 0, (struct sockaddr *)&asker.place, &(socklen_t){sizeof asker.place});
        if (size < 0)
            return;
        answer(server, asker, (Bytes){message, (size_t)size});
    }
}

static void stream_free(Stream *stream)
{
    if (stream->errand)
        errand_free(stream->errand);
    g_queue_unlink(&stream->server->streams, &stream->link);
    bufferevent_free(stream->connection);
    g_free(stream);
}

/* When a question has come, and when an answer has gone out. */
static void serve(struct bufferevent *connection, void *context)
{
    Stream *stream = context;
    while (!stream->errand && evbuffer_get_length(bufferevent_get_output(connection)) == 0) {
        g_autoptr(GString) message = dns_stream_take(connection);
        if (!message) {
            if (stream->has_ended)
                stream_free(stream);
            return;
        }
        answer(stream->server, (Asker){stream}, bytes_of_string(message));
    }
}

static void on_stream_event(struct bufferevent *connection, short events, void *context)
{
    Stream *stream = context;
    stream->has_ended = true;
    if (events & BEV_EVENT_EOF)
        serve(connection, stream);
    else
        stream_free(stream);
}

static void on_accepted(G_GNUC_UNUSED struct evconnlistener *listener, int fd, G_GNUC_UNUSED struct sockaddr *peer,
                        G_GNUC_UNUSED int size, void *context)
{
    DnsServer *server = context;
    if (server->streams.length == MOST_STREAMS)
        stream_free(server->streams.head->data);
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){server, {stream}, bufferevent_socket_new(loop_base(server->loop), fd, BEV_OPT_CLOSE_ON_FREE)};
    g_queue_push_tail_link(&server->streams, &stream->link);
    const struct timeval idle = {IDLE_SECONDS};
    bufferevent_set_timeouts(stream->connection, &idle, &idle);
    bufferevent_setwatermark(stream->connection, EV_READ, 0, LARGEST_QUERY);
    bufferevent_setcb(stream->connection, serve, serve, on_stream_event, stream);
    bufferevent_enable(stream->connection, EV_READ);
}

static bool listen_on(DnsServer *server)
{
    struct event_base *base = loop_base(server->loop);
    struct sockaddr_in place = {AF_INET, htons(DNS_PORT), {htonl(server->address)}};
    server->socket = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (server->socket < 0 || bind(server->socket, (struct sockaddr *)&place, sizeof place) != 0)
        return false;
    server->datagrams = event_new(base, server->socket, EV_READ | EV_PERSIST, on_datagrams, server);
    event_add(server->datagrams, NULL);
    server->listener = evconnlistener_new_bind(base, on_accepted, server,
                                               LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, -1,
                                               (struct sockaddr *)&place, sizeof place);
    return server->listener;
}

DnsServer *dns_server_new(Loop *loop, Address address, const DnsZone *zone, const char *resolv_conf, GError **error)
{
    DnsServer *server = g_new(DnsServer, 1);
    *server = (DnsServer){loop, address, zone, resolv_conf};
    if (listen_on(server))
        return server;
    error_set(error, BERTH_ERROR_IO,
              "cannot answer DNS on %s:%d: %s; --dns-server=false leaves that to another program",
              ADDRESS_TEXT(address), DNS_PORT, g_strerror(errno));
    dns_server_free(server);
    return NULL;
}

void dns_server_free(DnsServer *server)
{
    if (!server)
        return;
    while (!g_queue_is_empty(&server->streams))
        stream_free(g_queue_peek_head(&server->streams));
    while (!g_queue_is_empty(&server->errands))
        errand_free(g_queue_peek_head(&server->errands));
    g_clear_pointer(&server->listener, evconnlistener_free);
    g_clear_pointer(&server->datagrams, event_free);
    if (server->socket >= 0)
        close(server->socket);
    arena_clear(&server->upstreams_arena);
    g_free(server);
}
