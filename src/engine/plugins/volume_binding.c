/* VolumeBinding keeps a pod to the nodes that reach its bound volumes, and on which its waiting claims can be served.
 */
#include "engine/plugins/volume_binding.h"

#include "engine/plugins/claims.h"
#include "engine/plugins/volume_supply.h"

typedef struct {
    const Claim *claim;
    const Volume *volume; /* NULL when it does not exist. */
} Binding;

typedef struct {
    SPAN(Binding) bound;
    Supplies waiting;
} State;

/* Explaining. */

static void describe_unreachable(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    const Binding *binding = finding->culprit;
    GString *rule = g_string_new(NULL);
    g_string_printf(rule, "claim %s is bound to volume %s, which needs ", binding->claim->meta.name,
                    binding->volume->meta.name);
    node_selector_format(rule, volume_affinity_on(binding->volume, host->csi_node));
    objection->rule = cycle_keep_text(cycle, rule);
}

static void describe_lost(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    const Claim *claim = ((const Binding *)finding->culprit)->claim;
    objection->rule = arena_printf(cycle->arena, "claim %s is bound to volume %s, which does not exist",
                                   claim->meta.name, claim->volume_name);
}

static bool is_promised_elsewhere(const Supply *supply, const Host *host)
{
    return *supply->claim->selected_node && supply->claim->selected_node != host->node->meta.name;
}

static void describe_unserved(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    const Supply *supply = finding->culprit;
    const Claim *claim = supply->claim;
    objection->culprit = (Culprit){CULPRIT_CLAIM, claim->meta.name};
    GString *rule = g_string_new(NULL);
    g_string_printf(rule, "claim %s (%s of class %s) ", claim->meta.name,
                    amount_format(cycle->arena, "storage", claim->terms.bytes), claim->terms.class_name);
    if (is_promised_elsewhere(supply, host)) {
        g_string_append_printf(rule, "is being provisioned for node %s", claim->selected_node);
    } else if (!storage_class_provisions(supply->class)) {
        g_string_append(rule, "finds no free volume here, and its class provisions none");
    } else if (!bitset_has(supply->provisionable, host->slot)) {
        g_string_append(rule, "can be provisioned only on ");
        node_selector_format(rule, &supply->class->allowed_topologies);
    } else {
        g_string_append_printf(rule, "is more than %s reports free here", supply->class->provisioner);
    }
    objection->rule = cycle_keep_text(cycle, rule);
}

static const Reason unreachable = {.text = "node(s) didn't match PersistentVolume's node affinity",
                                   .describe = describe_unreachable};
static const Reason no_volume = {.text = "node(s) didn't find available persistent volumes to bind",
                                 .describe = describe_unserved};
static const Reason no_capacity = {.text = "node(s) did not have enough free storage", .describe = describe_unserved};
static const Reason lost = {
    .text = "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
    .describe = describe_lost,
};

static const char *why_unbound(Cycle *cycle, const Claim *claim)
{
    Arena *arena = cycle->arena;
    const StorageClass *class = class_of(cycle, claim);
    const char *cause;
    if (*claim->volume_name)
        cause = arena_printf(arena, "it names volume %s, and is not bound to it", claim->volume_name);
    else if (!*claim->terms.class_name)
        cause = "it has no storage class, and no volume suits it";
    else if (!class)
        cause =
            arena_printf(arena, "its storage class %s does not exist, and no volume suits it", claim->terms.class_name);
    else if (!storage_class_provisions(class))
        cause = arena_printf(arena, "no volume suits it, and its class %s provisions none", class->meta.name);
    else
        cause = arena_printf(arena, "%s has not provisioned its volume yet", class->provisioner);
    return arena_printf(arena, "claim %s is not bound: %s", claim->meta.name, cause);
}

/* Filtering. */

static const char *why_unusable(Cycle *cycle, const Claim *claim, const ClaimUse *use)
{
    const Object *pod = &cycle->pod->meta;
    const Owner *owner = &claim->meta.owner;
    if (claim->is_lost)
        return arena_printf(cycle->arena, "persistentvolumeclaim \"%s\" bound to non-existent persistentvolume \"%s\"",
                            claim->meta.name, claim->volume_name);
    if (claim->meta.deleted)
        return arena_printf(cycle->arena, "persistentvolumeclaim \"%s\" is being deleted", claim->meta.name);
    if (use->is_ephemeral && (owner->kind != KIND_POD || owner->uid != pod->uid))
        return arena_printf(cycle->arena, "PVC %s/%s was not created for pod %s/%s (pod is not owner)", pod->namespace,
                            claim->meta.name, pod->namespace, pod->name);
    return NULL;
}

