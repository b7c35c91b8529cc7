/* Remedies that loosen a rule in a pod's spec. */
#include "control/documents.h"
#include "control/nodes/condition_taints.h"
#include "plan/fixes/remedy.h"
#include "plan/step.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"

enum { COST_OF_A_RESERVED_NODE = 15, COST_OF_DROPPING = 10, HEAVIEST_WEIGHT = 100 };

/* Adds a clause that ends in the subject's name. Returns false when the proposal has it already. */
static bool say(Proposal *proposal, const Scene *scene, Clause clause)
{
    clause.text = arena_printf(scene->arena, "%s in %s", clause.text, scene_name(scene));
    return proposal_add(scene->arena, proposal, clause);
}

/* The control plane and the nodes with devices are tainted for a good reason. */
static bool is_reserved_for_others(const Scene *scene, const Taint *taint)
{
    SPAN_EACH (amount, scene->node->allocatable) {
        if (resource_is_extended(amount->name) && amount->value > 0)
            return amounts_get(scene->pod->spec->requests, amount->name) == 0;
    }
    return g_str_has_prefix(taint->key, "node-role.kubernetes.io/");
}

static bool tolerate(Proposal *proposal, const Scene *scene, const Taint *taint, const Pod *only)
{
    Arena *arena = scene->arena;
    if (taint_is_transient(taint->key))
        return false;
    Clause clause = {
        CHANGE_TOLERATE,
        .text = arena_printf(arena, "let %s tolerate the taint %s",
                             only ? arena_printf(arena, "pod %s", only->meta.name) : scene_name(scene),
                             taint_format(arena, taint)),
        .surcharge = is_reserved_for_others(scene, taint) ? COST_OF_A_RESERVED_NODE : 0,
        .caveat = only ? "Later pods of its owner need the toleration in their template." : NULL,
    };
    if (!proposal_add(arena, proposal, clause))
        return true;
    Value *spec = only ? proposal_amendment(arena, proposal, &only->meta)->after : scene_spec(scene, proposal);
    Value *toleration = value_append(value_ensure(arena, spec, "tolerations", VALUE_LIST), value_new(arena, VALUE_MAP));
    value_set_text(arena, toleration, "key", taint->key);
    value_set_text(arena, toleration, "operator", *taint->value ? "Equal" : "Exists");
    if (*taint->value)
        value_set_text(arena, toleration, "value", taint->value);
    value_set_text(arena, toleration, "effect", effect_name(taint->effect));
    return true;
}

bool remedy_tolerate(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    return tolerate(proposal, scene, culprit->taint, NULL);
}

/* A Job's template cannot change, but a toleration can be added to its pod. */
bool remedy_tolerate_in_place(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    return scene->pod && subject_is(scene->subject, KIND_JOB) && subject_may_name(scene->subject, scene->pod) &&
           tolerate(proposal, scene, culprit->taint, scene->pod);
}

bool remedy_ungate(Proposal *proposal, const Scene *scene, G_GNUC_UNUSED const Culprit *culprit)
{
    Arena *arena = scene->arena;
    const Pod *pod = scene->pod;
    if (!pod || pod->spec->gates.n == 0)
        return false;
    const Workload *workload = scene->subject->workload;
    bool is_in_template = workload && value_at(template_of(arena, &workload->meta), "spec.schedulingGates");
    bool is_named = subject_may_name(scene->subject, pod);
    bool in_place = !is_in_template || (subject_is(scene->subject, KIND_JOB) && is_named);
    if (in_place && !is_named)
        return false;
    const char *gates = pod->spec->gates.n == 1 ? arena_printf(arena, "gate %s", pod->spec->gates.items[0]) : "gates";
    const char *holder = in_place ? arena_printf(arena, "pod %s", pod->meta.name) : scene_name(scene);
    value_remove(in_place ? proposal_amendment(arena, proposal, &pod->meta)->after : scene_spec(scene, proposal),
                 "schedulingGates");
    return proposal_add(
        arena, proposal,
        (Clause){CHANGE_UNGATE, .text = arena_printf(arena, "remove the scheduling %s from %s", gates, holder),
                 .caveat = "A gate is usually removed by the controller that set it, when it is ready."});
}

