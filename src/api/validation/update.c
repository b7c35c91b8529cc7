/* What cannot change in an object that exists. */
#include "api/apparmor.h"
#include "api/pod.h"
#include "api/validation/areas.h"
#include "doc/quantity.h"

#define RECREATE "delete the object and create it again"

typedef void ChangeCheck(const Checker *checker, const Field *field, const Value *old);

static void check_same(const Checker *checker, const Field *field, const Value *old)
{
    if (!value_equal(field->value, old))
        refuse_with(FAULT_INVALID, IMMUTABLE, checker, field, "cannot be changed: " RECREATE);
}

static void check_same_once_set(const Checker *checker, const Field *field, const Value *old)
{
    if (old)
        check_same(checker, field, old);
}

static bool includes(const Value *texts, const Value *subset)
{
    g_auto(Seen) seen = {0};
    seen_add_all(&seen, texts, ITSELF);
    VALUE_EACH (text, subset) {
        if (!seen_find(&seen, value_text(text)))
            return false;
    }
    return true;
}

static void check_same_set(const Checker *checker, const Field *texts, const Value *old)
{
    if (!includes(texts->value, old) || !includes(old, texts->value))
        check_same(checker, texts, old);
}

/* Refuses each member that was changed, added or removed, but for the listed ones. */
static void check_same_except(const Checker *checker, const Field *map, const Value *old, const char *const *mutable)
{
    FIELD_EACH (member, map) {
        if (!g_strv_contains(mutable, member.key))
            check_same(checker, &member, value_get(old, member.key));
    }
    VALUE_EACH (member, old) {
        if (!g_strv_contains(mutable, member->key) && !field_has(map, member->key))
            check_same(checker, FIELD(map, member->key), member);
    }
}

/* The same for a spec that the server refuses as a whole, in the words of ban. */
static void check_spec_except(const Checker *checker, const Field *spec, const Value *old, const char *ban,
                              const char *const *mutable)
{
    Faults *faults = checker->faults;
    size_t first = faults->errors.n;
    check_same_except(checker, spec, old, mutable);
    for (size_t i = first; i < faults->errors.n; i++) {
        faults->errors.items[i].class = FAULT_FROZEN;
        faults->errors.items[i].detail = ban;
    }
}

static void check_stateful_set(const Checker *checker, const Field *spec, const Value *old)
{
    check_spec_except(
        checker, spec, old,
        "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', "
        "'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden",
        WORDS("replicas", "ordinals", "template", "updateStrategy", "revisionHistoryLimit",
              "persistentVolumeClaimRetentionPolicy", "minReadySeconds"));
}

static bool job_is_held(const Value *job)
{
    return value_bool(value_at(job, "spec.suspend"), false) && !value_at(job, "status.startTime");
}

/* Until a suspended Job first runs, where its pods go can still change. */
static void check_job_template(const Checker *checker, const Field *template, const Value *old)
{
    if (!job_is_held(checker->old)) {
        check_same(checker, template, old);
        return;
    }
    const Field *spec = FIELD(template, "spec");
    check_same_except(checker, spec, value_get(old, "spec"),
                      WORDS("affinity", "nodeSelector", "tolerations", "schedulingGates"));
    check_same_except(checker, FIELD(spec, "affinity"), value_at(old, "spec.affinity"), WORDS("nodeAffinity"));
}

static void check_completions(const Checker *checker, const Field *completions, const Value *old)
{
    const Field *spec = completions->parent;
    if (!field_is(spec, "completionMode", "Indexed"))
        check_same(checker, completions, old);
    else if (!value_equal(completions->value, old) &&
             !value_equal(completions->value, value_get(spec->value, "parallelism")))
        refuse(checker, completions, "can be changed only together with parallelism, to the same number");
}

#define POD_BAN \
    "pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`," \
    "`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations)," \
    "`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)"

static void check_pod_containers(const Checker *checker, const Field *containers, const Value *old)
{
    if (value_count(containers->value) != value_count(old)) {
        refuse_with(FAULT_FORBIDDEN, "pod updates may not add or remove containers", checker, containers,
                    "a pod cannot gain or lose containers: " RECREATE);
        return;
    }
    const Value *before = value_first(old);
    FIELD_EACH (container, containers) {
        check_spec_except(checker, &container, before, POD_BAN, WORDS("image"));
        before = before->next;
    }
}

