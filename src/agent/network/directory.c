#include "agent/network/directory.h"

#include <netinet/in.h>

#include "api/labels.h"

enum { USUAL_AFFINITY_SECONDS = 10800, LONGEST_AFFINITY_SECONDS = 86400 };

struct Directory {
    const char *node_name;
    GTree *offerings;
    GHashTable *owners; /* The offering of each slice, by the slice's key: a slice that is gone has only its name. */
};

static void facts_free(ServiceFacts *facts)
{
    arena_clear(&facts->arena);
    g_free(facts);
}

static void slice_free(MemberSlice *slice)
{
    arena_clear(&slice->arena);
    g_free(slice);
}

static void offering_free(void *value)
{
    Offering *offering = value;
    g_clear_pointer(&offering->facts, facts_free);
    SPAN_EACH (slice, offering->slices)
        slice_free(*slice);
    g_free(offering->slices.items);
    g_free(offering->key);
    g_free(offering);
}

static int by_key(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return strcmp(a, b);
}

Directory *directory_new(const char *node_name)
{
    Directory *directory = g_new(Directory, 1);
    *directory = (Directory){node_name, g_tree_new_full(by_key, NULL, NULL, offering_free),
                             g_hash_table_new(g_str_hash, g_str_equal)};
    return directory;
}

void directory_free(Directory *directory)
{
    g_hash_table_unref(directory->owners);
    g_tree_unref(directory->offerings);
    g_free(directory);
}

static char *key_in_namespace(const Value *object, const char *name)
{
    return g_strconcat(name, ".", value_text_at(object, "metadata.namespace"), NULL);
}

static Offering *offering_for(Directory *directory, const Value *object, const char *service_name)
{
    g_autofree char *key = key_in_namespace(object, service_name);
    Offering *offering = g_tree_lookup(directory->offerings, key);
    if (!offering) {
        offering = g_new0(Offering, 1);
        offering->key = g_steal_pointer(&key);
        g_tree_insert(directory->offerings, offering->key, offering);
    }
    return offering;
}

static void forget_if_empty(Directory *directory, const Offering *offering)
{
    if (!offering->facts && offering->slices.n == 0)
        g_tree_remove(directory->offerings, offering->key);
}

const char *protocol_word(uint8_t protocol)
{
    return protocol == IPPROTO_UDP ? "udp" : protocol == IPPROTO_SCTP ? "sctp" : "tcp";
}

static uint16_t read_port_number(const Value *port, const char *key)
{
    int64_t number = value_int(value_get(port, key), 0);
    return number > 0 && number <= UINT16_MAX ? (uint16_t)number : 0;
}

static NamedPorts read_ports(Arena *arena, const Value *list)
{
    NamedPorts ports;
    span_reserve(arena, ports, value_count(list));
    VALUE_EACH (port, list) {
        const Value *word = value_get(port, "protocol");
        uint8_t protocol = value_text_is(word, "UDP")    ? IPPROTO_UDP
                           : value_text_is(word, "SCTP") ? IPPROTO_SCTP
                                                         : IPPROTO_TCP;
        if (read_port_number(port, "port"))
            *span_next(ports) = (NamedPort){arena_strdup(arena, value_text_at(port, "name")), protocol,
                                            read_port_number(port, "port"), read_port_number(port, "nodePort")};
    }
    return ports;
}

static void add_address(Arena *arena, AddressList *list, const Value *text)
{
    Address address = address_parse(value_text(text));
    if (address)
        span_append(arena, *list, address);
}

static void read_sources(ServiceFacts *facts, const Value *service)
{
    const Value *listed = value_at(service, "spec.loadBalancerSourceRanges");
    const Value *noted =
        value_get(value_at(service, "metadata.annotations"), "service.beta.kubernetes.io/load-balancer-source-ranges");
    const char *text = value_first(listed) ? "" : value_text(noted);
    VALUE_EACH (range, listed)
        text = arena_printf(&facts->arena, "%s,%s", text, value_text(range));
    facts->limits_sources = *text;
    g_auto(GStrv) ranges = g_strsplit(text, ",", -1);
    for (char **range = ranges; *range; range++) {
        Subnet subnet;
        if (subnet_parse(g_strstrip(*range), &subnet))
            span_append(&facts->arena, facts->sources, subnet);
    }
}

static void read_addresses(ServiceFacts *facts, const Value *service)
{
    const Value *spec = value_get(service, "spec");
    facts->is_headless = value_text_is(value_get(spec, "clusterIP"), "None");
    facts->cluster_ip = address_parse(value_text_at(spec, "clusterIP"));
    VALUE_EACH (text, value_get(spec, "clusterIPs"))
        facts->cluster_ip = facts->cluster_ip ?: address_parse(value_text(text));
    VALUE_EACH (text, value_get(spec, "externalIPs"))
        add_address(&facts->arena, &facts->external_ips, text);
    VALUE_EACH (ingress, value_at(service, "status.loadBalancer.ingress")) {
        if (!value_text_is(value_get(ingress, "ipMode"), "Proxy"))
            add_address(&facts->arena, &facts->balancer_ips, value_get(ingress, "ip"));
    }
}

