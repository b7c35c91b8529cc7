/* The cluster's names, and the messages that carry them. */
#include "agent/network/dns_zone.h"
#include "base/rng.h"
#include "network_bench.h"

static void describe_data(GString *text, const DnsRecord *record)
{
    const uint8_t *data = (const uint8_t *)record->data.data;
    if (record->type == DNS_A) {
        g_string_append_printf(text, "%d.%d.%d.%d", data[0], data[1], data[2], data[3]);
        return;
    }
    if (record->type == DNS_SRV) {
        g_string_append_printf(text, "%d@", data[4] << 8 | data[5]);
        data += 6;
    }
    for (; *data; data += 1 + *data)
        g_string_append_printf(text, "%.*s.", *data, data + 1);
}

/* The answers, and then "none" for no such name, "failed", or "ask NAME". The domain is k. */
static const char *look_up(const char *name, uint16_t type)
{
    DnsReply reply = {0};
    const char *foreign = dns_zone_answer(&(DnsZone){bench.directory, "k", true}, name, type, &bench.arena, &reply);
    g_autoptr(GString) text = g_string_new(NULL);
    SPAN_EACH (record, reply.answers) {
        describe_data(text, record);
        g_string_append_c(text, ' ');
    }
    if (foreign)
        g_string_append_printf(text, "ask %s", foreign);
    g_string_append(text, reply.code == DNS_NO_NAME ? "none" : reply.code == DNS_FAILED ? "failed" : "");
    return g_strchomp(arena_strdup(&bench.arena, text->str));
}