bool remedy_drop_selector(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    Value *selector = value_get(scene_spec(scene, proposal), "nodeSelector");
    const Value *dropped = selector ? value_remove(selector, culprit->key) : NULL;
    const char *text = arena_printf(scene->arena, "drop the nodeSelector %s=%s", culprit->key, value_text(dropped));
    return dropped && say(proposal, scene, (Clause){CHANGE_RELAX, .text = text, .surcharge = COST_OF_DROPPING});
}

static void prefer(Arena *arena, Value *affinity, const char *key, const Value *term)
{
    Value *preference = value_append(value_ensure(arena, affinity, PREFERRED, VALUE_LIST), value_new(arena, VALUE_MAP));
    value_set_int(arena, preference, "weight", HEAVIEST_WEIGHT);
    value_add(preference, key, value_copy(arena, term));
}

bool remedy_prefer_nodes(Proposal *proposal, const Scene *scene, G_GNUC_UNUSED const Culprit *culprit)
{
    Value *affinity = value_at(scene_spec(scene, proposal), "affinity.nodeAffinity");
    const Value *required = affinity ? value_remove(affinity, REQUIRED) : NULL;
    VALUE_EACH (term, value_get(required, "nodeSelectorTerms"))
        prefer(scene->arena, affinity, "preference", term);
    return required &&
           say(proposal, scene, (Clause){CHANGE_RELAX, .text = "make the required node affinity preferred"});
}

/* Turns required terms into preferred ones: all, or those over key that match labels. Returns whether there were any.
 */
static bool soften(Arena *arena, Value *affinity, const char *key, const Pod *matched)
{
    bool has_changed = false;
    Value *required = value_get(affinity, REQUIRED);
    VALUE_EACH (term, required) {
        Selector selector = selector_read(arena, value_get(term, "labelSelector"));
        if ((key && !value_text_is(value_get(term, "topologyKey"), key)) ||
            (matched && !selector_matches(&selector, matched->meta.labels)))
            continue;
        prefer(arena, affinity, "podAffinityTerm", term);
        value_unlink(required, term);
        has_changed = true;
    }
    if (has_changed && !required->first)
        value_remove(affinity, REQUIRED);
    return has_changed;
}

bool remedy_prefer_company(Proposal *proposal, const Scene *scene, G_GNUC_UNUSED const Culprit *culprit)
{
    return !say(proposal, scene, (Clause){CHANGE_RELAX, .text = "make the required pod affinity preferred"}) ||
           soften(scene->arena, value_at(scene_spec(scene, proposal), "affinity.podAffinity"), NULL, NULL);
}

static const char *softening_of(Arena *arena, const Culprit *culprit)
{
    return arena_printf(arena, "make the anti-affinity over %s preferred", culprit->key);
}

bool remedy_prefer_distance(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    Value *affinity = value_at(scene_spec(scene, proposal), "affinity.podAntiAffinity");
    bool has_changed = soften(scene->arena, affinity, culprit->key, culprit->pod);
    return !say(proposal, scene, (Clause){CHANGE_RELAX, .text = softening_of(scene->arena, culprit)}) || has_changed;
}

/* The old pods' rule still repels the new ones, and kube-scheduler would not notice an old one going: see scene_nudge.
 * So all have to go first. */
static bool relax_among_replicas(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    Arena *arena = scene->arena;
    const Workload *workload = scene->subject->workload;
    if (!remedy_prefer_distance(proposal, scene, culprit))
        return false;
    if (!subject_is(scene->subject, KIND_DEPLOYMENT) || workload->strategy != UPDATE_ROLLING)
        return true;
    Value *strategy = document_map(arena, proposal_amendment(arena, proposal, &workload->meta)->after, "strategy");
    value_set_text(arena, strategy, "type", "Recreate");
    value_remove(strategy, "rollingUpdate");
    proposal_add(arena, proposal,
                 (Clause){CHANGE_ROLLOUT, "", "roll it out with the strategy Recreate",
                          .caveat = "The old pods repel the new, so all go first. Set the strategy back afterwards."});
    return true;
}