static ServiceFacts *read_facts(const Value *service)
{
    const Value *spec = value_get(service, "spec");
    ServiceFacts *facts = g_new0(ServiceFacts, 1);
    if (value_text_is(value_get(spec, "type"), "ExternalName")) {
        facts->external_name = arena_strdup(&facts->arena, value_text_at(spec, "externalName"));
        return facts;
    }
    read_addresses(facts, service);
    read_sources(facts, service);
    facts->ports = read_ports(&facts->arena, value_get(spec, "ports"));
    if (value_text_is(value_get(spec, "sessionAffinity"), "ClientIP")) {
        int64_t seconds =
            value_int(value_at(spec, "sessionAffinityConfig.clientIP.timeoutSeconds"), USUAL_AFFINITY_SECONDS);
        facts->affinity_seconds = (int32_t)CLAMP(seconds, 1, LONGEST_AFFINITY_SECONDS);
    }
    facts->is_internally_local = value_text_is(value_get(spec, "internalTrafficPolicy"), "Local");
    facts->is_externally_local = value_text_is(value_get(spec, "externalTrafficPolicy"), "Local");
    facts->has_other_proxy =
        value_get(value_at(service, "metadata.labels"), "service.kubernetes.io/service-proxy-name");
    return facts;
}

const char *service_unmodelled(const Value *service)
{
    const Value *spec = value_get(service, "spec");
    VALUE_EACH (family, value_get(spec, "ipFamilies")) {
        if (value_text_is(family, "IPv6"))
            return "IPv6";
    }
    if (value_get(spec, "healthCheckNodePort"))
        return "healthCheckNodePort";
    return value_get(spec, "trafficDistribution") ? "trafficDistribution" : NULL;
}

void directory_put_service(Directory *directory, const Value *service)
{
    Offering *offering = offering_for(directory, service, value_text_at(service, "metadata.name"));
    g_clear_pointer(&offering->facts, facts_free);
    offering->facts = read_facts(service);
}

void directory_drop_service(Directory *directory, const Value *service)
{
    Offering *offering = offering_for(directory, service, value_text_at(service, "metadata.name"));
    g_clear_pointer(&offering->facts, facts_free);
    forget_if_empty(directory, offering);
}

static Member read_member(Arena *arena, const Value *endpoint, const char *node_name)
{
    const Value *conditions = value_get(endpoint, "conditions"), *hostname = value_get(endpoint, "hostname");
    return (Member){
        .address = address_parse(value_text(value_first(value_get(endpoint, "addresses")))),
        .hostname = hostname ? arena_strdup(arena, value_text(hostname)) : NULL,
        .is_ready = value_bool(value_get(conditions, "ready"), true),
        .is_draining = value_bool(value_get(conditions, "serving"), true) &&
                       value_bool(value_get(conditions, "terminating"), false),
        .is_local = value_text_is(value_get(endpoint, "nodeName"), node_name),
        .has_node = *value_text_at(endpoint, "nodeName"),
    };
}

void directory_put_slice(Directory *directory, const Value *document)
{
    directory_drop_slice(directory, document);
    const char *service_name = value_text(value_get(value_at(document, "metadata.labels"), LABEL_SERVICE_NAME));
    if (!*service_name || !value_text_is(value_get(document, "addressType"), "IPv4"))
        return;
    MemberSlice *slice = g_new0(MemberSlice, 1);
    g_autofree char *key = key_in_namespace(document, value_text_at(document, "metadata.name"));
    slice->key = arena_strdup(&slice->arena, key);
    slice->ports = read_ports(&slice->arena, value_get(document, "ports"));
    span_reserve(&slice->arena, slice->members, value_count(value_get(document, "endpoints")));
    VALUE_EACH (endpoint, value_get(document, "endpoints")) {
        Member member = read_member(&slice->arena, endpoint, directory->node_name);
        if (member.address)
            *span_next(slice->members) = member;
    }
    Offering *offering = offering_for(directory, document, service_name);
    span_push(offering->slices, slice);
    g_hash_table_insert(directory->owners, (void *)slice->key, offering);
}

void directory_drop_slice(Directory *directory, const Value *document)
{
    g_autofree char *key = key_in_namespace(document, value_text_at(document, "metadata.name"));
    Offering *offering = g_hash_table_lookup(directory->owners, key);
    if (!offering)
        return;
    g_hash_table_remove(directory->owners, key);
    MemberSlice **slice = offering->slices.items;
    while (!g_str_equal((*slice)->key, key))
        slice++;
    slice_free(*slice);
    span_drop(offering->slices, slice);
    forget_if_empty(directory, offering);
}

Offerings directory_list(const Directory *directory, Arena *arena)
{
    Offerings list;
    span_reserve(arena, list, (size_t)g_tree_nnodes(directory->offerings));
    for (GTreeNode *node = g_tree_node_first(directory->offerings); node; node = g_tree_node_next(node)) {
        const Offering *offering = g_tree_node_value(node);
        if (offering->facts)
            *span_next(list) = offering;
    }
    return list;
}

const Offering *directory_find(const Directory *directory, const char *key)
{
    const Offering *offering = g_tree_lookup(directory->offerings, key);
    return offering && offering->facts ? offering : NULL;
}
