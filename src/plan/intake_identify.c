#include "plan/intake_identify.h"

#include "base/spelling.h"

typedef struct {
    const char *api_version;
    const char *kind; /* NULL for the rest of that version. */
    const char *release;
} Removal;

static const Removal removals[] = {
    {"admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration", "1.22"},
    {"admissionregistration.k8s.io/v1beta1", "ValidatingWebhookConfiguration", "1.22"},
    {"apiextensions.k8s.io/v1beta1", NULL, "1.22"},
    {"apiregistration.k8s.io/v1beta1", NULL, "1.22"},
    {"apps/v1beta1", NULL, "1.16"},
    {"apps/v1beta2", NULL, "1.16"},
    {"authentication.k8s.io/v1beta1", "TokenReview", "1.22"},
    {"authorization.k8s.io/v1beta1", NULL, "1.22"},
    {"autoscaling/v2beta1", NULL, "1.25"},
    {"autoscaling/v2beta2", NULL, "1.26"},
    {"batch/v1beta1", NULL, "1.25"},
    {"batch/v2alpha1", NULL, "1.21"},
    {"certificates.k8s.io/v1beta1", "CertificateSigningRequest", "1.22"},
    {"coordination.k8s.io/v1beta1", "Lease", "1.22"},
    {"discovery.k8s.io/v1beta1", NULL, "1.25"},
    {"events.k8s.io/v1beta1", NULL, "1.25"},
    {"extensions/v1beta1", "Ingress", "1.22"},
    {"extensions/v1beta1", NULL, "1.16"},
    {"flowcontrol.apiserver.k8s.io/v1beta1", NULL, "1.26"},
    {"flowcontrol.apiserver.k8s.io/v1beta2", NULL, "1.29"},
    {"flowcontrol.apiserver.k8s.io/v1beta3", NULL, "1.32"},
    {"networking.k8s.io/v1beta1", "Ingress", "1.22"},
    {"networking.k8s.io/v1beta1", "IngressClass", "1.22"},
    {"node.k8s.io/v1beta1", NULL, "1.25"},
    {"policy/v1beta1", NULL, "1.25"},
    {"rbac.authorization.k8s.io/v1beta1", NULL, "1.22"},
    {"scheduling.k8s.io/v1beta1", NULL, "1.22"},
    {"storage.k8s.io/v1beta1", "CSIDriver", "1.22"},
    {"storage.k8s.io/v1beta1", "CSINode", "1.22"},
    {"storage.k8s.io/v1beta1", "CSIStorageCapacity", "1.27"},
    {"storage.k8s.io/v1beta1", "StorageClass", "1.22"},
    {"storage.k8s.io/v1beta1", "VolumeAttachment", "1.22"},
};

typedef struct {
    const char *api_version, *group, *kind;
    const Field *api_version_field, *kind_field;
} Claimed;

static const char *release_of_removal(const Claimed *claimed)
{
    for (const Removal *removal = removals; removal < removals + G_N_ELEMENTS(removals); removal++) {
        if (g_str_equal(removal->api_version, claimed->api_version) &&
            (!removal->kind || g_str_equal(removal->kind, claimed->kind)))
            return removal->release;
    }
    return NULL;
}

/* The preferred version of kind: in group if it is there, else in any. */
static const Resource *built_in(const char *kind, const char *group)
{
    const Resource *found = NULL;
    for (const Resource *resource = schema_resources; resource < schema_resources + schema_n_resources; resource++) {
        if (resource->is_preferred && g_str_equal(resource->kind, kind) &&
            (!found || g_str_equal(resource->group, group)))
            found = resource;
    }
    return found;
}

static bool is_built_in_group(const char *group)
{
    for (size_t i = 0; i < schema_n_resources; i++) {
        if (g_str_equal(schema_resources[i].group, group))
            return true;
    }
    return g_str_equal(group, "extensions");
}

static const Resource *misspelt_kind(const Claimed *claimed)
{
    const Resource *named = schema_resource_named(claimed->kind);
    if (named)
        return named;
    Spelling spelling = {.typed = claimed->kind};
    for (size_t i = 0; i < schema_n_resources; i++)
        spelling_consider(&spelling, schema_resources[i].kind);
    return spelling.best ? built_in(spelling.best, claimed->group) : NULL;
}

/* The group of a custom resource always has a dot, and x-k8s.io is a real home of such groups. */
static bool misses_group(Arena *arena, const char *group, const Resource *resource)
{
    if (!strchr(group, '.') || is_built_in_group(group))
        return true;
    return g_str_equal(group, arena_printf(arena, "%s.k8s.io", *resource->group ? resource->group : "core")) ||
           (spelling_distance(group, resource->group) <= 2 && !g_str_has_suffix(group, ".x-k8s.io"));
}

