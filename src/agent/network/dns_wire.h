/* DNS messages. libevent's own server would do for small answers over UDP, but a large headless Service needs TCP, and
 * forwarding needs messages as they came. */
#pragma once
#include "base/bytes.h"
#include "base/span.h"

enum { DNS_HEADER_SIZE = 12, DNS_NAME_ROOM = 256, DNS_LARGEST = 65535 };
enum { DNS_A = 1, DNS_CNAME = 5, DNS_SOA = 6, DNS_PTR = 12, DNS_TXT = 16, DNS_AAAA = 28, DNS_SRV = 33, DNS_ANY = 255 };
typedef enum { DNS_OK, DNS_MALFORMED, DNS_FAILED, DNS_NO_NAME, DNS_NOT_IMPLEMENTED, DNS_REFUSED } DnsCode;

typedef struct {
    uint16_t id, flags, type;
    char name[DNS_NAME_ROOM]; /* In lower case, with no final dot. A byte that no host name has is a '?'. */
    Bytes question;           /* As it came. */
    bool has_extensions;
    size_t datagram_room; /* For the answer. */
} DnsQuery;

typedef struct {
    const char *name; /* NULL for the one that was asked for. */
    uint16_t type;
    Bytes data;
} DnsRecord;

typedef struct {
    DnsCode code;
    SPAN(DnsRecord) answers;
    DnsRecord authority; /* Says for how long an empty answer holds. Zeroed for none. */
} DnsReply;

/* False for what deserves no answer. Else *code says whether the query is sound. */
bool dns_read_query(Bytes message, DnsQuery *query, DnsCode *code);

/* What does not fit is left out, and the message says so. */
GString *dns_write_reply(const DnsQuery *query, const DnsReply *reply, size_t room);

GString *dns_write_query(const char *name, uint16_t type);

/* Adds the answers of one type in another server's message to reply, under name, and takes its code. */
void dns_adopt_answers(Arena *arena, Bytes message, const char *name, uint16_t type, DnsReply *reply);

bool dns_is_truncated(Bytes message);

/* For a record's data. */
void dns_put_number(GString *out, uint32_t number, int size);
void dns_put_name(GString *out, const char *name);
