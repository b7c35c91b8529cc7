#include "engine/scope.h"

#include "engine/key.h"
#include "engine/selection.h"
#include "engine/topology.h"

static CacheKey key_of(ScopeRule rule, Arena *arena)
{
    KeyWriter writer = {.arena = arena};
    key_symbols(&writer, rule.keys);
    key_number(&writer, 2 * rule.honors_node_affinity + rule.honors_taints);
    if (rule.honors_node_affinity) {
        key_selector(&writer, &rule.spec->node_selector);
        key_node_selector(&writer, &rule.spec->node_affinity.required);
    }
    if (rule.honors_taints)
        key_tolerations(&writer, rule.spec->tolerations);
    return writer.key;
}

Scope *scope_get(Cluster *cluster, ScopeRule rule, Arena *arena)
{
    CacheKey key = key_of(rule, arena);
    Scope *scope = cache_find(&cluster->scopes, key);
    if (scope)
        return scope;
    scope = cache_add(&cluster->scopes, key, sizeof *scope);
    Arena *own = &scope->entry.arena;
    scope->rule = rule;
    scope->rule.keys = symbols_copy(own, rule.keys);
    arena_defer(own, (GDestroyNotify)pod_spec_unref, pod_spec_ref(rule.spec));

    scope->nodes = bitset_clone(own, cluster->present);
    SPAN_EACH (label, rule.keys)
        bitset_intersect(scope->nodes, topology_get(cluster, *label, DIVIDE_BY_VALUE)->labelled);
    if (rule.honors_node_affinity)
        keep_selected_by_spec(cluster, scope->nodes, rule.spec, arena);
    if (rule.honors_taints)
        keep_tolerated(cluster, scope->nodes, rule.spec->tolerations);
    return scope;
}

static bool includes(ScopeRule rule, const Node *node)
{
    SPAN_EACH (label, rule.keys) {
        if (!labels_get(node->meta.labels, *label))
            return false;
    }
    return (!rule.honors_node_affinity || pod_spec_selects_node(rule.spec, node)) &&
           (!rule.honors_taints || !taints_first_repelling(node->taints, rule.spec->tolerations));
}

void scopes_read_node(Cluster *cluster, const Host *host)
{
    CACHE_EACH (Scope, scope, &cluster->scopes)
        bitset_put(scope->nodes, host->slot, host->node && includes(scope->rule, host->node));
}
