/* Asks a proxy for a passage to a server, by CONNECT or by SOCKS 5. As with kubectl, the proxy looks the name up. */
#pragma once
#include "net/answer_reader.h"
#include "net/dial.h"

/* The caller fills in to, which has a proxy. */
typedef struct {
    const Destination *to;
    const char *refusal; /* Why there is none. */
    enum { AWAITS_HEAD, AWAITS_METHOD, AWAITS_LOGIN, AWAITS_REPLY } step;
    AnswerReader reader;
} Passage;

void passage_ask(Passage *passage, struct evbuffer *output);

/* Whether the proxy has said its last word. The rest of input is then the server's. */
bool passage_hear(Passage *passage, struct evbuffer *input, struct evbuffer *output);

void passage_clear(Passage *passage);

/* The value of Proxy-Authorization, for a proxy that has a user. */
const char *passage_authorization(Arena *arena, const Proxy *proxy);