static void report_version(const Claimed *claimed, const Resource *resource, Faults *faults)
{
    const char *release = release_of_removal(claimed);
    if (release)
        fault_error(faults, claimed->api_version_field, "%s %s was removed in Kubernetes %s: use %s",
                    claimed->api_version, claimed->kind, release, resource->api_version);
    else
        fault_error(faults, claimed->api_version_field, "Kubernetes 1.34 serves no %s in `%s`: did you mean `%s`?",
                    claimed->kind, claimed->api_version, resource->api_version);
}

static bool holds_containers(const Value *value)
{
    if (value_is(value_get(value, "containers"), VALUE_LIST))
        return true;
    VALUE_EACH (child, value) {
        if (holds_containers(child))
            return true;
    }
    return false;
}

/* Most custom resources have no bearing on pods. One that plainly has must not pass in silence. */
static void report_custom(const Claimed *claimed, const Value *spec, Faults *faults)
{
    if (holds_containers(spec))
        fault_warning(faults, claimed->kind_field,
                      "passed over: berth does not run its controller, so no pod is made from its template");
    else if (value_get(spec, "scaleTargetRef") || g_str_equal(claimed->kind, "VerticalPodAutoscaler"))
        fault_warning(faults, claimed->kind_field,
                      "passed over: berth does not run autoscalers, so its target keeps its replicas and requests");
}

static void report_kind(const Claimed *claimed, Faults *faults)
{
    const Value *object = claimed->kind_field->parent->value;
    bool is_ours = is_built_in_group(claimed->group), could_be_custom = strchr(claimed->group, '.');
    if (g_str_equal(claimed->kind, "KubeSchedulerConfiguration"))
        fault_warning(faults, claimed->kind_field, "passed over: give a scheduler's configuration with --config");
    if (!is_ours && could_be_custom) {
        report_custom(claimed, value_get(object, "spec"), faults);
        return;
    }
    const Resource *meant = misspelt_kind(claimed);
    if (is_ours && g_str_equal(claimed->kind, "PodSecurityPolicy"))
        fault_error(faults, claimed->api_version_field,
                    "PodSecurityPolicy was removed in Kubernetes 1.25: Pod Security Admission replaces it");
    else if (is_ours && g_str_equal(claimed->kind, "Status"))
        fault_error(faults, claimed->kind_field, "this is an API server's reply, not an object: %s",
                    value_text_at(object, "message"));
    else if (meant && (!could_be_custom || g_str_equal(meant->group, claimed->group)))
        fault_error(faults, claimed->kind_field, "unknown kind `%s`: did you mean `%s`?", claimed->kind, meant->kind);
    else if (is_ours && could_be_custom)
        fault_warning(faults, claimed->kind_field, "passed over: by default Kubernetes 1.34 serves no %s in `%s`",
                      claimed->kind, claimed->api_version);
    else if (is_ours)
        fault_error(faults, claimed->kind_field, "Kubernetes 1.34 serves no %s in `%s`", claimed->kind,
                    claimed->api_version);
}

static bool is_given(const Field *field, Faults *faults)
{
    if (*value_text(field->value))
        return true;
    if (field->value) {
        fault_error(faults, field, "must be a string that is not empty");
        return false;
    }
    VALUE_EACH (member, field->parent->value) {
        if (spelling_distance(member->key, field->key) <= 1 && !g_str_equal(member->key, field->key)) {
            fault_error(faults, &(Field){field->parent, member, member->key, 0}, "unknown field: did you mean `%s`?",
                        field->key);
            return false;
        }
    }
    fault_error(faults, field, "required: every Kubernetes object has an apiVersion and a kind");
    return false;
}

static const Resource *identify_unserved(const Claimed *claimed, bool is_stored, Arena *arena, Faults *faults)
{
    const Resource *resource = built_in(claimed->kind, claimed->group);
    if (resource && is_stored && (g_str_equal(resource->group, claimed->group) || release_of_removal(claimed)))
        return resource;
    if (resource && misses_group(arena, claimed->group, resource))
        report_version(claimed, resource, faults);
    else if (!resource && !is_stored)
        report_kind(claimed, faults);
    return NULL;
}

const Resource *intake_identify(const Value *object, bool is_stored, Arena *arena, Faults *faults)
{
    const Field root = {.value = object};
    if (!value_is(object, VALUE_MAP)) {
        fault_error(faults, &root, "a Kubernetes object is a map, with an apiVersion and a kind");
        return NULL;
    }
    Claimed claimed = {.api_version_field = FIELD(&root, "apiVersion"), .kind_field = FIELD(&root, "kind")};
    bool has_version = is_given(claimed.api_version_field, faults), has_kind = is_given(claimed.kind_field, faults);
    if (!has_version || !has_kind)
        return NULL;
    claimed.api_version = value_text(claimed.api_version_field->value);
    claimed.kind = value_text(claimed.kind_field->value);
    const Resource *resource = schema_resource(claimed.api_version, claimed.kind);
    if (resource)
        return resource;
    const char *slash = strchr(claimed.api_version, '/');
    claimed.group = arena_strndup(arena, claimed.api_version, slash ? slash - claimed.api_version : 0);
    return identify_unserved(&claimed, is_stored, arena, faults);
}
