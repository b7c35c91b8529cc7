/* Services. What depends on a cluster's address ranges, node ports and IP families is not judged. */
#include "api/validation/areas.h"

static const Rule port_rules[] = {
    {"name", .syntax = syntax_dns_label},
    {"port", PORT_NUMBER},
    {"protocol", PROTOCOLS},
    {"targetPort", PORT_NUMBER_OR_NAME},
    {"nodePort", PORT_NUMBER},
    {"appProtocol", .syntax = syntax_label_key},
    {0},
};

static void check_number_once(const Checker *checker, const Field *number, Seen *seen)
{
    const char *text = arena_printf(checker->arena, "%" G_GINT64_FORMAT "/%s", value_int(number->value, 0),
                                    value_text_at(number->parent->value, "protocol"));
    if (number->value && !seen_add(seen, text, number->value))
        refuse(checker, number, "%s is given twice", text);
}

static void check_ports(const Checker *checker, const Field *ports)
{
    g_auto(Seen) numbers = {0}, node_ports = {0};
    bool are_several = value_count(ports->value) > 1;
    FIELD_EACH (port, ports) {
        if (field_is(ports->parent, "type", "ClusterIP"))
            check_absent(checker, FIELD(&port, "nodePort"), "needs `type: NodePort` or `type: LoadBalancer`");
        if (!are_several)
            continue;
        if (!field_has(&port, "name"))
            refuse(checker, FIELD(&port, "name"), "is required when a Service has several ports");
        check_number_once(checker, FIELD(&port, "port"), &numbers);
        check_number_once(checker, FIELD(&port, "nodePort"), &node_ports);
    }
}

static const char *syntax_cluster_ip(const char *text)
{
    return g_str_equal(text, "None") || !syntax_ip(text) ? NULL : "must be an IP address, or `None`";
}

static void check_cluster_ips(const Checker *checker, const Field *addresses)
{
    const Field *spec = addresses->parent;
    const Value *first = value_first(addresses->value);
    if (!value_equal(first, value_get(spec->value, "clusterIP")))
        refuse(checker, addresses, "must start with the value of clusterIP");
    if (!value_text_is(first, "None"))
        return;
    if (first->next)
        refuse(checker, addresses, "cannot have more after `None`");
    if (field_is(spec, "type", "NodePort") || field_is(spec, "type", "LoadBalancer"))
        refuse(checker, addresses, "a Service of type %s cannot be headless", value_text_at(spec->value, "type"));
}

const char *syntax_routable_ip(const char *text)
{
    bool is_local = g_str_has_prefix(text, "127.") || g_str_has_prefix(text, "169.254.") ||
                    g_str_has_prefix(text, "224.0.0.") || g_str_has_prefix(text, "fe80:") ||
                    g_strv_contains(WORDS("0.0.0.0", "::", "::1"), text);
    return is_local ? "must not be an unspecified, loopback or link-local address" : syntax_ip(text);
}

static const char *syntax_external_name(const char *text)
{
    g_autofree char *name = g_strndup(text, strlen(text) - g_str_has_suffix(text, "."));
    return syntax_subdomain(name);
}

static const char *syntax_padded_cidr(const char *text)
{
    g_autofree char *range = g_strdup(text);
    return syntax_cidr(g_strstrip(range));
}

#define NOT_FOR_EXTERNAL_NAME .forbidden = "cannot be set with `type: ExternalName`"
#define ONLY_FOR_BALANCER .forbidden = "needs `type: LoadBalancer`"

static const Rule external_name_rules[] = {
    {"externalName", REQUIRED, .syntax = syntax_external_name},
    {"clusterIP", .path = "clusterIPs", NOT_FOR_EXTERNAL_NAME},
    {"ipFamilies", NOT_FOR_EXTERNAL_NAME},
    {"ipFamilyPolicy", NOT_FOR_EXTERNAL_NAME},
    {0},
};

static const Rule unbalanced_rules[] = {
    {"loadBalancerSourceRanges", .path = "LoadBalancerSourceRanges", ONLY_FOR_BALANCER},
    {"allocateLoadBalancerNodePorts", ONLY_FOR_BALANCER},
    {"loadBalancerClass", ONLY_FOR_BALANCER},
    {0},
};

static void check_by_type(const Checker *checker, const Field *spec)
{
    bool is_balanced = field_is(spec, "type", "LoadBalancer");
    if (field_is(spec, "type", "ExternalName"))
        check_members(checker, spec, external_name_rules);
    else if (!field_is(spec, "clusterIP", "None") && !field_has(spec, "ports"))
        refuse(checker, FIELD(spec, "ports"), "at least one is required, unless the Service is headless");
    const Field *annotations = FIELD(FIELD(spec->parent, "metadata"), "annotations");
    if (!is_balanced) {
        check_members(checker, spec, unbalanced_rules);
        check_members(checker, annotations,
                      RULES({"service.beta.kubernetes.io/load-balancer-source-ranges", ONLY_FOR_BALANCER}));
    }
    if (!is_balanced && !field_is(spec, "type", "NodePort") &&
        !(field_is(spec, "type", "ClusterIP") && field_has(spec, "externalIPs")))
        check_absent(checker, FIELD(spec, "externalTrafficPolicy"),
                     "is only for a Service that can be reached from outside");
    if (!is_balanced || !field_is(spec, "externalTrafficPolicy", "Local"))
        check_absent(checker, FIELD(spec, "healthCheckNodePort"),
                     "needs `type: LoadBalancer` and `externalTrafficPolicy: Local`");
}

static const Rule service_spec[] = {
    {"ports", .members = port_rules, .unique = "name", .check = check_ports},
    {"selector", .check = check_labels},
    {"type", CHOICES("ClusterIP", "NodePort", "LoadBalancer", "ExternalName")},
    {"clusterIPs", .syntax = syntax_cluster_ip, .most_items = 2, .check = check_cluster_ips},
    {"ipFamilies", CHOICES("IPv4", "IPv6"), .unique = ITSELF},
    {"ipFamilyPolicy", CHOICES("SingleStack", "PreferDualStack", "RequireDualStack")},
    {"sessionAffinity", CHOICES("None", "ClientIP")},
    {"sessionAffinityConfig", MEMBERS({"clientIP", MEMBERS({"timeoutSeconds", BETWEEN(1, 86400)})})},
    {"externalIPs", .syntax = syntax_routable_ip},
    {"externalTrafficPolicy", CHOICES("Cluster", "Local")},
    {"internalTrafficPolicy", CHOICES("Cluster", "Local")},
    {"healthCheckNodePort", PORT_NUMBER},
    {"loadBalancerSourceRanges", .path = "LoadBalancerSourceRanges", .syntax = syntax_padded_cidr},
    {"loadBalancerClass", .syntax = syntax_label_key},
    {"trafficDistribution", CHOICES("PreferClose", "PreferSameZone", "PreferSameNode")},
    {ITSELF, .check = check_by_type},
    {0},
};

const Rule service_rules[] = {{"spec", .members = service_spec}, {0}};