static void check_pod_deadline(const Checker *checker, const Field *deadline, const Value *old)
{
    if (value_int(deadline->value, INT64_MAX) > value_int(old, INT64_MAX))
        refuse(checker, deadline, "can be shortened, but not lengthened or removed");
}

static void check_pod_tolerations(const Checker *checker, const Field *tolerations, const Value *old)
{
    g_auto(Seen) kept = {0};
    VALUE_EACH (toleration, tolerations->value)
        seen_add(&kept, toleration_identity(checker->arena, toleration), toleration);
    VALUE_EACH (toleration, old) {
        if (!seen_find(&kept, toleration_identity(checker->arena, toleration)))
            refuse_with(FAULT_FORBIDDEN, "existing toleration can not be modified except its tolerationSeconds",
                        checker, tolerations,
                        "a pod can gain tolerations, but the one for `%s` cannot be changed or removed",
                        value_text_at(toleration, "key"));
    }
}

static void check_pod_gates(const Checker *checker, const Field *gates, const Value *old)
{
    g_auto(Seen) before = {0};
    seen_add_all(&before, old, "name");
    FIELD_EACH (gate, gates) {
        if (!seen_find(&before, value_text_at(gate.value, "name")))
            refuse_as(FAULT_FORBIDDEN, checker, FIELD(&gate, "name"), "scheduling gates can be removed, but not added");
    }
}

static bool starts_with(const Value *list, const Value *prefix)
{
    const Value *item = value_first(list);
    VALUE_EACH (wanted, prefix) {
        if (!value_equal(item, wanted))
            return false;
        item = item->next;
    }
    return true;
}

/* A gated pod may narrow its choice of nodes. */
static void check_narrowing(const Checker *checker, const Field *spec, const Value *old)
{
    static const char *const required = "requiredDuringSchedulingIgnoredDuringExecution";
    VALUE_EACH (label, value_get(old, "nodeSelector"))
        check_same(checker, FIELD(FIELD(spec, "nodeSelector"), label->key), label);
    const Field *affinity = FIELD(spec, "affinity");
    check_same_except(checker, affinity, value_get(old, "affinity"), WORDS("nodeAffinity"));
    const Field *terms = FIELD(FIELD(FIELD(affinity, "nodeAffinity"), required), "nodeSelectorTerms");
    const Value *old_terms =
        value_get(value_get(value_at(old, "affinity.nodeAffinity"), required), "nodeSelectorTerms");
    const Value *before = value_first(old_terms);
    if (before && value_count(terms->value) != value_count(old_terms)) {
        refuse(checker, terms, "a gated pod cannot gain or lose terms");
        return;
    }
    FIELD_EACH (term, terms) {
        if (!before)
            break;
        if (!starts_with(value_get(term.value, "matchExpressions"), value_get(before, "matchExpressions")) ||
            !starts_with(value_get(term.value, "matchFields"), value_get(before, "matchFields")))
            refuse(checker, &term, "a gated pod can only add requirements to a term");
        before = before->next;
    }
}

#define POD_MUTABLE "containers", "initContainers", "activeDeadlineSeconds", "tolerations", "schedulingGates"

static void check_pod(const Checker *checker, const Field *spec, const Value *old)
{
    if (!value_get(old, "schedulingGates")) {
        check_spec_except(checker, spec, old, POD_BAN, WORDS(POD_MUTABLE));
        return;
    }
    check_spec_except(checker, spec, old, POD_BAN, WORDS(POD_MUTABLE, "nodeSelector", "affinity"));
    check_narrowing(checker, spec, old);
}

/* What to call an annotation that says how a pod is confined, or whose it is. NULL for any other. */
static const char *sealed_annotation(const char *key)
{
    if (g_str_has_prefix(key, ANNOTATION_APPARMOR_PREFIX))
        return "AppArmor annotations";
    return g_str_equal(key, ANNOTATION_MIRROR) ? "mirror pod annotation" : NULL;
}

void check_sealed_annotations(const Checker *checker, const Field *annotations, const Value *old)
{
    VALUE_EACH (before, old) {
        const char *noun = sealed_annotation(before->key);
        if (noun && !value_equal(before, value_get(annotations->value, before->key)))
            refuse_as(FAULT_FORBIDDEN, checker, FIELD(annotations, before->key), "may not remove or update %s", noun);
    }
    FIELD_EACH (annotation, annotations) {
        const char *noun = sealed_annotation(annotation.key);
        if (noun && !value_get(old, annotation.key))
            refuse_as(FAULT_FORBIDDEN, checker, &annotation, "may not add %s", noun);
    }
}