bool remedy_relax_other(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    Arena *arena = scene->arena;
    const Workload *other = culprit->pod ? subject_workload_of(scene->catalog, culprit->pod) : NULL;
    bool is_foreign = other && scene->subject->is_discreet && other->meta.namespace != scene->pod->meta.namespace;
    if (!other || is_foreign || other->meta.kind == KIND_JOB)
        return false;
    if (subject_owns(scene->subject, scene->catalog, culprit->pod))
        return relax_among_replicas(proposal, scene, culprit);
    const char *text = arena_printf(arena, "%s in %s %s", softening_of(arena, culprit), kind_name(other->meta.kind),
                                    object_key(arena, &other->meta));
    Value *spec = amendment_pod_spec(proposal_amendment(arena, proposal, &other->meta));
    Clause clause = {CHANGE_RELAX_OTHER, .text = text};
    clause.caveat =
        scene_nudge(scene, proposal) ? "If an old pod was still terminating, repeat the last command." : LATE_WAKING;
    if (!proposal_add(arena, proposal, clause))
        return true;
    if (proposal->nudge && other->meta.kind >= KIND_DEPLOYMENT)
        span_append(arena, proposal->later_commands,
                    arena_printf(arena, "kubectl rollout status %s %s -n %s", kind_resource(other->meta.kind)->singular,
                                 step_quote(arena, other->meta.name), step_quote(arena, other->meta.namespace)));
    return soften(arena, value_at(spec, "affinity.podAntiAffinity"), culprit->key, scene->pod);
}

static void drop_host_port(const Value *containers, int64_t number)
{
    VALUE_EACH (container, containers) {
        VALUE_EACH (port, value_get(container, "ports")) {
            if (value_int(value_get(port, "hostPort"), 0) == number)
                value_remove(port, "hostPort");
        }
    }
}

bool remedy_drop_host_port(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    const Value *spec = scene_spec(scene, proposal);
    if (value_bool(value_get(spec, "hostNetwork"), false))
        return false;
    drop_host_port(value_get(spec, "containers"), culprit->amount);
    drop_host_port(value_get(spec, "initContainers"), culprit->amount);
    const char *text = arena_printf(scene->arena, "drop the host port %d", (int)culprit->amount);
    say(proposal, scene,
        (Clause){CHANGE_RELAX, NULL, text, COST_OF_DROPPING,
                 "Clients that use the node's address then need a Service."});
    return true;
}

static Value *find_constraint(const Value *spec, const char *key, const char *when)
{
    VALUE_EACH (constraint, value_get(spec, "topologySpreadConstraints")) {
        if (value_text_is(value_get(constraint, "topologyKey"), key) &&
            value_text_is(value_get(constraint, "whenUnsatisfiable"), when))
            return constraint;
    }
    return NULL;
}

static bool some_taint_repels(const Scene *scene)
{
    CATALOG_EACH (Node, node, catalog_all(scene->catalog, KIND_NODE)) {
        if (taints_first_repelling(node->taints, scene->pod->spec->tolerations))
            return true;
    }
    return false;
}

bool remedy_honor_taints(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    Value *constraint = find_constraint(scene_spec(scene, proposal), culprit->key, "DoNotSchedule");
    if (!constraint || value_text_is(value_get(constraint, "nodeTaintsPolicy"), "Honor") || !some_taint_repels(scene))
        return false;
    value_set_text(scene->arena, constraint, "nodeTaintsPolicy", "Honor");
    const char *text = arena_printf(scene->arena, "set nodeTaintsPolicy: Honor on the spread over %s", culprit->key);
    return say(proposal, scene, (Clause){CHANGE_HONOR_TAINTS, .text = text});
}

bool remedy_raise_skew(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    Value *constraint = find_constraint(scene_spec(scene, proposal), culprit->key, "DoNotSchedule");
    if (!constraint)
        return false;
    value_set_int(scene->arena, constraint, "maxSkew", culprit->amount);
    const char *text = arena_printf(scene->arena, "raise maxSkew over %s to %d", culprit->key, (int)culprit->amount);
    return say(proposal, scene, (Clause){CHANGE_SKEW, culprit->key, text});
}

bool remedy_schedule_anyway(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    Value *spec = scene_spec(scene, proposal), *constraint = find_constraint(spec, culprit->key, "DoNotSchedule");
    if (!constraint)
        return false;
    if (find_constraint(spec, culprit->key, "ScheduleAnyway")) /* The server allows only one such. */
        value_unlink(value_get(spec, "topologySpreadConstraints"), constraint);
    value_set_text(scene->arena, constraint, "whenUnsatisfiable", "ScheduleAnyway");
    value_remove(constraint, "minDomains");
    const char *text = arena_printf(scene->arena, "make the spread over %s ScheduleAnyway", culprit->key);
    return say(proposal, scene, (Clause){CHANGE_RELAX, .text = text});
}
