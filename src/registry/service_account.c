#include "registry/admission.h"

#include "api/well_known.h"
#include "doc/wire_json.h"
#include "registry/access/pod_references.h"

#define TOKEN_FOLDER "/var/run/secrets/kubernetes.io/serviceaccount"
#define TOKEN_VOLUME_PREFIX "kube-api-access-"

static const char token_volume[] =
    "{\"projected\":{\"defaultMode\":420,\"sources\":["
    "{\"serviceAccountToken\":{\"expirationSeconds\":3607,\"path\":\"token\"}},"
    "{\"configMap\":{\"name\":\"kube-root-ca.crt\",\"items\":[{\"key\":\"ca.crt\",\"path\":\"ca.crt\"}]}},"
    "{\"downwardAPI\":{\"items\":[{\"path\":\"namespace\","
    "\"fieldRef\":{\"apiVersion\":\"v1\",\"fieldPath\":\"metadata.namespace\"}}]}}]}}";

const char *service_account_name(const Value *pod)
{
    const Value *name = value_at(pod, "spec.serviceAccountName");
    if (!name)
        name = value_at(pod, "spec.serviceAccount");
    return name ? value_text(name) : DEFAULT_ACCOUNT;
}

/* Returns whether any container lacked it. */
static bool mount_in_all(Arena *arena, Value *containers, const char *volume)
{
    bool has_mounted = false;
    VALUE_EACH (container, containers) {
        if (value_find(value_get(container, "volumeMounts"), "mountPath", TOKEN_FOLDER))
            continue;
        Value *mount = value_new(arena, VALUE_MAP);
        value_set_text(arena, mount, "name", volume);
        value_set_bool(arena, mount, "readOnly", true);
        value_set_text(arena, mount, "mountPath", TOKEN_FOLDER);
        has_mounted = value_append(value_ensure(arena, container, "volumeMounts", VALUE_LIST), mount);
    }
    return has_mounted;
}

static void mount_token(const Request *request, Value *spec)
{
    Arena *arena = request->arena;
    const Value *present = value_first(value_get(spec, "volumes"));
    while (present && !g_str_has_prefix(value_text_at(present, "name"), TOKEN_VOLUME_PREFIX))
        present = present->next;
    const char *name =
        present ? value_text_at(present, "name") : registry_generate_name(request, KIND_POD, "", TOKEN_VOLUME_PREFIX);
    bool is_needed = mount_in_all(arena, value_get(spec, "initContainers"), name);
    is_needed |= mount_in_all(arena, value_get(spec, "containers"), name);
    if (!is_needed || present)
        return;
    Value *volume = wire_json_read(arena, bytes_of_text(token_volume), WIRE_WHOLE, NULL);
    value_set_text(arena, volume, "name", name);
    value_append(value_ensure(arena, spec, "volumes", VALUE_LIST), volume);
}

static void check_mirror(const Request *request, const Value *pod)
{
    const char *fault = pod_refers_to(pod, "serviceaccounts", NULL) ? "reference service accounts"
                        : pod_refers_to(pod, "secrets", NULL)       ? "reference secrets"
                        : pod_mounts_token(pod, NULL)               ? "use ServiceAccountToken volume projections"
                                                                    : NULL;
    if (fault)
        fault_error(request->refusals, NULL, "a mirror pod may not %s", fault);
}

void service_account_complete_pod(const Request *request, Value *pod, const Value *account)
{
    if (document_is_mirror_pod(pod)) {
        check_mirror(request, pod);
        return;
    }
    Arena *arena = request->arena;
    const char *name = service_account_name(pod);
    /* Every namespace is about to get its default account, and a node waits for it. */
    if (!account && !g_str_equal(name, DEFAULT_ACCOUNT)) {
        fault_error(request->refusals, NULL, "error looking up service account %s/%s: serviceaccount \"%s\" not found",
                    value_text_at(pod, "metadata.namespace"), name, name);
        return;
    }
    Value *spec = value_ensure(arena, pod, "spec", VALUE_MAP);
    value_set_text(arena, spec, "serviceAccountName", name);
    value_set_text(arena, spec, "serviceAccount", name);
    const Value *secrets = value_get(account, "imagePullSecrets");
    if (secrets && !value_get(spec, "imagePullSecrets"))
        value_set(spec, "imagePullSecrets", value_copy(arena, secrets));
    if (value_bool(value_get(spec, "automountServiceAccountToken"),
                   value_bool(value_get(account, "automountServiceAccountToken"), true)))
        mount_token(request, spec);
}
