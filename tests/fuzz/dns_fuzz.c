/* The input is read as a pod's query, and as another server's answer to it. */
#include "agent/network/dns_wire.h"
#include "fuzz.h"

void fuzz(Arena *arena, Bytes text)
{
    DnsReply reply = {0};
    dns_adopt_answers(arena, text, "a.test", DNS_A, &reply);
    DnsQuery query;
    DnsCode code;
    if (!dns_read_query(text, &query, &code))
        return;
    reply.code = code;
    g_autoptr(GString) answer = dns_write_reply(&query, &reply, query.datagram_room);
    g_assert(answer->len >= DNS_HEADER_SIZE && answer->len <= query.datagram_room);
    g_assert(memcmp(answer->str, text.data, sizeof query.id) == 0);
}
