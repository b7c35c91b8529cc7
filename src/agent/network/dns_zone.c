#include "agent/network/dns_zone.h"

enum { MOST_ALIASES = 8 };

typedef struct {
    const DnsZone *zone;
    Arena *arena;
    DnsReply *reply;
    uint16_t type;
    const char *owner; /* The name that is being looked up, or NULL while that is the question's. */
    const char *alias; /* Where that has turned out to lead. */
    GHashTable *seen;  /* An endpoint may be in several slices. */
} Search;

static bool wants(const Search *search, uint16_t type)
{
    return search->type == type || search->type == DNS_ANY;
}

static DnsRecord record_of(const Search *search, const char *name, uint16_t type, const GString *data)
{
    return (DnsRecord){name, type, {arena_copy(search->arena, data->str, data->len), data->len}};
}

static void add(Search *search, uint16_t type, const GString *data)
{
    if (g_hash_table_add(search->seen, g_bytes_new(data->str, data->len)))
        span_append(search->arena, search->reply->answers, record_of(search, search->owner, type, data));
}

static void add_address(Search *search, Address address)
{
    g_autoptr(GString) data = g_string_new(NULL);
    dns_put_number(data, address, 4);
    if (wants(search, DNS_A))
        add(search, DNS_A, data);
}

static void add_name(Search *search, uint16_t type, const char *name)
{
    g_autoptr(GString) data = g_string_new(NULL);
    dns_put_name(data, name);
    add(search, type, data);
}

static void add_server(Search *search, uint16_t port, const char *name)
{
    enum { PRIORITY = 0, WEIGHT = 100 };
    g_autoptr(GString) data = g_string_new(NULL);
    dns_put_number(data, PRIORITY, 2);
    dns_put_number(data, WEIGHT, 2);
    dns_put_number(data, port, 2);
    dns_put_name(data, name);
    add(search, DNS_SRV, data);
}

static DnsRecord start_of_authority(const Search *search)
{
    static const uint32_t serial_and_times[] = {1, 7200, 1800, 86400, 5};
    const char *domain = search->zone->domain;
    g_autoptr(GString) data = g_string_new(NULL);
    dns_put_name(data, arena_printf(search->arena, "ns.dns.%s", domain));
    dns_put_name(data, arena_printf(search->arena, "hostmaster.%s", domain));
    for (size_t i = 0; i < G_N_ELEMENTS(serial_and_times); i++)
        dns_put_number(data, serial_and_times[i], 4);
    return record_of(search, domain, DNS_SOA, data);
}

/* A pod with no host name goes by its address: 10-42-0-5. */
static const char *label_of(Arena *arena, const Member *member)
{
    return member->hostname ?: g_strdelimit(arena_strdup(arena, ADDRESS_TEXT(member->address)), ".", '-');
}

/* member is NULL for the Service itself. */
static const char *full_name(const Search *search, const Offering *offering, const Member *member)
{
    return arena_printf(search->arena, "%s%s%s.svc.%s", member ? label_of(search->arena, member) : "",
                        member ? "." : "", offering->key, search->zone->domain);
}

/* label is NULL for all. Each find_ function says whether the name exists, whatever types it has. */
static bool find_members(Search *search, const Offering *offering, const char *label)
{
    bool exists = false;
    SPAN_EACH (slice, offering->slices) {
        SPAN_EACH (member, (*slice)->members) {
            if (!member->is_ready || (label && !g_str_equal(label, label_of(search->arena, member))))
                continue;
            exists = true;
            add_address(search, member->address);
        }
    }
    return exists;
}

/* labels is "_NAME", "_PROTOCOL"; or NULL for any port. */
static bool port_matches(const NamedPort *port, char *const *labels)
{
    return !labels || (*labels[0] == '_' && *port->name && g_str_equal(labels[0] + 1, port->name) &&
                       *labels[1] == '_' && g_str_equal(labels[1] + 1, protocol_word(port->protocol)));
}

static bool add_servers(Search *search, const Offering *offering, NamedPorts ports, const Member *member,
                        char *const *labels)
{
    bool exists = false;
    SPAN_EACH (port, ports) {
        exists |= port_matches(port, labels);
        if (port_matches(port, labels) && search->type == DNS_SRV)
            add_server(search, port->number, full_name(search, offering, member));
    }
    return exists;
}

static bool find_servers(Search *search, const Offering *offering, char *const *labels)
{
    if (!offering->facts->is_headless)
        return add_servers(search, offering, offering->facts->ports, NULL, labels);
    bool exists = false;
    SPAN_EACH (slice, offering->slices) {
        SPAN_EACH (member, (*slice)->members) {
            exists |= member->is_ready && add_servers(search, offering, (*slice)->ports, member, labels);
            /* A Service with no ports still names its pods to those who look for peers. */
            if (member->is_ready && !labels && (*slice)->ports.n == 0 && search->type == DNS_SRV)
                add_server(search, 0, full_name(search, offering, member));
        }
    }
    return exists;
}

