/* The plain rules of Ingresses and NetworkPolicies. */
#include "api/validation/areas.h"

static const char *syntax_host(const char *text)
{
    if (!syntax_ip(text))
        return "must be a host name, not an IP address";
    return syntax_subdomain(g_str_has_prefix(text, "*.") ? text + 2 : text);
}

static const char *syntax_certified_host(const char *text)
{
    return syntax_ip(text) ? syntax_host(text) : NULL;
}

static void check_backend_port(const Checker *checker, const Field *service)
{
    const Value *port = value_get(service->value, "port");
    if (value_count(port) != 1)
        refuse(checker, service, "needs either port.name or port.number");
}

static const Rule service_backend[] = {
    {"name", REQUIRED, .syntax = syntax_service_name},
    {"port", MEMBERS({"name", .syntax = syntax_port_name}, {"number", PORT_NUMBER})},
    {ITSELF, .check = check_backend_port},
    {0},
};

static const Rule backends[] = {
    {"service", .members = service_backend},
    {"resource", MEMBERS({"kind", REQUIRED}, {"name", REQUIRED})},
    {0},
};

static void check_path(const Checker *checker, const Field *route)
{
    const Field *path = FIELD(route, "path");
    bool may_be_empty = field_is(route, "pathType", "ImplementationSpecific");
    if (*value_text(path->value) != '/' && (path->value || !may_be_empty))
        refuse(checker, path, "must start with `/`");
    const char *closed = arena_printf(checker->arena, "%s/", value_text(path->value));
    if (!may_be_empty && (strstr(value_text(path->value), "//") || strstr(closed, "/./") || strstr(closed, "/../")))
        refuse(checker, path, "must not have an empty step, `.` or `..`");
}

static const Rule route[] = {
    {"pathType", REQUIRED, CHOICES("Prefix", "Exact", "ImplementationSpecific")},
    {"backend", .one_of = backends},
    {ITSELF, .check = check_path},
    {0},
};

static void check_routes_somewhere(const Checker *checker, const Field *spec)
{
    if (!field_has(spec, "rules") && !field_has(spec, "defaultBackend"))
        refuse(checker, spec, "needs rules or a defaultBackend");
}

static const Rule ingress_spec[] = {
    {"ingressClassName", .syntax = syntax_subdomain},
    {"defaultBackend", .one_of = backends},
    {"tls", MEMBERS({"hosts", .syntax = syntax_certified_host}, {"secretName", .syntax = syntax_subdomain})},
    {"rules", MEMBERS({"host", .syntax = syntax_host}, {"http", MEMBERS({"paths", REQUIRED, .members = route})})},
    {ITSELF, .check = check_routes_somewhere},
    {0},
};

const Rule ingress_rules[] = {{"spec", .members = ingress_spec}, {0}};

static void check_end_port(const Checker *checker, const Field *end)
{
    if (value_int(value_get(end->parent->value, "port"), INT64_MAX) > value_int(end->value, 0))
        refuse(checker, end, "needs a port number that is not above it");
}

static const Rule policy_port[] = {
    {"protocol", PROTOCOLS},
    {"port", PORT_NUMBER_OR_NAME},
    {"endPort", PORT_NUMBER, .check = check_end_port},
    {0},
};

static void check_peer(const Checker *checker, const Field *peer)
{
    size_t parts = value_count(peer->value);
    if (parts == 0 || (parts > 1 && field_has(peer, "ipBlock")))
        refuse(checker, peer, "needs either selectors or an ipBlock");
}

static const Rule peer[] = {
    {"podSelector", .members = label_selector_rules},
    {"namespaceSelector", .members = label_selector_rules},
    {"ipBlock", MEMBERS({"cidr", REQUIRED, .syntax = syntax_cidr}, {"except", .syntax = syntax_cidr})},
    {ITSELF, .check = check_peer},
    {0},
};

static const Rule traffic[] = {
    {"ports", .members = policy_port}, {"from", .members = peer}, {"to", .members = peer}, {0}};

static const Rule network_policy_spec[] = {
    {"podSelector", .members = label_selector_rules},
    {"ingress", .members = traffic},
    {"egress", .members = traffic},
    {"policyTypes", CHOICES("Ingress", "Egress"), .most_items = 2},
    {0},
};

const Rule network_policy_rules[] = {{"spec", .members = network_policy_spec}, {0}};
