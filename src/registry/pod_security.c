/* Pod Security admission: the level that a namespace's label enforces. Exemptions are in a server's own configuration,
 * which berth does not see. */
#include "registry/admission.h"
#include "registry/advice.h"

#define LABEL_ENFORCE "pod-security.kubernetes.io/enforce"
#define LABEL_WARN "pod-security.kubernetes.io/warn"
#define IS_ONE_OF(value, ...) g_strv_contains((const char *const[]){__VA_ARGS__, NULL}, value_text(value))

typedef struct {
    Faults *faults;
    const char *level, *version;
    int64_t minor; /* Of the Kubernetes version whose rules apply. */
    bool is_restricted, only_warns;
    const Field *spec;
} Policy;

static void forbid(const Policy *policy, const Field *field, const char *what)
{
    if (policy->only_warns)
        fault_warning(policy->faults, field, "would violate PodSecurity \"%s:%s\": %s", policy->level, policy->version,
                      what);
    else
        fault_error(policy->faults, field, "violates PodSecurity \"%s:%s\": %s", policy->level, policy->version, what);
}

static void forbid_true(const Policy *policy, const Field *field, const char *what)
{
    if (value_bool(field->value, false))
        forbid(policy, field, what);
}

/* What the contexts of a pod and of a container have in common. */
static void check_context(const Policy *policy, const Field *context)
{
    const Field *selinux = FIELD(context, "seLinuxOptions"), *user = FIELD(context, "runAsUser");
    const Field *seccomp = FIELD(FIELD(context, "seccompProfile"), "type");
    const Field *apparmor = FIELD(FIELD(context, "appArmorProfile"), "type"),
                *non_root = FIELD(context, "runAsNonRoot");
    forbid_true(policy, FIELD(FIELD(context, "windowsOptions"), "hostProcess"), "hostProcess");
    if (value_get(selinux->value, "user") || value_get(selinux->value, "role") ||
        !IS_ONE_OF(value_get(selinux->value, "type"), "", "container_t", "container_init_t", "container_kvm_t",
                   "container_engine_t"))
        forbid(policy, selinux, "seLinuxOptions");
    if (value_text_is(seccomp->value, "Unconfined") && policy->minor >= 19)
        forbid(policy, seccomp, "seccompProfile");
    if (value_text_is(apparmor->value, "Unconfined"))
        forbid(policy, apparmor, "forbidden AppArmor profile");
    if (policy->is_restricted && !value_bool(non_root->value, true))
        forbid(policy, non_root, "runAsNonRoot != true");
    if (policy->is_restricted && value_int(user->value, 1) == 0 && policy->minor >= 23)
        forbid(policy, user, "runAsUser=0");
}

static void check_handler_host(const Policy *policy, const Field *handler)
{
    FIELD_EACH (action, handler) {
        if (value_get(action.value, "host") && policy->minor >= 34)
            forbid(policy, FIELD(&action, "host"), "probe or lifecycle host");
    }
}

static bool is_default_capability(const Value *name)
{
    return IS_ONE_OF(name, "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
                     "NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT");
}

static void check_baseline_container(const Policy *policy, const Field *container)
{
    const Field *context = FIELD(container, "securityContext"), *added = FIELD(FIELD(context, "capabilities"), "add");
    const Field *ports = FIELD(container, "ports"), *hooks = FIELD(container, "lifecycle");
    check_context(policy, context);
    forbid_true(policy, FIELD(context, "privileged"), "privileged");
    if (value_text_is(value_get(context->value, "procMount"), "Unmasked"))
        forbid(policy, FIELD(context, "procMount"), "procMount");
    FIELD_EACH (capability, added) {
        if (!is_default_capability(capability.value))
            forbid(policy, &capability, "non-default capabilities");
    }
    FIELD_EACH (port, ports) {
        if (value_get(port.value, "hostPort"))
            forbid(policy, FIELD(&port, "hostPort"), "hostPort");
    }
    FIELD_EACH (member, container) {
        if (g_str_has_suffix(member.key, "Probe"))
            check_handler_host(policy, &member);
    }
    FIELD_EACH (hook, hooks)
        check_handler_host(policy, &hook);
}

static void check_capabilities_dropped(const Policy *policy, const Field *capabilities)
{
    const Field *added = FIELD(capabilities, "add");
    bool drops_all = false;
    VALUE_EACH (name, value_get(capabilities->value, "drop"))
        drops_all = drops_all || value_text_is(name, "ALL");
    if (!drops_all)
        forbid(policy, FIELD(capabilities, "drop"), "unrestricted capabilities (each container must drop ALL)");
    FIELD_EACH (name, added) {
        if (is_default_capability(name.value) && !value_text_is(name.value, "NET_BIND_SERVICE"))
            forbid(policy, &name, "unrestricted capabilities (only NET_BIND_SERVICE may be added)");
    }
}

