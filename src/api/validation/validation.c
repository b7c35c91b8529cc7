#include "api/validation/validation.h"

#include "api/pod.h"
#include "api/validation/areas.h"
#include "base/text.h"

typedef struct {
    const char *kind;
    const Rule *rules;
    Syntax *name;       /* NULL for a subdomain. */
    bool any_finalizer; /* Most kinds insist that a finalizer has a domain. */
} KindRules;

#define ANY_NAME .name = syntax_path_segment

/* The most numerous kinds come first. */
static const KindRules kinds[] = {
    {"Pod", pod_rules},
    {"Node", node_rules},
    {"Deployment", deployment_rules},
    {"ReplicaSet", replica_set_rules},
    {"StatefulSet", stateful_set_rules, syntax_dns_label},
    {"DaemonSet", daemon_set_rules},
    {"ReplicationController", replication_controller_rules},
    {"ControllerRevision", revision_rules},
    {"Job", job_rules},
    {"CronJob", cron_job_rules},
    {"HorizontalPodAutoscaler", autoscaler_rules},
    {"PodDisruptionBudget", budget_rules, ANY_NAME, .any_finalizer = true},
    {"PodTemplate", RULES({"template", .check = check_template})},
    {"Service", service_rules, syntax_service_name},
    {"Namespace", namespace_rules, syntax_dns_label},
    {"PriorityClass", priority_class_rules},
    {"RuntimeClass", runtime_class_rules, .any_finalizer = true},
    {"LimitRange", limit_range_rules},
    {"ResourceQuota", quota_rules},
    {"PersistentVolumeClaim", claim_rules},
    {"PersistentVolume", volume_rules},
    {"StorageClass", storage_class_rules},
    {"CSIDriver", csi_driver_rules},
    {"CSINode", csi_node_rules},
    {"CSIStorageCapacity", storage_capacity_rules},
    {"VolumeAttachment", attachment_rules},
    {"ConfigMap", config_map_rules},
    {"Secret", secret_rules},
    {"ServiceAccount"},
    {"Lease", RULES({"spec", MEMBERS({"leaseDurationSeconds", AT_LEAST(1)}, {"leaseTransitions", COUNT})}),
     .any_finalizer = true},
    {"Endpoints", endpoints_rules},
    {"EndpointSlice", endpoint_slice_rules, .any_finalizer = true},
    {"Ingress", ingress_rules},
    {"NetworkPolicy", network_policy_rules},
    {"Role", role_rules, ANY_NAME},
    {"ClusterRole", role_rules, ANY_NAME},
    {"RoleBinding", role_binding_rules, ANY_NAME},
    {"ClusterRoleBinding", role_binding_rules, ANY_NAME},
    {"APIService", NULL, ANY_NAME, .any_finalizer = true},
    {"CertificateSigningRequest", NULL, ANY_NAME, .any_finalizer = true},
    {"Event", event_rules, ANY_NAME, .any_finalizer = true},
    {"IPAddress", NULL, ANY_NAME, .any_finalizer = true},
};

static const KindRules *rules_of(const char *kind)
{
    static const KindRules other = {.any_finalizer = true};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (text_equal(kinds[i].kind, kind))
            return &kinds[i];
    }
    return &other;
}

static Syntax *name_syntax(const KindRules *kind)
{
    return kind->name ? kind->name : syntax_subdomain;
}

static void check_object(const Checker *checker, const Resource *resource)
{
    const KindRules *kind = rules_of(resource->kind);
    const Field *root = &(Field){.value = checker->object}, *metadata = FIELD(root, "metadata");
    if (g_str_has_suffix(resource->kind, "Review"))
        return; /* A question to the server, which is never stored and needs no name. */
    check_names(checker, metadata, name_syntax(kind));
    check_members(checker, metadata, metadata_rules);
    if (!kind->any_finalizer)
        check_rule(checker, FIELD(metadata, "finalizers"), &(Rule){.syntax = syntax_finalizer});
    if (kind->rules)
        check_members(checker, root, kind->rules);
}

void validation_check_new(Arena *arena, const Resource *resource, const Value *object, Faults *faults)
{
    check_object(&(Checker){.arena = arena, .faults = faults, .object = object}, resource);
}

static const char *identify(Arena *arena, const Fault *fault)
{
    return arena_printf(arena, "%s %s", fault->field, fault->message);
}

typedef void ObjectCheck(const Checker *checker, const Resource *resource);

