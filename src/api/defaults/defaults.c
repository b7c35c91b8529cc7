#include "api/defaults/defaults.h"

#include "api/defaults/preset.h"
#include "api/workload.h"

static const Preset *const presets_of_kind[KIND_OTHER + 1] = {
    [KIND_NAMESPACE] = namespace_presets,
    [KIND_PRIORITY_CLASS] = priority_class_presets,
    [KIND_LIMIT_RANGE] = limit_range_presets,
    [KIND_RESOURCE_QUOTA] = quota_presets,
    [KIND_STORAGE_CLASS] = storage_class_presets,
    [KIND_CSI_DRIVER] = csi_driver_presets,
    [KIND_VOLUME_ATTACHMENT] = attachment_presets,
    [KIND_VOLUME] = volume_presets,
    [KIND_CLAIM] = claim_presets,
    [KIND_NODE] = node_presets,
    [KIND_SERVICE] = service_presets,
    [KIND_REPLICATION_CONTROLLER] = replication_controller_presets,
    [KIND_REPLICA_SET] = replica_set_presets,
    [KIND_DEPLOYMENT] = deployment_presets,
    [KIND_STATEFUL_SET] = stateful_set_presets,
    [KIND_DAEMON_SET] = daemon_set_presets,
    [KIND_JOB] = job_presets,
    [KIND_CRON_JOB] = cron_job_presets,
    [KIND_AUTOSCALER] = autoscaler_presets,
    [KIND_POD] = pod_presets,
};

static const struct {
    const char *kind;
    const Preset *presets;
} presets_of_other[] = {
    {"Secret", secret_presets},
    {"RoleBinding", role_binding_presets},
    {"ClusterRoleBinding", role_binding_presets},
    {"NetworkPolicy", network_policy_presets},
    {"IngressClass", PRESETS({"spec", WITHIN(PRESETS({"parameters", WITHIN(PRESETS({"scope", TEXT("Cluster")}))}))})},
    {"Endpoints", PRESETS({"subsets", WITHIN(PRESETS({"ports", WITHIN(PRESETS({"protocol", TEXT("TCP")}))}))})},
    {"EndpointSlice", PRESETS({"ports", WITHIN(PRESETS({"name", TEXT("")}, {"protocol", TEXT("TCP")}))})},
    {"PodTemplate", PRESETS({"template", ENSURE(template_presets)})},
    {"ValidatingWebhookConfiguration", validating_webhook_presets},
    {"MutatingWebhookConfiguration", mutating_webhook_presets},
    {"ValidatingAdmissionPolicy", admission_policy_presets},
    {"ValidatingAdmissionPolicyBinding", policy_binding_presets},
    {"APIService", api_service_presets},
    {"ResourceClaim", resource_claim_presets},
    {"ResourceClaimTemplate", PRESETS({"spec", WITHIN(resource_claim_presets)})},
    {"FlowSchema", flow_schema_presets},
    {"PriorityLevelConfiguration", priority_level_presets},
};

void defaults_apply(Arena *arena, Kind kind, Value *object)
{
    presets_apply(arena, presets_of_kind[kind], object);
}

void defaults_apply_resource(Arena *arena, const Resource *resource, Value *object)
{
    Kind kind = kind_named(resource->kind);
    defaults_apply(arena, kind, object);
    for (size_t i = 0; kind == KIND_OTHER && i < G_N_ELEMENTS(presets_of_other); i++) {
        if (g_str_equal(resource->kind, presets_of_other[i].kind))
            presets_apply(arena, presets_of_other[i].presets, object);
    }
}

void defaults_apply_sent(Arena *arena, const Resource *resource, Value *object)
{
    const Preset daemon_set_metadata[] = {{"annotations", ENSURE(PRESETS({ANNOTATION_TEMPLATE_GENERATION, TEXT("0")}))},
                                          {0}};
    Kind kind = kind_named(resource->kind);
    if (kind == KIND_SERVICE)
        presets_apply(arena, sent_service_presets, object);
    else
        defaults_apply_resource(arena, resource, object);
    if (kind == KIND_DAEMON_SET)
        presets_apply(arena, daemon_set_metadata, value_get(object, "metadata"));
}

/* podIP is the first of podIPs, and wins where they disagree. */
static void mirror_pod_address(Arena *arena, Value *status)
{
    const Value *only = value_get(status, "podIP"), *first = value_get(value_first(value_get(status, "podIPs")), "ip");
    if (only && !value_equal(only, first)) {
        Value *addresses = value_set(status, "podIPs", value_new(arena, VALUE_LIST));
        value_add(value_append(addresses, value_new(arena, VALUE_MAP)), "ip", value_alias(arena, only));
    } else if (!only && first) {
        value_set(status, "podIP", value_alias(arena, first));
    }
}

void defaults_apply_status(Arena *arena, Kind kind, Value *object)
{
    if (kind == KIND_POD)
        mirror_pod_address(arena, value_get(object, "status"));
    else if (kind == KIND_SERVICE)
        presets_apply(arena, service_status_presets, value_get(object, "status"));
    else if (kind == KIND_NODE || kind == KIND_NAMESPACE || kind == KIND_VOLUME || kind == KIND_CLAIM)
        defaults_apply(arena, kind, object);
}
