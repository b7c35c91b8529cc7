/* A packet's destination is looked up in a map, so its cost does not grow with the number of Services. Each port of a
 * Service has up to five chains, named by their job and the port's cluster IP:
 *
 *   service-    from the cluster IP                  any-     picks among all endpoints
 *   external-   from a node port or an external IP   local-   picks among this node's
 *   balancer-   from a load balancer's address, if its sources are limited */
#include "agent/network/rules.h"

/* A packet with this mark leaves under the node's address, so that its answer comes back this way. */
#define MASQUERADE_BIT "0x4000"
#define MARK_IT "meta mark set meta mark | " MASQUERADE_BIT

typedef struct {
    Ruleset *ruleset;
    Arena *arena;
    const Offering *offering;
    const ServiceFacts *facts;
    const NamedPort *port;
    const char *id; /* 10.96.0.5-tcp-80 */
    Places any, local;
} PortRules;

static const Part fixed_sets[] = {
    {"service-ports", "type ipv4_addr . inet_proto . inet_service : verdict"},
    {"node-ports", "type inet_proto . inet_service : verdict"},
    {"cluster-ips", "type ipv4_addr"},
    {"hairpins", "type ipv4_addr . ipv4_addr"},
};

static const Part fixed_chains[] = {
    {"arriving", "type nat hook prerouting priority -100", "jump services\n"},
    {"sent", "type nat hook output priority -100", "jump services\n"},
    {"services", NULL,
     "ip daddr . meta l4proto . th dport vmap @service-ports\n"
     "ip daddr @cluster-ips goto refuse\n"
     "ip daddr != 127.0.0.0/8 fib daddr type local meta l4proto . th dport vmap @node-ports\n"},
    /* The kernel sends only one ICMP error a second to a peer, but any number of resets. */
    {"refuse", NULL, "meta l4proto tcp reject with tcp reset\nreject\n"},
};

