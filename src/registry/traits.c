#include "registry/traits.h"

#include "base/text.h"

#define KINDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define EXTENSIONS \
    "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy", \
        "ValidatingAdmissionPolicyBinding", "CustomResourceDefinition"

static const char *const *const kinds_with[] = {
    [TRAIT_COUNTS_GENERATIONS] =
        KINDS("Pod", "ReplicaSet", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "ReplicationController",
              "PriorityClass", "PodDisruptionBudget", "PodTemplate", "EndpointSlice", "Ingress", "IngressClass",
              "NetworkPolicy", "DeviceClass", "ResourceSlice", "FlowSchema", "PriorityLevelConfiguration", EXTENSIONS),
    [TRAIT_UPDATE_CREATES] = KINDS("Lease", "Event", "Endpoints", "Service", "LimitRange", "RuntimeClass", "Role",
                                   "RoleBinding", "ClusterRole", "ClusterRoleBinding"),
    [TRAIT_UPDATE_NEEDS_VERSION] = KINDS("Lease", "PodDisruptionBudget", "RuntimeClass", "CSIDriver", "CSINode",
                                         "CSIStorageCapacity", "VolumeAttachment", "APIService", EXTENSIONS),
    [TRAIT_STATUS_LEAVES_METADATA] = KINDS("VolumeAttachment", "ResourceClaim", "ServiceCIDR", "APIService",
                                           "FlowSchema", "PriorityLevelConfiguration", EXTENSIONS),
    [TRAIT_DELETE_ORPHANS] = KINDS("Job", "ReplicationController"),
    [TRAIT_DELETE_RETURNS_OBJECT] =
        KINDS("Pod", "Service", "PersistentVolume", "PersistentVolumeClaim", "PodTemplate", "ResourceQuota",
              "ServiceAccount", "StorageClass", "CSIDriver", "CSINode", "VolumeAttachment", "VolumeAttributesClass",
              "DeviceClass", "ResourceClaim", "ResourceClaimTemplate", "ResourceSlice", "Namespace"),
};

bool kind_has_trait(const char *kind, Trait trait)
{
    const char *const *listed = kinds_with[trait];
    while (*listed && !text_equal(*listed, kind))
        listed++;
    return *listed;
}