static bool find_service(Search *search, const Offering *offering)
{
    const ServiceFacts *facts = offering->facts;
    if (facts->external_name) {
        size_t length = strlen(facts->external_name) - g_str_has_suffix(facts->external_name, ".");
        search->alias = arena_strndup(search->arena, facts->external_name, length);
        add_name(search, DNS_CNAME, search->alias);
        return true;
    }
    find_servers(search, offering, NULL);
    if (facts->cluster_ip)
        add_address(search, facts->cluster_ip);
    return !facts->is_headless || find_members(search, offering, NULL);
}

static bool has_namespace(const Search *search, const char *namespace)
{
    Offerings offerings = directory_list(search->zone->directory, search->arena);
    SPAN_EACH (offering, offerings) {
        if (g_str_equal(strchr((*offering)->key, '.') + 1, namespace))
            return true;
    }
    return false;
}

/* [HOST. | _PORT._PROTOCOL.]SERVICE.NAMESPACE */
static bool find_under_services(Search *search, char *const *labels, size_t n)
{
    if (n < 2)
        return n == 0 || has_namespace(search, labels[0]);
    const Offering *offering =
        directory_find(search->zone->directory, arena_printf(search->arena, "%s.%s", labels[n - 2], labels[n - 1]));
    if (!offering)
        return false;
    if (n == 2)
        return find_service(search, offering);
    return n == 3 ? find_members(search, offering, labels[0]) : n == 4 && find_servers(search, offering, labels);
}

/* 10-42-0-5.NAMESPACE, whether or not there is such a pod. */
static bool find_under_pods(Search *search, char *const *labels, size_t n)
{
    Address address = n == 2 ? address_parse(g_strdelimit(labels[0], "-", '.')) : 0;
    if (address)
        add_address(search, address);
    return address || n < 2;
}

static bool find_in_domain(Search *search, const char *relative)
{
    g_auto(GStrv) labels = g_strsplit(relative, ".", -1);
    size_t n = g_strv_length(labels);
    if (n == 0) {
        if (wants(search, DNS_SOA))
            span_append(search->arena, search->reply->answers, start_of_authority(search));
        return true;
    }
    if (g_str_equal(relative, "dns-version")) {
        if (wants(search, DNS_TXT))
            span_append(search->arena, search->reply->answers,
                        (DnsRecord){search->owner, DNS_TXT, bytes_of_text("\0051.1.0")});
        return true;
    }
    if (g_str_equal(labels[n - 1], "pod"))
        return find_under_pods(search, labels, n - 1);
    return g_str_equal(labels[n - 1], "svc") && find_under_services(search, labels, n - 1);
}

/* What comes before suffix in a name, or NULL if it does not end so. */
static const char *part_before(Arena *arena, const char *name, const char *suffix)
{
    if (!g_str_has_suffix(name, suffix))
        return NULL;
    size_t length = strlen(name) - strlen(suffix);
    return length == 0 ? "" : name[length - 1] == '.' ? arena_strndup(arena, name, length - 1) : NULL;
}

static bool find_reverse(Search *search, const char *name)
{
    const char *reversed = part_before(search->arena, name, "in-addr.arpa");
    Address address = reversed && search->type == DNS_PTR ? GUINT32_SWAP_LE_BE(address_parse(reversed)) : 0;
    if (!address)
        return false;
    Offerings offerings = directory_list(search->zone->directory, search->arena);
    SPAN_EACH (offering, offerings) {
        if ((*offering)->facts->cluster_ip == address)
            add_name(search, DNS_PTR, full_name(search, *offering, NULL));
        SPAN_EACH (slice, (*offering)->slices) {
            SPAN_EACH (member, (*slice)->members) {
                if (member->address == address && member->is_ready &&
                    (member->hostname || (*offering)->facts->is_headless))
                    add_name(search, DNS_PTR, full_name(search, *offering, member));
            }
        }
    }
    return g_hash_table_size(search->seen) > 0;
}

const char *dns_zone_answer(const DnsZone *zone, const char *name, uint16_t type, Arena *arena, DnsReply *reply)
{
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    Search search = {zone, arena, reply, type, .seen = seen};
    for (int aliases = 0; aliases < MOST_ALIASES; aliases++) {
        const char *relative = part_before(arena, name, zone->domain);
        if (!relative)
            return find_reverse(&search, name) ? NULL : name;
        if (!zone->is_known)
            break;
        size_t n_before = reply->answers.n;
        reply->code = find_in_domain(&search, relative) ? DNS_OK : DNS_NO_NAME;
        if (!search.alias || wants(&search, DNS_CNAME)) {
            if (reply->answers.n == n_before)
                reply->authority = start_of_authority(&search);
            return NULL;
        }
        name = search.owner = g_steal_pointer(&search.alias);
        g_hash_table_remove_all(seen);
    }
    *reply = (DnsReply){DNS_FAILED};
    return NULL;
}
