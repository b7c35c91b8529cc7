/* Endpoints and EndpointSlices. */
#include "api/validation/areas.h"

enum { MOST_ENDPOINTS = 1000, MOST_ADDRESSES = 100, MOST_PORTS = 20000 };

static void check_port_names(const Checker *checker, const Field *ports)
{
    FIELD_EACH (port, ports) {
        if (ports->value->first != ports->value->last)
            check_required(checker, FIELD(&port, "name"));
    }
}

static void check_has_addresses(const Checker *checker, const Field *subset)
{
    if (!field_has(subset, "addresses") && !field_has(subset, "notReadyAddresses"))
        refuse_as(FAULT_REQUIRED, checker, subset, "must specify `addresses` or `notReadyAddresses`");
}

static const Rule address[] = {
    {"ip", REQUIRED, .syntax = syntax_routable_ip},
    {"hostname", .syntax = syntax_dns_label},
    {"nodeName", .syntax = syntax_subdomain},
    {0},
};

static const Rule port[] = {
    {"name", .syntax = syntax_dns_label, .may_be_empty = true},
    {"protocol", PROTOCOLS},
    {"appProtocol", .syntax = syntax_label_key},
    {0},
};

static const Rule subset[] = {
    {"addresses", .members = address},
    {"notReadyAddresses", .members = address},
    {"ports", MEMBERS({"port", PORT_NUMBER}, {ITSELF, .members = port}), .check = check_port_names},
    {ITSELF, .check = check_has_addresses},
    {0},
};

const Rule endpoints_rules[] = {{"subsets", .members = subset}, {0}};

static void check_slice_address(const Checker *checker, const Field *field)
{
    const char *type = value_text_at(checker->object, "addressType");
    if (g_str_equal(type, "FQDN"))
        check_syntax(checker, field, syntax_search_domain);
    else if (check_syntax(checker, field, syntax_routable_ip) &&
             syntax_is_ipv6(value_text(field->value)) != g_str_equal(type, "IPv6"))
        refuse(checker, field, "must be an %s address", type);
}

/* Here the empty name counts as one. */
static void check_slice_ports(const Checker *checker, const Field *ports)
{
    g_auto(Seen) seen = {0};
    FIELD_EACH (item, ports) {
        if (!seen_add(&seen, value_text_at(item.value, "name"), item.value))
            refuse_with(FAULT_DUPLICATE, "", checker, FIELD(&item, "name"), "an earlier port has the same name");
    }
}

static const Rule endpoint[] = {
    {"addresses", REQUIRED, .each = check_slice_address, .most_items = MOST_ADDRESSES},
    {"hostname", .syntax = syntax_dns_label},
    {"nodeName", .syntax = syntax_subdomain},
    {0},
};

const Rule endpoint_slice_rules[] = {
    {"addressType", REQUIRED, CHOICES("IPv4", "IPv6", "FQDN")},
    {"endpoints", .members = endpoint, .most_items = MOST_ENDPOINTS},
    {"ports", .members = port, .most_items = MOST_PORTS, .check = check_slice_ports},
    {0},
};
