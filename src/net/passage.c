#include "net/passage.h"

#include <arpa/inet.h>

/* RFC 1928 and RFC 1929. */
enum { SOCKS_VERSION = 5, SOCKS_CONNECT = 1, LOGIN_VERSION = 1 };
enum { METHOD_NONE = 0, METHOD_PASSWORD = 2 };
enum { ADDRESS_IPV4 = 1, ADDRESS_NAME = 3, ADDRESS_IPV6 = 4 };

#define ADD_BYTES(output, ...) evbuffer_add(output, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static bool refuse(Passage *passage, const char *why)
{
    passage->refusal = why;
    return true;
}

const char *passage_authorization(Arena *arena, const Proxy *proxy)
{
    const char *pair = arena_printf(arena, "%s:%s", proxy->user, proxy->password);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
    return arena_printf(arena, "Basic %s", encoded);
}

static void ask_by_http(Passage *passage, struct evbuffer *output)
{
    Arena *arena = &passage->reader.arena;
    const Proxy *proxy = passage->to->proxy;
    const char *place = destination_authority(arena, passage->to);
    evbuffer_add_printf(output, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", place, place);
    if (proxy->user)
        evbuffer_add_printf(output, "Proxy-Authorization: %s\r\n", passage_authorization(arena, proxy));
    evbuffer_add_printf(output, "\r\n");
    passage->reader.has_no_body = true;
}

static bool hear_head(Passage *passage, struct evbuffer *input)
{
    AnswerReader *reader = &passage->reader;
    AnswerPiece piece = answer_reader_next(reader, input);
    if (piece == PIECE_FAULT)
        return refuse(passage, reader->fault);
    if (piece == PIECE_HEAD && reader->status / 100 != 2)
        return refuse(passage, arena_printf(&reader->arena, "it answered with status %d", reader->status));
    return piece == PIECE_HEAD;
}

static void add_counted(struct evbuffer *output, const char *text)
{
    uint8_t length = strnlen(text, UINT8_MAX);
    ADD_BYTES(output, length);
    evbuffer_add(output, text, length);
}

static void name_the_server(Passage *passage, struct evbuffer *output)
{
    const Destination *to = passage->to;
    struct in6_addr address;
    ADD_BYTES(output, SOCKS_VERSION, SOCKS_CONNECT, 0);
    if (inet_pton(AF_INET, to->host, &address) == 1) {
        ADD_BYTES(output, ADDRESS_IPV4);
        evbuffer_add(output, &address, sizeof(struct in_addr));
    } else if (inet_pton(AF_INET6, to->host, &address) == 1) {
        ADD_BYTES(output, ADDRESS_IPV6);
        evbuffer_add(output, &address, sizeof address);
    } else {
        ADD_BYTES(output, ADDRESS_NAME);
        add_counted(output, to->host);
    }
    ADD_BYTES(output, to->port >> 8, to->port & 0xff);
    passage->step = AWAITS_REPLY;
}

static void log_in(Passage *passage, struct evbuffer *output)
{
    ADD_BYTES(output, LOGIN_VERSION);
    add_counted(output, passage->to->proxy->user);
    add_counted(output, passage->to->proxy->password);
    passage->step = AWAITS_LOGIN;
}

/* The answers to the greeting and to the login both have a version and a verdict. */
static bool hear_verdict(Passage *passage, struct evbuffer *input, struct evbuffer *output)
{
    uint8_t answer[2];
    if (evbuffer_get_length(input) < sizeof answer)
        return false;
    evbuffer_remove(input, answer, sizeof answer);
    bool is_greeted = passage->step == AWAITS_METHOD;
    if (is_greeted && answer[0] != SOCKS_VERSION)
        return refuse(passage, "it does not speak SOCKS 5");
    if (answer[1] == 0)
        name_the_server(passage, output);
    else if (is_greeted && answer[1] == METHOD_PASSWORD && passage->to->proxy->user)
        log_in(passage, output);
    else
        return refuse(passage, is_greeted ? "it wants other credentials" : "it refuses the user or the password");
    return false;
}

static bool hear_reply(Passage *passage, struct evbuffer *input)
{
    static const char *const refusals[] = {
        NULL,
        "it has failed",
        "its rules forbid the connection",
        "it cannot reach the network",
        "it cannot reach the host",
        "its connection was refused",
        "its connection timed out",
    };
    struct {
        uint8_t version, code, reserved, address_type, name_length;
    } reply;
    if (evbuffer_copyout(input, &reply, sizeof reply) < (ssize_t)sizeof reply)
        return false;
    if (reply.code)
        return refuse(passage, reply.code < G_N_ELEMENTS(refusals) ? refusals[reply.code] : "it refuses the request");
    size_t address_size = reply.address_type == ADDRESS_NAME   ? 1U + reply.name_length
                          : reply.address_type == ADDRESS_IPV6 ? sizeof(struct in6_addr)
                                                               : sizeof(struct in_addr);
    size_t size = sizeof reply - sizeof reply.name_length + address_size + sizeof(in_port_t);
    return evbuffer_get_length(input) >= size && evbuffer_drain(input, size) == 0;
}

void passage_ask(Passage *passage, struct evbuffer *output)
{
    const Proxy *proxy = passage->to->proxy;
    passage->step = proxy->is_socks ? AWAITS_METHOD : AWAITS_HEAD;
    if (!proxy->is_socks)
        ask_by_http(passage, output);
    else if (proxy->user)
        ADD_BYTES(output, SOCKS_VERSION, 2, METHOD_NONE, METHOD_PASSWORD);
    else
        ADD_BYTES(output, SOCKS_VERSION, 1, METHOD_NONE);
}

bool passage_hear(Passage *passage, struct evbuffer *input, struct evbuffer *output)
{
    if (passage->step == AWAITS_HEAD)
        return hear_head(passage, input);
    return passage->step == AWAITS_REPLY ? hear_reply(passage, input) : hear_verdict(passage, input, output);
}

void passage_clear(Passage *passage)
{
    answer_reader_clear(&passage->reader);
}
