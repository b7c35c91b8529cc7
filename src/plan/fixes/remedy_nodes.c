/* Remedies that change a node, or add some. */
#include "control/documents.h"
#include "control/nodes/condition_taints.h"
#include "control/workloads/daemon_set.h"
#include "plan/fixes/remedy.h"
#include "plan/step.h"

enum { COST_OF_OVERWRITING = 30, COST_OF_GUESSING = 30, COST_OF_A_LARGER_MACHINE = 35, DEAREST_NODE_COUNT = 10 };

bool remedy_uncordon(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    Arena *arena = scene->arena;
    const char *node = scene->node->meta.name;
    if (!scene->node->unschedulable || (culprit->taint && !g_str_equal(culprit->key, TAINT_UNSCHEDULABLE)))
        return false;
    if (proposal_add(arena, proposal, (Clause){CHANGE_UNCORDON, .text = arena_printf(arena, "uncordon %s", node)}))
        span_append(arena, proposal->commands, arena_printf(arena, "kubectl uncordon %s", step_quote(arena, node)));
    return true;
}

bool remedy_untaint(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    Arena *arena = scene->arena;
    const Taint *taint = culprit->taint;
    const char *node = scene->node->meta.name;
    if (taint_is_transient(taint->key))
        return false;
    Clause clause = {
        CHANGE_UNTAINT,
        .text = arena_printf(arena, "remove the taint %s from %s", taint_format(arena, taint), node),
        .caveat = "The taint then keeps no pod away.",
    };
    const char *removal = arena_printf(arena, "%s:%s-", taint->key, effect_name(taint->effect));
    if (proposal_add(arena, proposal, clause))
        span_append(
            arena, proposal->commands,
            arena_printf(arena, "kubectl taint nodes %s %s", step_quote(arena, node), step_quote(arena, removal)));
    return true;
}

typedef struct {
    const char *taint, *advice;
} Ailment;

static const Ailment ailments[] = {
    {TAINT_NOT_READY, "Find out why its kubelet is not Ready"},
    {TAINT_UNREACHABLE, "Get its kubelet to report again"},
    {TAINT_DISK_PRESSURE, "Free disk space or inodes on it"},
    {TAINT_MEMORY_PRESSURE, "Free memory on it"},
    {TAINT_PID_PRESSURE, "Reduce the number of its processes"},
    {TAINT_NETWORK_UNAVAILABLE, "Repair its network plugin or routes"},
};

static Value *healed(Arena *arena, const Node *node, const Ailment *ailment, NodeCondition cause)
{
    const Value *document = object_document(arena, &node->meta);
    Value *patch = value_new(arena, VALUE_MAP);
    Value *conditions = value_copy(arena, value_at(document, "status.conditions"));
    Value *condition = value_find(conditions, "type", node_condition_name(cause));
    if (condition) {
        value_set_text(arena, condition, "status", truth_name(cause == NODE_READY ? TRUTH_TRUE : TRUTH_FALSE));
        value_set(document_map(arena, patch, "status"), "conditions", conditions);
    }
    Value *taints = value_ensure(arena, document_map(arena, patch, "spec"), "taints", VALUE_LIST);
    VALUE_EACH (taint, value_at(document, "spec.taints")) {
        if (!value_text_is(value_get(taint, "key"), ailment->taint))
            value_append(taints, value_copy(arena, taint));
    }
    return patch;
}

bool remedy_heal(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    Arena *arena = scene->arena;
    const char *node = arena_strdup(arena, scene->node->meta.name);
    for (const Ailment *ailment = ailments; ailment < ailments + G_N_ELEMENTS(ailments); ailment++) {
        if (!g_str_equal(ailment->taint, culprit->key))
            continue;
        NodeCondition cause = condition_taints_cause(ailment->taint);
        const char *text = cause == NODE_READY
                               ? arena_printf(arena, "bring %s back to Ready", node)
                               : arena_printf(arena, "clear the condition %s on %s", node_condition_name(cause), node);
        const char *words = arena_printf(arena, "%s. The taint %s then goes by itself; removed by hand, it comes back.",
                                         ailment->advice, ailment->taint);
        if (proposal_add(arena, proposal, (Clause){CHANGE_HEAL, .text = text}))
            span_append(arena, proposal->chores,
                        (Chore){words, KIND_NODE, node, healed(arena, scene->node, ailment, cause)});
        return true;
    }
    return false;
}

/* Such a label states a fact about the machine, which relabelling does not change. */
static bool is_set_by_kubernetes(const char *key)
{
    return strstr(key, "kubernetes.io/") && !g_str_has_prefix(key, "node-role.") && !strstr(key, "node-restriction.");
}