static void check_claim(const Checker *checker, const Field *spec, const Value *old)
{
    check_spec_except(
        checker, spec, old,
        "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims",
        WORDS("volumeName", "storageClassName", "resources", "volumeAttributesClassName"));
    const Field *resources = FIELD(spec, "resources"), *size = FIELD(FIELD(resources, "requests"), "storage");
    check_same_except(checker, resources, value_get(old, "resources"), WORDS("requests"));
    check_same_except(checker, size->parent, value_at(old, "resources.requests"), WORDS("storage"));
    bool is_bound = value_text_is(value_at(checker->old, "status.phase"), "Bound");
    if (!is_bound)
        check_same(checker, FIELD(spec, "volumeAttributesClassName"), value_get(old, "volumeAttributesClassName"));
    Nanos wanted = quantity_of(size->value).nanos,
          before = quantity_of(value_at(old, "resources.requests.storage")).nanos;
    if (wanted != before && !is_bound)
        refuse(checker, size, "can be changed only in a claim that is bound");
    else if (wanted < before && wanted <= quantity_of(value_at(checker->old, "status.capacity.storage")).nanos)
        refuse(checker, size, "a volume cannot shrink");
}

static void check_volume(const Checker *checker, const Field *spec, const Value *old)
{
    check_same_except(checker, spec, old,
                      WORDS("capacity", "accessModes", "claimRef", "persistentVolumeReclaimPolicy", "storageClassName",
                            "mountOptions", "nodeAffinity", "volumeAttributesClassName"));
}

static void check_cluster_ip(const Checker *checker, const Field *address, const Value *old)
{
    /* A plan allocates no addresses, so one that it left out may be any but None. */
    bool was_allocated = !old && !value_text_is(value_at(checker->old, "spec.type"), "ExternalName");
    if (address->value && (old || (was_allocated && value_text_is(address->value, "None"))) &&
        !value_equal(address->value, old))
        refuse_with(FAULT_INVALID, "may not change once set", checker, RENAMED(address, "clusterIPs"),
                    "cannot be changed: " RECREATE);
}

static void check_while_balanced(const Checker *checker, const Field *field, const Value *old)
{
    if (field_is(field->parent, "type", "LoadBalancer") &&
        value_text_is(value_at(checker->old, "spec.type"), "LoadBalancer"))
        check_same(checker, field, old);
}

/* For what the server allocates, and keeps when a manifest leaves it out. */
static void check_same_if_given(const Checker *checker, const Field *field, const Value *old)
{
    if (field->value)
        check_same_once_set(checker, field, old);
}

static void check_node_drivers(const Checker *checker, const Field *drivers, const Value *old)
{
    g_auto(Seen) before = {0};
    seen_add_all(&before, old, "name");
    FIELD_EACH (driver, drivers)
        check_same_once_set(checker, &driver, seen_find(&before, value_text_at(driver.value, "name")));
}

static void check_frozen_data(const Checker *checker, const Field *field, const Value *old)
{
    if (value_bool(value_get(checker->old, "immutable"), false) && !value_equal(field->value, old))
        refuse_with(FAULT_FORBIDDEN, IMMUTABLE " when `immutable` is set", checker, field,
                    "cannot be changed once `immutable` is true: " RECREATE);
}

/* In its newer form an event can only be repeated. A fault names the field as the older form does. */
static void check_event(const Checker *checker, const Field *field, const Value *old)
{
    static const char *const older_names[][2] = {{"note", "message"}, {"regarding", "involvedObject"}};
    const char *name = field->key;
    for (size_t i = 0; i < G_N_ELEMENTS(older_names); i++)
        name = g_str_equal(name, older_names[i][0]) ? older_names[i][1] : name;
    if (value_text_is(value_get(checker->object, "apiVersion"), "events.k8s.io/v1"))
        check_same(checker, RENAMED(field, name), old);
}

