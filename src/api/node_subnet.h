/* The addresses of a node's pods. */
#pragma once
#include "base/ipv4.h"
#include "doc/value.h"

/* By this, a node's agent says that it needs a spec.podCIDR. */
#define ANNOTATION_WANTS_SUBNET "berth/wants-pod-subnet"

static inline bool node_asks_for_subnet(const Value *node)
{
    return value_get(value_at(node, "metadata.annotations"), ANNOTATION_WANTS_SUBNET);
}

static inline bool node_has_subnet(const Value *node)
{
    return *value_text_at(node, "spec.podCIDR");
}

/* The one of spec.podCIDRs that is IPv4, or a zeroed one. */
static inline Subnet node_subnet(const Value *node)
{
    Subnet subnet = {0};
    VALUE_EACH (cidr, value_at(node, "spec.podCIDRs"))
        subnet_parse(value_text(cidr), &subnet);
    return subnet;
}
