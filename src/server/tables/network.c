/* Services, and how traffic finds them. */
#include "server/tables/column.h"

enum { MOST_LISTED = 3 };

static Words balancer_addresses(const Cell *cell)
{
    Words addresses = {0};
    VALUE_EACH (ingress, value_at(cell->object, "status.loadBalancer.ingress")) {
        const char *ip = value_text_at(ingress, "ip"), *address = *ip ? ip : value_text_at(ingress, "hostname");
        if (*address)
            span_append(cell->arena, addresses, address);
    }
    words_sort_unique(&addresses);
    return addresses;
}

static Value *shows_balancer(const Cell *cell)
{
    return words_join(cell, balancer_addresses(cell), ",");
}

static Value *shows_external_addresses(const Cell *cell)
{
    const char *type = cell_text_at(cell, "spec.type");
    if (g_str_equal(type, "ExternalName"))
        return value_at(cell->object, "spec.externalName");
    if (!g_str_equal(type, "LoadBalancer"))
        return shows_words(cell);
    Words addresses = balancer_addresses(cell);
    VALUE_EACH (address, cell->value)
        span_append(cell->arena, addresses, value_text(address));
    return addresses.n ? words_join(cell, addresses, ",") : cell_text(cell, "<pending>");
}

static int number_of(const Value *map, const char *key)
{
    return (int)value_int(value_get(map, key), 0);
}

static Value *shows_service_ports(const Cell *cell)
{
    Words ports = {0};
    VALUE_EACH (port, cell->value) {
        const char *protocol = value_text_at(port, "protocol");
        if (number_of(port, "nodePort"))
            words_add(cell, &ports, "%d:%d/%s", number_of(port, "port"), number_of(port, "nodePort"), protocol);
        else
            words_add(cell, &ports, "%d/%s", number_of(port, "port"), protocol);
    }
    return words_join(cell, ports, ",");
}

/* port may be NULL. Only the first few are shown, so the rest are merely counted. */
static void add_addresses(const Cell *cell, Words *words, size_t *count, const Value *subset, const Value *port)
{
    VALUE_EACH (address, value_get(subset, "addresses")) {
        const char *ip = value_text_at(address, "ip");
        if (++*count > MOST_LISTED)
            continue;
        if (port)
            words_add(cell, words, strchr(ip, ':') ? "[%s]:%d" : "%s:%d", ip, number_of(port, "port"));
        else
            span_append(cell->arena, *words, ip);
    }
}

static Value *shows_subsets(const Cell *cell)
{
    if (!cell->value)
        return cell_text(cell, NONE);
    Words words = {0};
    size_t count = 0;
    VALUE_EACH (subset, cell->value) {
        if (!value_get(subset, "ports"))
            add_addresses(cell, &words, &count, subset, NULL);
        VALUE_EACH (port, value_get(subset, "ports"))
            add_addresses(cell, &words, &count, subset, port);
    }
    return words_abridge(cell, (Words){words.items, count}, ",", MOST_LISTED);
}

static Value *shows_slice_ports(const Cell *cell)
{
    Words ports = {0};
    VALUE_EACH (port, cell->value) {
        if (value_get(port, "port"))
            words_add(cell, &ports, "%d", number_of(port, "port"));
        else
            span_append(cell->arena, ports, value_get(port, "name") ? value_text_at(port, "name") : "*");
    }
    return words_abridge(cell, ports, ",", MOST_LISTED);
}

static Value *shows_slice_addresses(const Cell *cell)
{
    Words addresses = {0};
    VALUE_EACH (endpoint, cell->value) {
        VALUE_EACH (address, value_get(endpoint, "addresses"))
            span_append(cell->arena, addresses, value_text(address));
    }
    return words_abridge(cell, addresses, ",", MOST_LISTED);
}

