#include "registry/admission.h"

#define DEFAULT_ACCOUNT "default"

const char *service_account_name(const Value *pod)
{
    const Value *name = value_at(pod, "spec.serviceAccountName");
    if (!name)
        name = value_at(pod, "spec.serviceAccount");
    return name ? value_text(name) : DEFAULT_ACCOUNT;
}

void service_account_complete_pod(const Request *request, Value *pod, const Value *account)
{
    if (value_get(value_at(pod, "metadata.annotations"), "kubernetes.io/config.mirror"))
        return;
    Arena *arena = request->arena;
    const char *name = service_account_name(pod);
    /* Every namespace is about to get its default account, and no token waits on that. */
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
}
