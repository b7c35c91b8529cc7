#include "agent/network/dns_wire.h"

enum {
    IS_ANSWER = 0x8000,
    OPERATION = 0x7800,
    AUTHORITATIVE = 0x400,
    TRUNCATED = 0x200,
    WANTS_RECURSION = 0x100,
    HAS_RECURSION = 0x80,
    CODE = 0xf
};
enum { CLASS_INTERNET = 1, TYPE_EXTENSIONS = 41, EXTENSIONS_SIZE = 11, LONGEST_LABEL = 63, POINTER = 0xc0 };
enum { PLAIN_DATAGRAM = 512, LARGE_DATAGRAM = 1232, SECONDS_TO_LIVE = 5 };

/* Reading past the end gives zeros, and marks it as broken. */
typedef struct {
    Bytes message;
    size_t at;
    bool is_broken;
} Scanner;

static Bytes take(Scanner *scanner, size_t size)
{
    scanner->is_broken |= size > scanner->message.size - scanner->at;
    if (scanner->is_broken)
        return (Bytes){0};
    scanner->at += size;
    return (Bytes){scanner->message.data + scanner->at - size, size};
}

static uint16_t take_number(Scanner *scanner, size_t size)
{
    Bytes bytes = take(scanner, size);
    uint16_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = (uint16_t)(number << 8 | (uint8_t)bytes.data[i]);
    return number;
}

static void skip_name(Scanner *scanner)
{
    for (size_t size; (size = take_number(scanner, 1)) > 0;) {
        take(scanner, size >= POINTER ? 1 : size);
        if (size >= POINTER)
            return;
    }
}

/* The first name of a message has nothing before it to point at. */
static void take_first_name(Scanner *scanner, char name[static DNS_NAME_ROOM])
{
    size_t length = 0;
    for (size_t size; (size = take_number(scanner, 1)) > 0;) {
        scanner->is_broken |= size > LONGEST_LABEL || length + size + 2 >= DNS_NAME_ROOM;
        Bytes label = take(scanner, size);
        if (length > 0 && label.size > 0)
            name[length++] = '.';
        for (size_t i = 0; i < label.size; i++)
            name[length++] =
                g_ascii_isgraph(label.data[i]) && label.data[i] != '.' ? g_ascii_tolower(label.data[i]) : '?';
    }
    name[length] = '\0';
}

typedef struct {
    uint16_t type, class;
    Bytes data;
} WireRecord;

static WireRecord take_record(Scanner *scanner)
{
    skip_name(scanner);
    WireRecord record = {take_number(scanner, 2)};
    record.class = take_number(scanner, 2);
    take(scanner, sizeof(uint32_t));
    record.data = take(scanner, take_number(scanner, 2));
    return record;
}

bool dns_read_query(Bytes message, DnsQuery *query, DnsCode *code)
{
    Scanner scanner = {message};
    *query = (DnsQuery){take_number(&scanner, 2), .datagram_room = PLAIN_DATAGRAM};
    query->flags = take_number(&scanner, 2);
    size_t n_questions = take_number(&scanner, 2), n_records = 0;
    for (int section = 0; section < 3; section++)
        n_records += take_number(&scanner, 2);
    if (scanner.is_broken || (query->flags & IS_ANSWER))
        return false;
    take_first_name(&scanner, query->name);
    query->type = take_number(&scanner, 2);
    uint16_t class = take_number(&scanner, 2);
    if (!scanner.is_broken)
        query->question = (Bytes){message.data + DNS_HEADER_SIZE, scanner.at - DNS_HEADER_SIZE};
    while (n_records-- > 0 && !scanner.is_broken) {
        WireRecord record = take_record(&scanner);
        if (record.type == TYPE_EXTENSIONS) {
            query->has_extensions = true;
            query->datagram_room = CLAMP(record.class, PLAIN_DATAGRAM, LARGE_DATAGRAM);
        }
    }
    if (scanner.is_broken || n_questions != 1)
        *code = DNS_MALFORMED;
    else
        *code = (query->flags & OPERATION) || class != CLASS_INTERNET ? DNS_NOT_IMPLEMENTED : DNS_OK;
    return true;
}