/* Upstream counts every rule among the rest, with a host or without. */
static Value *shows_hosts(const Cell *cell)
{
    Words hosts = {0};
    VALUE_EACH (rule, cell->value) {
        if (hosts.n == MOST_LISTED)
            return words_abridge(cell, (Words){hosts.items, value_count(cell->value)}, ",", MOST_LISTED);
        if (value_get(rule, "host"))
            span_append(cell->arena, hosts, value_text_at(rule, "host"));
    }
    return words_join(cell, hosts, ",");
}

static Value *shows_ingress_ports(const Cell *cell)
{
    return cell_text(cell, cell->value ? "80, 443" : "80");
}

static Value *shows_parameters(const Cell *cell)
{
    const char *group = value_text_at(cell->value, "apiGroup");
    return cell->value ? cell_printf(cell, "%s%s%s/%s", value_text_at(cell->value, "kind"), *group ? "." : "", group,
                                     value_text_at(cell->value, "name"))
                       : NULL;
}

static Value *shows_parent(const Cell *cell)
{
    const char *group = value_text_at(cell->value, "group"), *namespace = value_text_at(cell->value, "namespace");
    return cell->value ? cell_printf(cell, "%s%s%s%s%s/%s", value_text_at(cell->value, "resource"), *group ? "." : "",
                                     group, *namespace ? "/" : "", namespace, value_text_at(cell->value, "name"))
                       : NULL;
}

static const Column service[] = {
    NAME_COLUMN,
    {"Type", "spec.type", NULL, "", "How it is reached."},
    {"Cluster-IP", "spec.clusterIP", NULL, NONE, "Its address within the cluster."},
    {"External-IP", "spec.externalIPs", shows_external_addresses, NONE, "Its addresses from outside."},
    {"Port(s)", "spec.ports", shows_service_ports, NONE, "Each port, with its node port if it has one."},
    AGE_COLUMN,
    {"Selector", "spec.selector", shows_labels, NONE, "Which pods serve it.", WIDE},
    {0},
};

static const Column slice[] = {
    NAME_COLUMN,
    {"AddressType", "addressType", NULL, "", "IPv4, IPv6 or FQDN."},
    {"Ports", "ports", shows_slice_ports, UNSET, "The ports of every endpoint."},
    {"Endpoints", "endpoints", shows_slice_addresses, UNSET, "Their addresses, ready or not."},
    AGE_COLUMN,
    {0},
};

static const Column ingress[] = {
    NAME_COLUMN,
    {"Class", "spec.ingressClassName", NULL, NONE, "Which controller serves it."},
    {"Hosts", "spec.rules", shows_hosts, "*", "The host names that it routes."},
    {"Address", "", shows_balancer, "", "Where it is reached."},
    {"Ports", "spec.tls", shows_ingress_ports, "", "The ports that it answers on."},
    AGE_COLUMN,
    {0},
};

static const Column ingress_class[] = {
    NAME_COLUMN,
    {"Controller", "spec.controller", NULL, "", "What serves the ingresses of this class."},
    {"Parameters", "spec.parameters", shows_parameters, NONE, "The object that configures it."},
    AGE_COLUMN,
    {0},
};

const Layout network_layouts[] = {
    {"Service", service},
    {"EndpointSlice", slice},
    {"Ingress", ingress},
    {"IngressClass", ingress_class},
    {"Endpoints",
     COLUMNS(NAME_COLUMN, {"Endpoints", "subsets", shows_subsets, "", "The ready addresses."}, AGE_COLUMN)},
    {"NetworkPolicy",
     COLUMNS(NAME_COLUMN, {"Pod-Selector", "spec.podSelector", shows_selector, NONE, "Which pods it guards."},
             AGE_COLUMN)},
    {"ServiceCIDR",
     COLUMNS(NAME_COLUMN, {"CIDRs", "spec.cidrs", shows_words, "", "Ranges of cluster IPs."}, AGE_COLUMN)},
    {"IPAddress", COLUMNS(NAME_COLUMN, {"ParentRef", "spec.parentRef", shows_parent, NONE, "What holds the address."})},
    {0},
};