TEST(names_are_as_the_specification_has_them)
{
    put_service("web", "clusterIP: 10.96.0.5, ports: [{name: http, port: 80}]", "");
    put_service("db", "clusterIP: None, ports: [{name: sql, port: 1}]", "");
    put_slice("a", "db", "{name: sql, port: 5432}",
              "{addresses: [10.0.0.1], hostname: db-0}, {addresses: [10.0.0.2]},"
              "{addresses: [10.0.0.3], hostname: db-2, conditions: {ready: false}}");
    put_slice("b", "db", "{name: sql, port: 5432}", "{addresses: [10.0.0.1], hostname: db-0}");
    put_service("empty", "clusterIP: None", "");
    put_service("near", "type: ExternalName, externalName: web.ns.svc.k.", "");
    put_service("far", "type: ExternalName, externalName: db.example.test", "");
    put_service("loop", "type: ExternalName, externalName: loop.ns.svc.k", "");
    static const struct {
        const char *name;
        uint16_t type;
        const char *answer;
    } cases[] = {
        {"web.ns.svc.k", DNS_A, "10.96.0.5"},
        {"web.ns.svc.k", DNS_AAAA, ""},
        {"web.other.svc.k", DNS_A, "none"},
        {"web.ns.ns.svc.k", DNS_A, "none"},
        {"ns.svc.k", DNS_A, ""},
        {"_http._tcp.web.ns.svc.k", DNS_SRV, "80@web.ns.svc.k."},
        {"_http._udp.web.ns.svc.k", DNS_SRV, "none"},
        {"5.0.96.10.in-addr.arpa", DNS_PTR, "web.ns.svc.k."},
        {"db.ns.svc.k", DNS_A, "10.0.0.1 10.0.0.2"},
        {"db-0.db.ns.svc.k", DNS_A, "10.0.0.1"},
        {"10-0-0-2.db.ns.svc.k", DNS_A, "10.0.0.2"},
        {"db-2.db.ns.svc.k", DNS_A, "none"},
        {"_sql._tcp.db.ns.svc.k", DNS_SRV, "5432@db-0.db.ns.svc.k. 5432@10-0-0-2.db.ns.svc.k."},
        {"db.ns.svc.k", DNS_SRV, "5432@db-0.db.ns.svc.k. 5432@10-0-0-2.db.ns.svc.k."},
        {"1.0.0.10.in-addr.arpa", DNS_PTR, "db-0.db.ns.svc.k."},
        {"empty.ns.svc.k", DNS_A, "none"},
        {"10-0-0-9.ns.pod.k", DNS_A, "10.0.0.9"},
        {"near.ns.svc.k", DNS_A, "web.ns.svc.k. 10.96.0.5"},
        {"far.ns.svc.k", DNS_A, "db.example.test. ask db.example.test"},
        {"far.ns.svc.k", DNS_CNAME, "db.example.test."},
        {"loop.ns.svc.k", DNS_A, "failed"},
        {"9.2.0.192.in-addr.arpa", DNS_PTR, "ask 9.2.0.192.in-addr.arpa"},
        {"web.ns.svc.ok", DNS_A, "ask web.ns.svc.ok"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(look_up(cases[i].name, cases[i].type), cases[i].answer);
}

TEST(no_name_is_denied_before_the_services_are_known)
{
    DnsReply reply = {0};
    assert_null(dns_zone_answer(&(DnsZone){bench.directory, "k"}, "web.ns.svc.k", DNS_A, &bench.arena, &reply));
    assert_int_equal(reply.code, DNS_FAILED);
}

TEST(a_query_is_read_in_any_case_and_never_beyond_its_end)
{
    g_autoptr(GString) message = dns_write_query("Web.NS.svc.k", DNS_SRV);
    DnsQuery query;
    DnsCode code;
    assert_true(dns_read_query(bytes_of_string(message), &query, &code));
    assert_int_equal(code, DNS_OK);
    assert_string_equal(query.name, "web.ns.svc.k");
    for (size_t size = 1; size < message->len; size++) {
        g_autofree char *part = g_memdup2(message->str, size);
        bool is_answered = dns_read_query((Bytes){part, size}, &query, &code);
        assert_true(size < DNS_HEADER_SIZE ? !is_answered : is_answered && code == DNS_MALFORMED);
    }
}

TEST(a_name_that_is_too_long_is_malformed_and_an_answer_gets_none)
{
    g_autofree char *label = g_strnfill(63, 'a'), *name = g_strjoin(".", label, label, label, label, label, NULL);
    g_autoptr(GString) message = dns_write_query(name, DNS_A);
    DnsQuery query;
    DnsReply reply = {0};
    assert_true(dns_read_query(bytes_of_string(message), &query, &reply.code));
    assert_int_equal(reply.code, DNS_MALFORMED);
    g_autoptr(GString) answer = dns_write_reply(&query, &reply, query.datagram_room);
    assert_false(dns_read_query(bytes_of_string(answer), &query, &reply.code));
}

TEST(whatever_comes_the_answer_fits_and_has_the_querys_id)
{
    put_service("web", "clusterIP: 10.96.0.5, ports: [{name: http, port: 80}]", "");
    g_autoptr(GString) sound = dns_write_query("_http._tcp.web.ns.svc.k", DNS_SRV);
    Rng rng = {1};
    for (int round = 0; round < 5000; round++) {
        g_auto(Arena) arena = {0};
        g_autofree char *message = g_memdup2(sound->str, sound->len);
        for (int i = 0; i <= round % 4; i++)
            message[rng_below(&rng, sound->len)] = (char)rng_below(&rng, round % 2 ? 8 : 256);
        DnsQuery query;
        DnsReply reply = {0};
        dns_adopt_answers(&arena, (Bytes){message, sound->len}, "other", DNS_A, &(DnsReply){0});
        if (!dns_read_query((Bytes){message, sound->len}, &query, &reply.code))
            continue;
        if (reply.code == DNS_OK)
            dns_zone_answer(&(DnsZone){bench.directory, "k", true}, query.name, query.type, &arena, &reply);
        g_autoptr(GString) answer = dns_write_reply(&query, &reply, query.datagram_room);
        assert_in_range(answer->len, DNS_HEADER_SIZE, query.datagram_room);
        assert_memory_equal(answer->str, message, 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(names_are_as_the_specification_has_them),
        CASE(whatever_comes_the_answer_fits_and_has_the_querys_id),
        CASE(no_name_is_denied_before_the_services_are_known),
        CASE(a_query_is_read_in_any_case_and_never_beyond_its_end),
        CASE(a_name_that_is_too_long_is_malformed_and_an_answer_gets_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