/* value is NULL to remove the label. caveat is set where the value is berth's guess. */
static bool set_label(Proposal *proposal, const Scene *scene, const char *key, const char *value, const char *caveat)
{
    Arena *arena = scene->arena;
    const char *node = scene->node->meta.name, *old = labels_find(scene->node->meta.labels, key);
    if ((old && is_set_by_kubernetes(key)) || (g_str_equal(key, LABEL_HOSTNAME) && g_strcmp0(value, node) != 0))
        return false;
    const char *word = value ? arena_printf(arena, "%s=%s", key, value) : arena_printf(arena, "%s-", key);
    Clause clause = {
        CHANGE_LABEL,
        .text = value ? arena_printf(arena, "label %s with %s", node, word)
                      : arena_printf(arena, "remove the label %s from %s", key, node),
        .surcharge = (old ? COST_OF_OVERWRITING : 0) + (caveat ? COST_OF_GUESSING : 0),
        .caveat = old ? arena_printf(arena, "Pods that select %s=%s can no longer go to %s.", key, old, node) : caveat,
    };
    if (proposal_add(arena, proposal, clause))
        span_append(arena, proposal->commands,
                    arena_printf(arena, "kubectl label nodes %s %s%s", step_quote(arena, node), step_quote(arena, word),
                                 old && value ? " --overwrite" : ""));
    return true;
}

static bool satisfy(Proposal *proposal, const Scene *scene, const Requirement *requirement)
{
    const char *first = requirement->values.n ? requirement->values.items[0] : "";
    int64_t bound = g_ascii_strtoll(first, NULL, 10);
    switch (requirement->op) {
    case OP_IN:
        return set_label(proposal, scene, requirement->key, first, NULL);
    case OP_EXISTS:
        return set_label(proposal, scene, requirement->key, "true", NULL);
    case OP_NOT_IN:
    case OP_DOES_NOT_EXIST:
        return set_label(proposal, scene, requirement->key, NULL, NULL);
    case OP_GT:
    case OP_LT:
        return bound > INT64_MIN && bound < INT64_MAX &&
               set_label(proposal, scene, requirement->key,
                         arena_printf(scene->arena, "%" G_GINT64_FORMAT, bound + (requirement->op == OP_GT ? 1 : -1)),
                         NULL);
    default:
        return false;
    }
}

bool remedy_label_for_selector(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    SPAN_EACH (requirement, scene->pod->spec->node_selector) {
        if (requirement->key == culprit->key)
            return satisfy(proposal, scene, requirement);
    }
    return false;
}

static bool satisfy_term(Proposal *proposal, const Scene *scene, const NodeTerm *term)
{
    SPAN_EACH (requirement, term->fields) {
        if (!requirement_accepts(requirement, scene->node->meta.name))
            return false;
    }
    SPAN_EACH (requirement, term->labels) {
        if (!requirement_accepts(requirement, labels_get(scene->node->meta.labels, requirement->key)) &&
            !satisfy(proposal, scene, requirement))
            return false;
    }
    return term->labels.n > 0;
}

bool remedy_label_for_affinity(Proposal *proposal, const Scene *scene, G_GNUC_UNUSED const Culprit *culprit)
{
    const Proposal *best = NULL;
    SPAN_EACH (term, scene->pod->spec->node_affinity.required) {
        Proposal *attempt = proposal_copy(scene->arena, proposal);
        if (satisfy_term(attempt, scene, term) && (!best || proposal_cost(attempt) < proposal_cost(best)))
            best = attempt;
    }
    if (best)
        *proposal = *best;
    return best != NULL;
}

bool remedy_label_for_topology(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    const Object *node = &scene->node->meta;
    const char *known = g_str_equal(culprit->key, LABEL_HOSTNAME) ? node->name
                        : g_str_equal(culprit->key, LABEL_ZONE)   ? labels_find(node->labels, LABEL_BETA_ZONE)
                        : g_str_equal(culprit->key, LABEL_REGION) ? labels_find(node->labels, LABEL_BETA_REGION)
                                                                  : NULL;
    if (known)
        return set_label(proposal, scene, culprit->key, known, NULL);
    const char *slash = strrchr(culprit->key, '/');
    return set_label(proposal, scene, culprit->key,
                     arena_printf(scene->arena, "%s-1", slash ? slash + 1 : culprit->key),
                     "berth made up the value: use the real one, and label the other nodes too, or nothing is spread.");
}

/* A taint or a label that is named after a device shows where it is. */
static bool seems_to_have(const Node *node, const char *resource)
{
    const char *device = strrchr(resource, '/') + 1;
    SPAN_EACH (taint, node->taints) {
        if (strstr(taint->key, device))
            return true;
    }
    SPAN_EACH (label, *node->meta.labels) {
        if (strstr(label->key, device) || strstr(label->value, device))
            return true;
    }
    return false;
}

/* A device plugin is a DaemonSet, and one that a taint keeps away shows no error. */
static const char *suspect_daemon(const Scene *scene)
{
    Arena *arena = scene->arena;
    g_auto(Arena) scratch = {0};
    CATALOG_EACH (Workload, set, catalog_all(scene->catalog, KIND_DAEMON_SET)) {
        const PodSpec *spec = daemon_set_reach(&scratch, set).spec;
        const Taint *taint = taints_first_repelling(scene->node->taints, spec->tolerations);
        bool is_choosy = spec->node_selector.n > 0 || spec->node_affinity.required.given;
        if (taint && is_choosy && pod_spec_selects_node(spec, scene->node))
            return arena_printf(arena,
                                " DaemonSet %s selects the node but does not tolerate its taint %s: if that is "
                                "the plugin, add the toleration.",
                                object_key(arena, &set->meta), taint_format(arena, taint));
    }
    return "";
}