static void check_restricted_container(const Policy *policy, const Field *container)
{
    const Field *context = FIELD(container, "securityContext"),
                *escalation = FIELD(context, "allowPrivilegeEscalation");
    const Value *of_pod = value_get(policy->spec->value, "securityContext");
    if (!value_get(context->value, "runAsNonRoot") && !value_get(of_pod, "runAsNonRoot"))
        forbid(policy, FIELD(context, "runAsNonRoot"), "runAsNonRoot != true (set it in the pod or in each container)");
    if (value_text_is(value_at(policy->spec->value, "os.name"), "windows") && policy->minor >= 25)
        return;
    if (value_bool(escalation->value, true) && policy->minor >= 8)
        forbid(policy, escalation, "allowPrivilegeEscalation != false");
    if (policy->minor >= 22)
        check_capabilities_dropped(policy, FIELD(context, "capabilities"));
    if (!value_get(context->value, "seccompProfile") && !value_get(of_pod, "seccompProfile") && policy->minor >= 19)
        forbid(policy, FIELD(context, "seccompProfile"),
               "seccompProfile (set RuntimeDefault or Localhost in the pod or in each container)");
}

static void check_containers(const Policy *policy, const Field *containers)
{
    FIELD_EACH (container, containers) {
        check_baseline_container(policy, &container);
        if (policy->is_restricted)
            check_restricted_container(policy, &container);
    }
}

static void check_volume(const Policy *policy, const Field *volume)
{
    static const char *const harmless[] = {
        "name",      "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "persistentVolumeClaim",
        "projected", "secret",    NULL};
    FIELD_EACH (source, volume) {
        if (policy->is_restricted && !g_strv_contains(harmless, source.key))
            forbid(policy, &source, "restricted volume types");
        else if (g_str_equal(source.key, "hostPath"))
            forbid(policy, &source, "hostPath volumes");
    }
}

static bool is_safe_sysctl(const Value *name)
{
    return IS_ONE_OF(name, "kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.tcp_syncookies",
                     "net.ipv4.ping_group_range", "net.ipv4.ip_unprivileged_port_start",
                     "net.ipv4.ip_local_reserved_ports", "net.ipv4.tcp_keepalive_time", "net.ipv4.tcp_fin_timeout",
                     "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes", "net.ipv4.tcp_rmem",
                     "net.ipv4.tcp_wmem");
}

static void check_spec(const Policy *policy, const Field *spec)
{
    const Field *context = FIELD(spec, "securityContext"), *sysctls = FIELD(context, "sysctls"),
                *volumes = FIELD(spec, "volumes");
    forbid_true(policy, FIELD(spec, "hostNetwork"), "host namespaces");
    forbid_true(policy, FIELD(spec, "hostPID"), "host namespaces");
    forbid_true(policy, FIELD(spec, "hostIPC"), "host namespaces");
    check_context(policy, context);
    FIELD_EACH (sysctl, sysctls) {
        if (!is_safe_sysctl(value_get(sysctl.value, "name")))
            forbid(policy, &sysctl, "forbidden sysctls");
    }
    FIELD_EACH (volume, volumes)
        check_volume(policy, &volume);
    check_containers(policy, FIELD(spec, "initContainers"));
    check_containers(policy, FIELD(spec, "containers"));
    check_containers(policy, FIELD(spec, "ephemeralContainers"));
}

/* mode is the label that names the level. */
static Policy policy_of(const Request *request, const Value *object, const char *mode, const Field *spec)
{
    Symbol name = request_symbol(request, value_text_at(value_get(object, "metadata"), "namespace"));
    const Object *namespace = catalog_get(request->catalog, KIND_NAMESPACE, SYMBOL_EMPTY, name);
    Symbol level = namespace ? labels_find(namespace->labels, mode) : NULL;
    if (!level || g_str_equal(level, "privileged"))
        return (Policy){0};
    Symbol version = labels_find(namespace->labels, arena_printf(request->arena, "%s-version", mode));
    bool is_pinned = version && g_str_has_prefix(version, "v1.");
    return (Policy){
        .faults = request->faults,
        .level = level,
        .version = is_pinned ? version : "latest",
        .minor = is_pinned ? g_ascii_strtoll(version + strlen("v1."), NULL, 10) : INT64_MAX,
        .is_restricted = !g_str_equal(level, "baseline"),
        .spec = spec,
    };
}

void pod_security_check_pod(const Request *request, const Value *pod)
{
    const Field *spec = FIELD(&(Field){.value = pod}, "spec");
    const Policy policy = policy_of(request, pod, LABEL_ENFORCE, spec);
    if (policy.level)
        check_spec(&policy, spec);
}

void pod_security_warn(const Request *request, const Value *object)
{
    const Field *pod = advice_pod_spec(request->arena, object);
    if (!pod)
        return;
    Policy policy = policy_of(request, object, LABEL_WARN, pod);
    if (!policy.level)
        policy = policy_of(request, object, LABEL_ENFORCE, pod);
    policy.only_warns = true;
    if (policy.level)
        check_spec(&policy, pod);
}