/* Takes back those errors, from the first new one on, that checker->old has too. */
static void forgive_old_errors(const Checker *checker, const Resource *resource, ObjectCheck *check, size_t first)
{
    g_auto(Faults) of_old = {0};
    check(&(Checker){checker->arena, &of_old, checker->old, checker->old}, resource);
    g_auto(Seen) forgiven = {0};
    SPAN_EACH (fault, of_old.errors)
        seen_add(&forgiven, identify(checker->arena, fault), checker->old);
    FaultList *errors = &checker->faults->errors;
    size_t kept = first;
    for (size_t i = first; i < errors->n; i++) {
        if (!seen_find(&forgiven, identify(checker->arena, &errors->items[i])))
            errors->items[kept++] = errors->items[i];
    }
    errors->n = kept;
}

static void check_news(const Checker *checker, const Resource *resource, ObjectCheck *check)
{
    size_t first = checker->faults->errors.n;
    check(checker, resource);
    if (checker->faults->errors.n > first)
        forgive_old_errors(checker, resource, check, first);
}

void validation_check_update(Arena *arena, const Resource *resource, const Value *object, const Value *old,
                             Faults *faults)
{
    const Checker checker = {arena, faults, object, old};
    check_news(&checker, resource, check_object);
    check_immutable(&checker, &(Field){.value = object}, resource->kind);
}

static void check_metadata_and_status(const Checker *checker, const Resource *resource)
{
    const Field *root = &(Field){.value = checker->object};
    check_members(checker, FIELD(root, "metadata"), metadata_rules);
    check_status(checker, FIELD(root, "status"), resource->kind);
    if (g_str_equal(resource->kind, "Pod"))
        check_sealed_annotations(checker, FIELD(FIELD(root, "metadata"), "annotations"),
                                 value_at(checker->old, "metadata.annotations"));
}

void validation_check_part(Arena *arena, const Resource *resource, const char *subresource, const Value *object,
                           const Value *old, Faults *faults)
{
    const Checker checker = {arena, faults, object, old};
    const Field *spec = FIELD(&(Field){.value = object}, "spec");
    check_news(&checker, resource, g_str_equal(subresource, "status") ? check_metadata_and_status : check_object);
    if (g_str_equal(subresource, "ephemeralcontainers"))
        check_ephemeral_change(&checker, spec);
    else if (g_str_equal(subresource, "resize"))
        check_resize(&checker, spec);
}

/* The claim of such a volume is named after the pod, so whether the spec is valid depends on that name. */
static bool has_ephemeral_volume(const Pod *pod)
{
    SPAN_EACH (claim, pod->spec->claims) {
        if (claim->is_ephemeral)
            return true;
    }
    return false;
}

/* known is a valid set with the same keys, or NULL. */
static bool accepts_identity(Kind kind, const ReplicaIdentity *identity, const LabelSet *known)
{
    const LabelSet *labels = identity->labels;
    for (size_t i = 0; labels != known && i < labels->n; i++) {
        Symbol value = labels->items[i].value;
        if ((!known || value != known->items[i].value) && syntax_label_value(value))
            return false;
    }
    return !name_syntax(rules_of(kind_name(kind)))(identity->name) &&
           (!*identity->node || !syntax_subdomain(identity->node));
}

bool validation_accepts_replica(const Object *model, const ReplicaIdentity *identity)
{
    if (model->kind == KIND_POD && has_ephemeral_volume((const Pod *)model))
        return false;
    return accepts_identity(model->kind, identity, model->labels);
}

static void add_local_parts(Arena *arena, LocalParts *parts, const Value *map, const Rule *rules)
{
    VALUE_EACH (member, map) {
        const Rule *rule = rule_for(rules, member->key);
        if (rule && rule->is_local)
            span_append(arena, *parts, (LocalPart){member, rule});
    }
}

LocalParts validation_local_parts(Arena *arena, const Value *pod)
{
    const Value *spec = value_get(pod, "spec");
    LocalParts parts = {0};
    VALUE_EACH (volume, value_get(spec, "volumes")) {
        if (value_get(volume, "ephemeral"))
            return parts;
    }
    add_local_parts(arena, &parts, spec, pod_spec_rules);
    VALUE_EACH (container, value_get(spec, "containers"))
        add_local_parts(arena, &parts, container, container_rules);
    VALUE_EACH (container, value_get(spec, "initContainers"))
        add_local_parts(arena, &parts, container, container_rules);
    return parts;
}

bool validation_accepts_variant(Arena *arena, const Value *pod, LocalParts parts, const ReplicaIdentity *identity)
{
    g_auto(Faults) faults = {0};
    /* It names no claims, so a container that uses one is left to the whole check. */
    const PodContext context = {.spec = value_get(pod, "spec"), .name = identity->name};
    const Checker checker = {.arena = arena, .faults = &faults, .object = pod, .pod = &context};
    SPAN_EACH (part, parts)
        check_rule(&checker, &(Field){.value = part->value}, part->rule);
    return faults.errors.n + faults.warnings.n == 0 && accepts_identity(KIND_POD, identity, NULL);
}
