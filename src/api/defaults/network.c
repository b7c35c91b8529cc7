/* Defaults of Services and network policies. Cluster IPs and node ports are for registry/addresses.c to give. */
#include "api/defaults/preset.h"

static void default_target_port(Arena *arena, Value *port)
{
    const Value *target = value_get(port, "targetPort");
    if (!value_int(target, 0) && !*value_text(target))
        value_set_int(arena, port, "targetPort", value_int(value_get(port, "port"), 0));
}

static void complete_session_affinity(Arena *arena, Value *spec)
{
    static const Preset client_ip[] = {{"timeoutSeconds", INT(10800)}, {0}};
    static const Preset config[] = {{"clientIP", ENSURE(client_ip)}, {0}};
    const Value *affinity = value_get(spec, "sessionAffinity");
    if (value_text_is(affinity, "None"))
        value_remove(spec, "sessionAffinityConfig");
    else if (value_text_is(affinity, "ClientIP"))
        presets_apply(arena, PRESETS({"sessionAffinityConfig", ENSURE(config)}), spec);
}

static const char *family_of(const Value *address)
{
    return strchr(value_text(address), ':') ? "IPv6" : "IPv4";
}

/* As on a cluster whose Services are IPv4 only, unless the Service itself shows that its cluster has more. */
static void complete_families(Arena *arena, Value *spec)
{
    if (value_text_is(value_get(spec, "type"), "ExternalName")) {
        value_remove(spec, "internalTrafficPolicy");
        return;
    }
    const Value *address = value_get(spec, "clusterIP");
    if (address && !value_get(spec, "clusterIPs"))
        value_append(value_ensure(arena, spec, "clusterIPs", VALUE_LIST), value_alias(arena, address));
    bool needs_no_family = value_text_is(address, "None") && !value_get(spec, "selector");
    if (!value_get(spec, "ipFamilyPolicy"))
        value_set_text(arena, spec, "ipFamilyPolicy", needs_no_family ? "RequireDualStack" : "SingleStack");
    Value *families = value_ensure(arena, spec, "ipFamilies", VALUE_LIST);
    if (!families->first)
        value_append(families, value_new_text(arena, family_of(address)));
    if (needs_no_family && !families->first->next && !value_text_is(value_get(spec, "ipFamilyPolicy"), "SingleStack"))
        value_append(families, value_new_text(arena, value_text_is(families->first, "IPv4") ? "IPv6" : "IPv4"));
}

static void complete_by_type(Arena *arena, Value *spec)
{
    const Value *type = value_get(spec, "type");
    if (value_text_is(type, "ExternalName"))
        return;
    bool is_balanced = value_text_is(type, "LoadBalancer");
    if (is_balanced || value_text_is(type, "NodePort") || value_get(spec, "externalIPs"))
        presets_apply(arena, PRESETS({"externalTrafficPolicy", TEXT("Cluster")}), spec);
    if (is_balanced)
        presets_apply(arena, PRESETS({"allocateLoadBalancerNodePorts", BOOL(true)}), spec);
    presets_apply(arena, PRESETS({"internalTrafficPolicy", TEXT("Cluster")}), spec);
}

static const Preset service_spec[] = {
    {"ports", WITHIN(PRESETS({"protocol", TEXT("TCP")}, {ITSELF, STEP(default_target_port)}))},
    {"type", TEXT("ClusterIP")},
    {"sessionAffinity", TEXT("None")},
    {ITSELF, STEP(complete_session_affinity)},
    {ITSELF, STEP(complete_by_type)},
    {0},
};

const Preset sent_service_presets[] = {{"spec", ENSURE(service_spec)}, {0}};
const Preset service_presets[] = {{"spec", ENSURE(service_spec)}, {"spec", STEP(complete_families)}, {0}};

static void default_ip_mode(Arena *arena, Value *ingress)
{
    if (value_get(ingress, "ip") && !value_get(ingress, "ipMode"))
        value_set_text(arena, ingress, "ipMode", "VIP");
}

const Preset service_status_presets[] = {
    {"loadBalancer", WITHIN(PRESETS({"ingress", WITHIN(PRESETS({ITSELF, STEP(default_ip_mode)}))}))},
    {0},
};

static void default_policy_types(Arena *arena, Value *spec)
{
    if (value_get(spec, "policyTypes"))
        return;
    Value *types = value_ensure(arena, spec, "policyTypes", VALUE_LIST);
    value_append(types, value_new_text(arena, "Ingress"));
    if (value_get(spec, "egress"))
        value_append(types, value_new_text(arena, "Egress"));
}

static const Preset traffic_rule[] = {{"ports", WITHIN(PRESETS({"protocol", TEXT("TCP")}))}, {0}};

static const Preset network_policy_spec[] = {
    {"podSelector", ENSURE(NULL)},
    {"ingress", WITHIN(traffic_rule)},
    {"egress", WITHIN(traffic_rule)},
    {ITSELF, STEP(default_policy_types)},
    {0},
};

const Preset network_policy_presets[] = {{"spec", ENSURE(network_policy_spec)}, {0}};