static void add_frame(Ruleset *ruleset, PodRanges ranges)
{
    Arena *arena = &ruleset->arena;
    for (size_t i = 0; i < G_N_ELEMENTS(fixed_sets); i++)
        ruleset_add(ruleset, PART_SET, fixed_sets[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(fixed_chains); i++)
        ruleset_add(ruleset, PART_CHAIN, fixed_chains[i]);
    g_autoptr(GString) subnets = g_string_new(NULL);
    SPAN_EACH (subnet, ranges.subnets)
        g_string_append_printf(subnets, "%s%s", subnets->len ? ", " : "", SUBNET_TEXT(*subnet));
    ruleset_add(ruleset, PART_SET, (Part){"pods", "type ipv4_addr; flags interval", arena_strdup(arena, subnets->str)});
    const char *rules =
        "meta mark & " MASQUERADE_BIT " != 0 meta mark set meta mark ^ " MASQUERADE_BIT " masquerade fully-random\n"
        "ct status dnat ip saddr . ip daddr @hairpins masquerade\n";
    if (ranges.own.prefix)
        rules = arena_printf(arena, "%sip saddr %s ip daddr != @pods ip daddr != 224.0.0.0/4 masquerade fully-random\n",
                             rules, SUBNET_TEXT(ranges.own));
    ruleset_add(ruleset, PART_CHAIN, (Part){"leaving", "type nat hook postrouting priority 100", rules});
}

static int by_address_and_port(const void *a, const void *b)
{
    const Place *left = a, *right = b;
    return left->address != right->address ? (left->address > right->address ? 1 : -1) : left->port - right->port;
}

/* An endpoint may be in two slices for a moment. */
static Places in_order(Places places)
{
    if (places.n > 1)
        qsort(places.items, places.n, sizeof *places.items, by_address_and_port);
    Places distinct = {places.items};
    SPAN_EACH (place, places) {
        if (distinct.n == 0 || by_address_and_port(place, &distinct.items[distinct.n - 1]) != 0)
            *span_next(distinct) = *place;
    }
    return distinct;
}

static uint16_t number_in(const MemberSlice *slice, const NamedPort *wanted)
{
    SPAN_EACH (port, slice->ports) {
        if (port->protocol == wanted->protocol && g_str_equal(port->name, wanted->name))
            return port->number;
    }
    return 0;
}

/* Pods that are being deleted serve only while no other is ready. */
static Places choose_backends(const PortRules *rules, bool must_be_local)
{
    Places ready = {0}, draining = {0};
    SPAN_EACH (slice, rules->offering->slices) {
        uint16_t number = number_in(*slice, rules->port);
        SPAN_EACH (member, (*slice)->members) {
            if (!number || (must_be_local && !member->is_local))
                continue;
            if (member->is_ready)
                span_append(rules->arena, ready, (Place){member->address, number});
            else if (member->is_draining)
                span_append(rules->arena, draining, (Place){member->address, number});
        }
    }
    return in_order(ready.n ? ready : draining);
}

static const char *add_chain(const PortRules *rules, const char *job, const char *body)
{
    const char *name = arena_printf(rules->arena, "%s-%s", job, rules->id);
    ruleset_add(rules->ruleset, PART_CHAIN, (Part){name, NULL, arena_strdup(rules->arena, body)});
    return arena_printf(rules->arena, "goto %s", name);
}

/* The clients that stick to a backend. A set's timeout cannot change, so it is part of the name. */
static const char *clients_of(const PortRules *rules, Place backend)
{
    int32_t seconds = rules->facts->affinity_seconds;
    const char *name = arena_printf(rules->arena, "clients-%s-%s-%d-%d", rules->id, ADDRESS_TEXT(backend.address),
                                    backend.port, seconds);
    ruleset_add(
        rules->ruleset, PART_SET,
        (Part){name, arena_printf(rules->arena, "type ipv4_addr; flags dynamic, timeout; timeout %ds", seconds)});
    return name;
}

static void append_dnat(GString *body, const PortRules *rules, Place backend)
{
    g_string_append_printf(body, "meta l4proto %s dnat to %s:%d\n", protocol_word(rules->port->protocol),
                           ADDRESS_TEXT(backend.address), backend.port);
}

static void append_translation(GString *body, const PortRules *rules, Place backend)
{
    if (rules->facts->affinity_seconds)
        g_string_append_printf(body, "update @%s { ip saddr } ", clients_of(rules, backend));
    append_dnat(body, rules, backend);
}

/* The verdict that sends a packet to one of the endpoints. */
static const char *pick(const PortRules *rules, bool must_be_local)
{
    Places backends = must_be_local ? rules->local : rules->any;
    if (backends.n == 0)
        return rules->any.n ? "drop" : "goto refuse";
    g_autoptr(GString) body = g_string_new(NULL);
    for (size_t i = 0; rules->facts->affinity_seconds && i < backends.n; i++) {
        g_string_append_printf(body, "ip saddr @%s ", clients_of(rules, backends.items[i]));
        append_translation(body, rules, backends.items[i]);
    }
    for (size_t i = 0; i < backends.n; i++) {
        if (i + 1 < backends.n)
            g_string_append_printf(body, "numgen random mod %zu == 0 ", backends.n - i);
        append_translation(body, rules, backends.items[i]);
    }
    if (rules->facts->affinity_seconds) /* A rule does not match when its set of clients is full. */
        append_dnat(body, rules, backends.items[0]);
    return add_chain(rules, must_be_local ? "local" : "any", body->str);
}

static const char *from_inside(const PortRules *rules)
{
    return add_chain(rules, "service",
                     arena_printf(rules->arena, "ip saddr != @pods " MARK_IT "\n%s\n",
                                  pick(rules, rules->facts->is_internally_local)));
}

/* The policy Local keeps the client's address, and binds neither pods nor the node itself. */
static const char *from_outside(const PortRules *rules)
{
    const char *any = pick(rules, false);
    if (!rules->facts->is_externally_local)
        return add_chain(rules, "external", arena_printf(rules->arena, MARK_IT "\n%s\n", any));
    return add_chain(rules, "external",
                     arena_printf(rules->arena, "ip saddr @pods %s\nfib saddr type local " MARK_IT " %s\n%s\n", any,
                                  any, pick(rules, true)));
}

static const char *from_balancer(const PortRules *rules, const char *external)
{
    if (!rules->facts->limits_sources)
        return external;
    g_autoptr(GString) body = g_string_new(NULL);
    SPAN_EACH (source, rules->facts->sources)
        g_string_append_printf(body, "ip saddr %s %s\n", SUBNET_TEXT(*source), external);
    return add_chain(rules, "balancer", g_string_append(body, "drop\n")->str);
}

static void add_frontend(const PortRules *rules, Place place, const char *verdict, Places backends)
{
    const char *key = arena_printf(rules->arena, "%s . %d", protocol_word(rules->port->protocol), place.port);
    if (place.address)
        key = arena_printf(rules->arena, "%s . %s", ADDRESS_TEXT(place.address), key);
    if (ruleset_add(rules->ruleset, PART_ELEMENT, (Part){place.address ? "service-ports" : "node-ports", key, verdict}))
        ruleset_add_frontend(rules->ruleset, (Frontend){rules->port->protocol, place, backends});
}

static Places both(Arena *arena, Places a, Places b)
{
    Places all = {0};
    for (size_t i = 0; i < a.n + b.n; i++)
        span_append(arena, all, i < a.n ? a.items[i] : b.items[i - a.n]);
    return all;
}

static void add_inner_frontend(const PortRules *rules)
{
    const ServiceFacts *facts = rules->facts;
    add_frontend(rules, (Place){facts->cluster_ip, rules->port->number}, from_inside(rules),
                 facts->is_internally_local ? rules->local : rules->any);
}

static void add_outer_frontends(const PortRules *rules)
{
    const ServiceFacts *facts = rules->facts;
    if (!rules->port->node_port && facts->external_ips.n + facts->balancer_ips.n == 0)
        return;
    const char *external = from_outside(rules);
    Places backends = facts->is_externally_local ? both(rules->arena, rules->any, rules->local) : rules->any;
    if (rules->port->node_port)
        add_frontend(rules, (Place){0, rules->port->node_port}, external, backends);
    SPAN_EACH (address, facts->balancer_ips)
        add_frontend(rules, (Place){*address, rules->port->number}, from_balancer(rules, external), backends);
    SPAN_EACH (address, facts->external_ips)
        add_frontend(rules, (Place){*address, rules->port->number}, external, backends);
}

static bool is_proxied(const Offering *offering)
{
    return offering->facts->cluster_ip && !offering->facts->has_other_proxy;
}

static void for_each_port(Ruleset *ruleset, Offerings offerings, void (*add)(const PortRules *))
{
    SPAN_EACH (offering, offerings) {
        const ServiceFacts *facts = (*offering)->facts;
        for (size_t i = 0; is_proxied(*offering) && i < facts->ports.n; i++) {
            PortRules rules = {ruleset, &ruleset->arena, *offering, facts, &facts->ports.items[i]};
            rules.id = arena_printf(rules.arena, "%s-%s-%d", ADDRESS_TEXT(facts->cluster_ip),
                                    protocol_word(rules.port->protocol), rules.port->number);
            rules.any = choose_backends(&rules, false);
            rules.local = choose_backends(&rules, true);
            add(&rules);
        }
    }
}

/* A pod that a Service leads back to itself would answer itself directly, and not know the answer. */
static void add_addresses(Ruleset *ruleset, const Offering *offering)
{
    ruleset_add(ruleset, PART_ELEMENT,
                (Part){"cluster-ips", arena_strdup(&ruleset->arena, ADDRESS_TEXT(offering->facts->cluster_ip))});
    SPAN_EACH (slice, offering->slices) {
        SPAN_EACH (member, (*slice)->members) {
            const char *address = ADDRESS_TEXT(member->address);
            if (member->is_local || !member->has_node)
                ruleset_add(ruleset, PART_ELEMENT,
                            (Part){"hairpins", arena_printf(&ruleset->arena, "%s . %s", address, address)});
        }
    }
}

Ruleset *rules_for(Offerings offerings, PodRanges ranges)
{
    Ruleset *ruleset = ruleset_new();
    add_frame(ruleset, ranges);
    SPAN_EACH (offering, offerings) {
        if (is_proxied(*offering))
            add_addresses(ruleset, *offering);
    }
    /* Cluster IPs come first, so that no external IP takes the place of one. */
    for_each_port(ruleset, offerings, add_inner_frontend);
    for_each_port(ruleset, offerings, add_outer_frontends);
    return ruleset;
}