void dns_put_number(GString *out, uint32_t number, int size)
{
    while (size-- > 0)
        g_string_append_c(out, (char)(number >> 8 * size));
}

void dns_put_name(GString *out, const char *name)
{
    while (*name) {
        size_t size = strcspn(name, "."), kept = MIN(size, LONGEST_LABEL);
        if (kept > 0)
            g_string_append_len(g_string_append_c(out, (char)kept), name, (gssize)kept);
        name += size + (name[size] == '.');
    }
    g_string_append_c(out, '\0');
}

static bool put_record(GString *out, const DnsRecord *record, size_t room)
{
    size_t start = out->len;
    if (record->name)
        dns_put_name(out, record->name);
    else
        dns_put_number(out, POINTER << 8 | DNS_HEADER_SIZE, 2);
    dns_put_number(out, record->type, 2);
    dns_put_number(out, CLASS_INTERNET, 2);
    dns_put_number(out, SECONDS_TO_LIVE, 4);
    dns_put_number(out, (uint32_t)record->data.size, 2);
    g_string_append_len(out, record->data.data, (gssize)record->data.size);
    if (out->len <= room)
        return true;
    g_string_truncate(out, start);
    return false;
}

static void put_header(GString *out, const uint16_t fields[static DNS_HEADER_SIZE / 2])
{
    for (int i = 0; i < DNS_HEADER_SIZE / 2; i++)
        dns_put_number(out, fields[i], 2);
}

GString *dns_write_reply(const DnsQuery *query, const DnsReply *reply, size_t room)
{
    g_autoptr(GString) body = g_string_new_len(query->question.data, (gssize)query->question.size);
    room -= DNS_HEADER_SIZE + (query->has_extensions ? EXTENSIONS_SIZE : 0);
    uint16_t n_answers = 0;
    while (n_answers < reply->answers.n && put_record(body, &reply->answers.items[n_answers], room))
        n_answers++;
    bool has_authority = reply->authority.type && put_record(body, &reply->authority, room);
    if (query->has_extensions) {
        dns_put_number(body, TYPE_EXTENSIONS, 3); /* After the empty name. */
        dns_put_number(body, LARGE_DATAGRAM, 2);
        dns_put_number(body, 0, 4);
        dns_put_number(body, 0, 2);
    }
    uint16_t flags = IS_ANSWER | HAS_RECURSION | (query->flags & (OPERATION | WANTS_RECURSION)) | reply->code |
                     (reply->code == DNS_OK || reply->code == DNS_NO_NAME ? AUTHORITATIVE : 0) |
                     (n_answers < reply->answers.n ? TRUNCATED : 0);
    GString *out = g_string_new(NULL);
    put_header(
        out, (uint16_t[]){query->id, flags, query->question.size > 0, n_answers, has_authority, query->has_extensions});
    return g_string_append_len(out, body->str, (gssize)body->len);
}

GString *dns_write_query(const char *name, uint16_t type)
{
    GString *out = g_string_new(NULL);
    put_header(out, (uint16_t[]){0, WANTS_RECURSION, 1, 0, 0, 0});
    dns_put_name(out, name);
    dns_put_number(out, type, 2);
    dns_put_number(out, CLASS_INTERNET, 2);
    return out;
}

static uint16_t header_field(Bytes message, size_t index)
{
    Scanner scanner = {message};
    take(&scanner, 2 * index);
    return take_number(&scanner, 2);
}

bool dns_is_truncated(Bytes message)
{
    return header_field(message, 1) & TRUNCATED;
}

void dns_adopt_answers(Arena *arena, Bytes message, const char *name, uint16_t type, DnsReply *reply)
{
    Scanner scanner = {message};
    take(&scanner, DNS_HEADER_SIZE);
    skip_name(&scanner);
    take(&scanner, 2 * sizeof(uint16_t));
    reply->code = header_field(message, 1) & CODE;
    for (size_t left = header_field(message, 3); left > 0 && !scanner.is_broken; left--) {
        WireRecord record = take_record(&scanner);
        if (record.type == type && !scanner.is_broken)
            span_append(arena, reply->answers, (DnsRecord){name, type, record.data});
    }
}