static bool any_node_has(const Catalog *catalog, const char *resource, int64_t amount)
{
    CATALOG_EACH (Node, node, catalog_all(catalog, KIND_NODE)) {
        if (amounts_get(node->allocatable, resource) >= amount)
            return true;
    }
    return false;
}

bool remedy_grow_node(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    Arena *arena = scene->arena;
    const char *node = arena_strdup(arena, scene->node->meta.name), *resource = arena_strdup(arena, culprit->key);
    bool is_pods = g_str_equal(resource, "pods"), is_daemon = scene->pod->meta.owner.kind == KIND_DAEMON_SET;
    int64_t has = amounts_get(scene->node->allocatable, resource);
    int64_t need = is_pods ? (is_daemon ? 1 : standing_shortfall(scene->standing))
                           : amounts_get(scene->pod->spec->requests, resource);
    int64_t wanted;
    if (__builtin_add_overflow(has - culprit->amount, need, &wanted))
        return false;
    Quantity quantity = {wanted * (g_str_equal(resource, "cpu") ? NANOS_PER_MILLI : NANOS_PER_UNIT),
                         wanted % (1 << 20) ? QUANTITY_DECIMAL : QUANTITY_BINARY};
    const char *amount = quantity_format(arena, quantity), *words;
    Clause clause = {CHANGE_GROW_NODE, arena_printf(arena, "%s %s", node, resource)};
    if (is_pods) {
        clause.text = arena_printf(arena, "raise maxPods on %s to %s", node, amount);
        words = arena_printf(arena,
                             "Set maxPods: %s in the kubelet's configuration on %s, and restart the kubelet. "
                             "The node needs as many pod addresses.",
                             amount, node);
    } else if (has == 0 && resource_is_extended(resource) && seems_to_have(scene->node, resource)) {
        clause.text = arena_printf(arena, "have %s advertise %s %s", node, amount, resource);
        words =
            arena_printf(arena, "Get the device plugin for %s running on %s.%s", resource, node, suspect_daemon(scene));
    } else if (is_daemon || !any_node_has(scene->catalog, resource, need)) {
        clause.text = arena_printf(arena, "give %s %s of allocatable %s", node, amount, resource);
        clause.surcharge = COST_OF_A_LARGER_MACHINE;
        words = arena_printf(arena, "Move %s to a machine that offers pods at least %s of %s.", node, amount, resource);
    } else {
        return false;
    }
    Value *patch = value_new(arena, VALUE_MAP);
    value_set_text(arena, document_map(arena, patch, "status.allocatable"), resource, amount);
    if (proposal_add(arena, proposal, clause))
        span_append(arena, proposal->chores, (Chore){words, KIND_NODE, node, patch});
    return true;
}

/* How many such pods the node would take if it were empty, by their requests alone. */
static int64_t capacity_of(const Node *node, const PodSpec *spec)
{
    int64_t capacity = amounts_get(node->allocatable, "pods");
    SPAN_EACH (request, spec->requests) {
        if (request->value > 0)
            capacity = MIN(capacity, amounts_get(node->allocatable, request->name) / request->value);
    }
    return capacity;
}

void remedy_set_new_nodes(Arena *arena, Proposal *proposal, int64_t count)
{
    proposal->new_nodes = count;
    const char *text = arena_printf(arena, "add %" G_GINT64_FORMAT " node%s like %s", count, count == 1 ? "" : "s",
                                    proposal->model_node);
    proposal_add(arena, proposal, (Clause){CHANGE_ADD_NODES, "", text, (int)MIN(count, DEAREST_NODE_COUNT)});
}

/* It starts from the fewest that could do. The search adds more while pods are left over. */
bool remedy_add_nodes(Proposal *proposal, const Scene *scene, G_GNUC_UNUSED const Culprit *culprit)
{
    bool changes_nodes = proposal->commands.n + proposal->chores.n + proposal->later_commands.n > 0;
    if (changes_nodes || scene->pod->meta.owner.kind == KIND_DAEMON_SET)
        return false;
    const Node *model = scene->alike.items[0];
    int64_t capacity = 1;
    SPAN_EACH (node, scene->alike) {
        int64_t its_capacity = capacity_of(*node, scene->pod->spec);
        model = its_capacity > capacity ? *node : model;
        capacity = MAX(capacity, its_capacity);
    }
    proposal->model_node = arena_strdup(scene->arena, model->meta.name);
    remedy_set_new_nodes(scene->arena, proposal, (standing_shortfall(scene->standing) - 1) / capacity + 1);
    return true;
}
