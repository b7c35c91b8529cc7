/* One question to the servers outside the cluster: each in turn, until one answers. */
#pragma once
#include "base/bytes.h"
#include "net/dial.h"
#include "net/routing.h"

enum { DNS_PORT = 53 };

typedef struct Inquiry Inquiry;

/* answer has the query's id, and is empty if no server gave one. The inquiry is then no more. */
typedef void InquiryHandler(void *context, Bytes answer);

/* Copies query, and borrows servers. on_done is called once, on a later turn of the loop. */
Inquiry *inquiry_start(Loop *loop, NameServers servers, Bytes query, bool over_tcp, InquiryHandler *on_done,
                       void *context);
void inquiry_cancel(Inquiry *inquiry); /* Accepts NULL. */

/* Over TCP, a message follows its length. The first gives NULL until one is whole. */
GString *dns_stream_take(struct bufferevent *stream);
void dns_stream_put(struct bufferevent *stream, Bytes message);