static const void *prepare(Cycle *cycle, const void *notes)
{
    if (cycle->spec->claims.n == 0)
        return NULL;
    State *state = arena_new(cycle->arena, State, 1);
    const Claim *unbound = NULL;
    SPAN_EACH (use, cycle->spec->claims) {
        const Claim *claim = claim_of(cycle, cycle->pod, use);
        if (!claim)
            return refuse_missing_claim(cycle, PLUGIN_VOLUME_BINDING, use);
        const char *fault = why_unusable(cycle, claim, use);
        if (fault)
            return cycle_refuse(cycle, PLUGIN_VOLUME_BINDING, fault, NULL);
        const StorageClass *class = class_of(cycle, claim);
        if (claim->is_bound)
            span_append(cycle->arena, state->bound, (Binding){claim, volume_named(cycle, claim->volume_name)});
        else if (class && class->waits_for_consumer && !*claim->volume_name)
            span_append(cycle->arena, state->waiting, (Supply){claim, class});
        else if (!unbound)
            unbound = claim;
    }
    if (unbound)
        return cycle_refuse(cycle, PLUGIN_VOLUME_BINDING, "pod has unbound immediate PersistentVolumeClaims",
                            why_unbound(cycle, unbound));
    supplies_survey(cycle, state->waiting);
    return state;
}

static bool is_within_reach(const Volume *volume, const Host *host)
{
    return volume_affinity_reaches(volume_affinity_on(volume, host->csi_node), host->node);
}

static void check_bound(Cycle *cycle, const State *state, const Host *host)
{
    SPAN_EACH (binding, state->bound) {
        if (!binding->volume || !is_within_reach(binding->volume, host)) {
            cycle_object(cycle, (Finding){binding->volume ? &unreachable : &lost, binding});
            return;
        }
    }
}

static void check_waiting(Cycle *cycle, const State *state, const Host *host)
{
    SPAN_EACH (supply, state->waiting) {
        if (is_promised_elsewhere(supply, host)) {
            cycle_object(cycle, (Finding){&no_volume, supply});
            return;
        }
    }
    SPAN_EACH (supply, state->waiting) {
        if (bitset_has(supply->matched, host->slot))
            continue;
        bool can_provision = bitset_has(supply->provisionable, host->slot);
        if (!can_provision || !bitset_has(supply->with_capacity, host->slot)) {
            cycle_object(cycle, (Finding){can_provision ? &no_capacity : &no_volume, supply});
            return;
        }
    }
}

/* As upstream, it names the first bound claim that fails, and the first waiting one. */
static void filter(Cycle *cycle, const void *state, const Site *site)
{
    check_bound(cycle, state, site->host);
    check_waiting(cycle, state, site->host);
}

static void narrow(Cycle *cycle, const void *untyped, Bitset nodes)
{
    const State *state = untyped;
    SPAN_EACH (binding, state->bound) {
        if (!binding->volume) {
            bitset_clear(nodes);
        } else if (!binding->volume->in_tree_plugin) {
            keep_reached(cycle, nodes, binding->volume);
        } else {
            BITSET_EACH (slot, nodes)
                bitset_put(nodes, slot, is_within_reach(binding->volume, &cycle->cluster->hosts[slot]));
        }
    }
    SPAN_EACH (supply, state->waiting) {
        Bitset served = bitset_clone(cycle->arena, supply->provisionable);
        bitset_intersect(served, supply->with_capacity);
        bitset_unite(served, supply->matched);
        bitset_intersect(nodes, served);
        if (*supply->claim->selected_node) {
            BITSET_EACH (slot, nodes)
                bitset_put(nodes, slot, !is_promised_elsewhere(supply, &cycle->cluster->hosts[slot]));
        }
    }
}

VolumeChoices volume_binding_choices(const void *state, const Host *host, Arena *arena)
{
    VolumeChoices choices = {0};
    if (!state)
        return choices;
    SPAN_EACH (supply, ((const State *)state)->waiting)
        span_append(arena, choices,
                    (VolumeChoice){supply->claim, supply->volumes ? supply->volumes[host->slot] : NULL});
    return choices;
}

const Plugin volume_binding_plugin = {
    .basis = BASIS_CLUSTER,
    .study_filter = study_volumes,
    .prepare_filter = prepare,
    .filter = filter,
    .narrow = narrow,
    .ignores_residents = true,
    .reports_every_finding = true,
};
