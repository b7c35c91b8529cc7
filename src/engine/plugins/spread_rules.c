#include "engine/plugins/spread_rules.h"

#include "api/policy.h"
#include "api/workload.h"

/* A pod's peers are those that its Services and its controller all select. */
static Selector default_selector(Cycle *cycle, Arena *arena)
{
    const Catalog *catalog = cycle->cluster->catalog;
    const Object *pod = &cycle->pod->meta;
    Selector selector = {0};
    Objects services = catalog_selecting(catalog, KIND_SERVICE, pod->namespace, pod->labels, cycle->arena);
    SPAN_EACH (service, services)
        selector = selector_and(arena, selector, ((const Service *)*service)->selector);
    Kind kind = pod->owner.kind;
    if (kind == KIND_REPLICA_SET || kind == KIND_STATEFUL_SET || kind == KIND_REPLICATION_CONTROLLER) {
        const Workload *owner = catalog_get(catalog, kind, pod->namespace, pod->owner.name);
        if (owner && !owner->selector.absent)
            selector = selector_and(arena, selector, owner->selector);
    }
    return selector;
}

/* The API server has merged these since 1.34, but a pod from an older one has not had it done. */
static Selector with_label_keys(Cycle *cycle, const SpreadConstraint *constraint, Arena *arena)
{
    Selector own_values = {0};
    SPAN_EACH (label, *cycle->pod->meta.labels) {
        if (symbols_contain(constraint->match_label_keys, label->key))
            span_append(arena, own_values, (Requirement){label->key, OP_IN, {&label->value, 1}});
    }
    return own_values.n ? selector_and(arena, constraint->selector, own_values) : constraint->selector;
}

static Tally *count_peers(Cycle *cycle, const SpreadConstraint *constraint, Symbols required_keys)
{
    Cluster *cluster = cycle->cluster;
    PodTerm peers = {
        .selector = constraint->selector,
        .namespaces = {(Symbol *)&cycle->pod->meta.namespace, 1},
        .namespace_selector = {.absent = true},
        .topology_key = constraint->topology_key,
    };
    peers.selector.absent |= peers.selector.n == 0; /* Here alone an empty selector counts no pod. */

    if (!constraint->is_hard && constraint->topology_key == cluster->hostname_key) {
        Topology *nodes = topology_get(cluster, cluster->hostname_key, DIVIDE_BY_NODE);
        return tally_selecting(cluster, (PodTerms){&peers, 1}, true, nodes, NULL, cycle->arena);
    }
    ScopeRule scope = {required_keys, cycle->spec, constraint->honors_node_affinity, constraint->honors_taints};
    Division division = required_keys.n ? DIVIDE_BY_VALUE : DIVIDE_BY_VALUE_OR_EMPTY;
    return tally_selecting(cluster, (PodTerms){&peers, 1}, true, topology_get(cluster, peers.topology_key, division),
                           scope_get(cluster, scope, cycle->arena), cycle->arena);
}

SpreadRules spread_rules(Cycle *cycle, bool hard, Arena *arena)
{
    bool is_default = cycle->spec->spread.n == 0;
    SpreadConstraints constraints = is_default ? cycle->profile->default_spread : cycle->spec->spread;
    SpreadRules rules = {.needs_every_key = !(is_default && cycle->profile->default_spread_is_system)};
    size_t n = 0;
    SPAN_EACH (constraint, constraints)
        n += constraint->is_hard == hard;
    Selector peers = n > 0 && is_default ? default_selector(cycle, arena) : (Selector){0};
    if (n == 0 || (is_default && peers.n == 0))
        return rules;

    Symbols keys = {0};
    SPAN_EACH (constraint, constraints) {
        if (constraint->is_hard == hard && rules.needs_every_key)
            span_append(cycle->arena, keys, constraint->topology_key);
    }
    span_reserve(arena, rules, n);
    SPAN_EACH (constraint, constraints) {
        if (constraint->is_hard != hard)
            continue;
        SpreadRule *rule = span_next(rules);
        *rule = (SpreadRule){.constraint = *constraint, .is_default = is_default};
        rule->constraint.selector = is_default ? peers : with_label_keys(cycle, constraint, arena);
        rule->tally = count_peers(cycle, &rule->constraint, keys);
    }
    return rules;
}