static const struct {
    const char *kind, *outer, *key; /* outer is NULL for a member of the object itself. */
    ChangeCheck *check;
} constants[] = {
    {"Deployment", "spec", "selector", check_same},
    {"ReplicaSet", "spec", "selector", check_same},
    {"DaemonSet", "spec", "selector", check_same},
    {"StatefulSet", NULL, "spec", check_stateful_set},
    {"ControllerRevision", NULL, "data", check_same},
    {"Job", "spec", "selector", check_same},
    {"Job", "spec", "template", check_job_template},
    {"Job", "spec", "completions", check_completions},
    {"Job", "spec", "completionMode", check_same},
    {"Job", "spec", "podFailurePolicy", check_same},
    {"Job", "spec", "successPolicy", check_same},
    {"Job", "spec", "backoffLimitPerIndex", check_same},
    {"Job", "spec", "managedBy", check_same},
    {"Pod", "metadata", "annotations", check_sealed_annotations},
    {"Pod", NULL, "spec", check_pod},
    {"Pod", "spec", "containers", check_pod_containers},
    {"Pod", "spec", "initContainers", check_pod_containers},
    {"Pod", "spec", "activeDeadlineSeconds", check_pod_deadline},
    {"Pod", "spec", "tolerations", check_pod_tolerations},
    {"Pod", "spec", "schedulingGates", check_pod_gates},
    {"Node", "spec", "podCIDRs", check_same_once_set},
    {"Node", "spec", "externalID", check_same},
    {"Node", "spec", "providerID", check_same_once_set},
    {"Service", "spec", "clusterIP", check_cluster_ip},
    {"Service", "spec", "loadBalancerClass", check_while_balanced},
    {"Service", "spec", "healthCheckNodePort", check_same_if_given},
    {"CSINode", "spec", "drivers", check_node_drivers},
    {"PriorityClass", NULL, "value", check_same},
    {"PriorityClass", NULL, "preemptionPolicy", check_same},
    {"RuntimeClass", NULL, "handler", check_same},
    {"ResourceQuota", "spec", "scopes", check_same_set},
    {"PersistentVolumeClaim", NULL, "spec", check_claim},
    {"PersistentVolumeClaim", "spec", "volumeName", check_same_once_set},
    {"PersistentVolumeClaim", "spec", "storageClassName", check_same_once_set},
    {"PersistentVolume", NULL, "spec", check_volume},
    {"PersistentVolume", "spec", "nodeAffinity", check_same_once_set},
    {"StorageClass", NULL, "provisioner", check_same},
    {"StorageClass", NULL, "parameters", check_same},
    {"StorageClass", NULL, "reclaimPolicy", check_same},
    {"StorageClass", NULL, "volumeBindingMode", check_same},
    {"CSIDriver", "spec", "attachRequired", check_same},
    {"CSIDriver", "spec", "volumeLifecycleModes", check_same},
    {"CSIStorageCapacity", NULL, "nodeTopology", check_same},
    {"CSIStorageCapacity", NULL, "storageClassName", check_same},
    {"VolumeAttachment", NULL, "spec", check_same},
    {"ConfigMap", NULL, "immutable", check_frozen_data},
    {"ConfigMap", NULL, "data", check_frozen_data},
    {"ConfigMap", NULL, "binaryData", check_frozen_data},
    {"Secret", NULL, "immutable", check_frozen_data},
    {"Secret", NULL, "data", check_frozen_data},
    {"Secret", NULL, "type", check_same},
    {"EndpointSlice", NULL, "addressType", check_same},
    {"Event", NULL, "regarding", check_event},
    {"Event", NULL, "related", check_event},
    {"Event", NULL, "reason", check_event},
    {"Event", NULL, "note", check_event},
    {"Event", NULL, "type", check_event},
    {"Event", NULL, "action", check_event},
    {"Event", NULL, "eventTime", check_event},
    {"Event", NULL, "reportingController", check_event},
    {"Event", NULL, "reportingInstance", check_event},
    {"ResourceClaim", NULL, "spec", check_same},
    {"ResourceClaimTemplate", NULL, "spec", check_same},
    {"VolumeAttributesClass", NULL, "driverName", check_same},
    {"VolumeAttributesClass", NULL, "parameters", check_same},
    {"IngressClass", "spec", "controller", check_same},
    {"RoleBinding", NULL, "roleRef", check_same},
    {"ClusterRoleBinding", NULL, "roleRef", check_same},
};

void check_immutable(const Checker *checker, const Field *root, const char *kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++) {
        if (!g_str_equal(constants[i].kind, kind))
            continue;
        const char *outer = constants[i].outer, *key = constants[i].key;
        const Field *map = outer ? FIELD(root, outer) : root;
        constants[i].check(checker, FIELD(map, key),
                           value_get(outer ? value_get(checker->old, outer) : checker->old, key));
    }
}
