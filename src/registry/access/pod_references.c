#include "registry/access/pod_references.h"

#include "api/pod.h"

/* Where a pod's spec names an object. A list on the way stands for each of its items, and a star for any member. */
static const struct {
    const char *resource, *path;
} references[] = {
    {"serviceaccounts", "serviceAccountName"},
    {"secrets", "imagePullSecrets.name"},
    {"secrets", "*.env.valueFrom.secretKeyRef.name"},
    {"secrets", "*.envFrom.secretRef.name"},
    {"secrets", "volumes.*.secretName"},
    {"secrets", "volumes.*.secretRef.name"},
    {"secrets", "volumes.csi.nodePublishSecretRef.name"},
    {"secrets", "volumes.projected.sources.secret.name"},
    {"configmaps", "*.env.valueFrom.configMapKeyRef.name"},
    {"configmaps", "*.envFrom.configMapRef.name"},
    {"configmaps", "volumes.configMap.name"},
    {"configmaps", "volumes.projected.sources.configMap.name"},
    {"persistentvolumeclaims", "volumes.persistentVolumeClaim.claimName"},
    {"resourceclaims", "resourceClaims.resourceClaimName"},
};

static bool holds(const Value *value, const char *path, const char *text)
{
    if (!*path)
        return value_is(value, VALUE_STRING) && (!text || value_text_is(value, text));
    size_t length = strcspn(path, ".");
    const char *rest = path + length + (path[length] == '.');
    VALUE_EACH (child, value) {
        bool is_on_path = value_is(value, VALUE_MAP) &&
                          (*path == '*' || (strncmp(child->key, path, length) == 0 && !child->key[length]));
        if (value_is(value, VALUE_LIST) ? holds(child, path, text) : is_on_path && holds(child, rest, text))
            return true;
    }
    return false;
}

static bool owns_claim(const Value *pod, const char *name)
{
    VALUE_EACH (volume, value_at(pod, "spec.volumes")) {
        if (!value_get(volume, "ephemeral"))
            continue;
        g_autofree char *claim =
            g_strconcat(value_text_at(pod, "metadata.name"), "-", value_text_at(volume, "name"), NULL);
        if (!name || g_str_equal(claim, name))
            return true;
    }
    return false;
}

bool pod_refers_to(const Value *pod, const char *resource, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(references); i++) {
        if (g_str_equal(references[i].resource, resource) && holds(value_get(pod, "spec"), references[i].path, name))
            return true;
    }
    return g_str_equal(resource, "persistentvolumeclaims") && owns_claim(pod, name);
}

bool pod_mounts_token(const Value *pod, const char *audience)
{
    VALUE_EACH (volume, value_at(pod, "spec.volumes")) {
        VALUE_EACH (source, value_at(volume, "projected.sources")) {
            const Value *token = value_get(source, "serviceAccountToken");
            if (token && (!audience || g_str_equal(value_text_at(token, "audience"), audience)))
                return true;
        }
    }
    return false;
}

bool document_is_mirror_pod(const Value *pod)
{
    return value_get(value_at(pod, "metadata.annotations"), ANNOTATION_MIRROR);
}
