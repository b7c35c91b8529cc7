#include "agent/setup/security.h"

#include "agent/setup/messages.h"
#include "api/apparmor.h"

static const char *const masked_paths[] = {
    "/proc/asound",      "/proc/acpi",          "/proc/interrupts", "/proc/kcore",
    "/proc/keys",        "/proc/latency_stats", "/proc/timer_list", "/proc/timer_stats",
    "/proc/sched_debug", "/proc/scsi",          "/sys/firmware",    "/sys/devices/virtual/powercap",
};
static const char *const read_only_paths[] = {"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"};

static const char *const safe_sysctls[] = {
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.tcp_wmem",
    NULL,
};

static const char *const capabilities[] = {
    "ALL",
    "AUDIT_CONTROL",
    "AUDIT_READ",
    "AUDIT_WRITE",
    "BLOCK_SUSPEND",
    "BPF",
    "CHECKPOINT_RESTORE",
    "CHOWN",
    "DAC_OVERRIDE",
    "DAC_READ_SEARCH",
    "FOWNER",
    "FSETID",
    "IPC_LOCK",
    "IPC_OWNER",
    "KILL",
    "LEASE",
    "LINUX_IMMUTABLE",
    "MAC_ADMIN",
    "MAC_OVERRIDE",
    "MKNOD",
    "NET_ADMIN",
    "NET_BIND_SERVICE",
    "NET_BROADCAST",
    "NET_RAW",
    "PERFMON",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYSLOG",
    "SYS_ADMIN",
    "SYS_BOOT",
    "SYS_CHROOT",
    "SYS_MODULE",
    "SYS_NICE",
    "SYS_PACCT",
    "SYS_PTRACE",
    "SYS_RAWIO",
    "SYS_RESOURCE",
    "SYS_TIME",
    "SYS_TTY_CONFIG",
    "WAKE_ALARM",
    NULL,
};

static Runtime__V1__Int64Value *boxed(Arena *arena, const Value *number)
{
    if (!number)
        return NULL;
    Runtime__V1__Int64Value *box = new_message(arena, Runtime__V1__Int64Value, int64_value);
    box->value = value_int(number, 0);
    return box;
}

static Runtime__V1__NamespaceOption *namespaces_of(const Subject *pod)
{
    Runtime__V1__NamespaceOption *option = new_message(pod->arena, Runtime__V1__NamespaceOption, namespace_option);
    if (subject_has(pod, "hostNetwork"))
        option->network = RUNTIME__V1__NAMESPACE_MODE__NODE;
    if (subject_has(pod, "hostIPC"))
        option->ipc = RUNTIME__V1__NAMESPACE_MODE__NODE;
    if (subject_has(pod, "hostPID"))
        option->pid = RUNTIME__V1__NAMESPACE_MODE__NODE;
    else if (!subject_has(pod, "shareProcessNamespace"))
        option->pid = RUNTIME__V1__NAMESPACE_MODE__CONTAINER;
    return option;
}

static GroupIds groups_of(const Subject *pod, GroupIds volume_groups)
{
    GroupIds groups = {0};
    if (subject_security(pod, NULL, "fsGroup"))
        span_append(pod->arena, groups, value_int(subject_security(pod, NULL, "fsGroup"), 0));
    SPAN_EACH (group, volume_groups)
        span_append(pod->arena, groups, *group);
    VALUE_EACH (group, subject_security(pod, NULL, "supplementalGroups"))
        span_append(pod->arena, groups, value_int(group, 0));
    return groups;
}

/* folder goes before the name of a profile on the node. */
static Runtime__V1__SecurityProfile *profile_of(Arena *arena, const Value *wish, const char *folder)
{
    Runtime__V1__SecurityProfile *profile = new_message(arena, Runtime__V1__SecurityProfile, security_profile);
    if (value_text_is(value_get(wish, "type"), "Localhost")) {
        profile->profile_type = RUNTIME__V1__SECURITY_PROFILE__PROFILE_TYPE__Localhost;
        profile->localhost_ref = arena_printf(arena, "%s%s", folder, value_text_at(wish, "localhostProfile"));
    } else if (!value_text_is(value_get(wish, "type"), "RuntimeDefault")) {
        profile->profile_type = RUNTIME__V1__SECURITY_PROFILE__PROFILE_TYPE__Unconfined;
    }
    return profile;
}

static const Value *apparmor_of(const Subject *pod, const Value *container)
{
    const char *key = arena_printf(pod->arena, ANNOTATION_APPARMOR_PREFIX "%s", value_text_at(container, "name"));
    const Value *annotation = value_get(value_get(pod->metadata, "annotations"), key);
    const Value *profile = value_at(container, "securityContext.appArmorProfile");
    if (!profile && annotation)
        profile = apparmor_profile(pod->arena, value_text(annotation));
    return profile ? profile : subject_security(pod, NULL, "appArmorProfile");
}

Runtime__V1__LinuxSandboxSecurityContext *security_of_sandbox(const Subject *pod, GroupIds volume_groups)
{
    Arena *arena = pod->arena;
    Runtime__V1__LinuxSandboxSecurityContext *context =
        new_message(arena, Runtime__V1__LinuxSandboxSecurityContext, linux_sandbox_security_context);
    context->namespace_options = namespaces_of(pod);
    context->seccomp = new_message(arena, Runtime__V1__SecurityProfile, security_profile);
    context->run_as_user = boxed(arena, subject_security(pod, NULL, "runAsUser"));
    if (context->run_as_user) /* The runtime takes no group without a user. */
        context->run_as_group = boxed(arena, subject_security(pod, NULL, "runAsGroup"));
    GroupIds groups = groups_of(pod, volume_groups);
    context->supplemental_groups = groups.items;
    context->n_supplemental_groups = groups.n;
    SPAN_EACH (container, pod->containers)
        context->privileged |= value_bool(value_at(*container, "securityContext.privileged"), false);
    return context;
}

static bool choose_user(const Subject *pod, const Value *container, const char *image_user,
                        Runtime__V1__LinuxContainerSecurityContext *context, GError **error)
{
    const Value *chosen = subject_security(pod, container, "runAsUser");
    const char *fault = NULL;
    gint64 id = value_int(chosen, 0);
    if (!chosen && image_user && *image_user && !g_ascii_string_to_signed(image_user, 10, 0, INT64_MAX, &id, NULL)) {
        context->run_as_username = (char *)image_user;
        fault = arena_printf(pod->arena,
                             "container has runAsNonRoot and image has non-numeric user (%s), cannot verify user is "
                             "non-root",
                             image_user);
    } else {
        context->run_as_user = boxed(pod->arena, value_new_int(pod->arena, id));
        if ((uint32_t)id == 0) /* The runtime keeps 32 bits, and an image may name any number. */
            fault = chosen ? "container's runAsUser breaks non-root policy"
                           : "container has runAsNonRoot and image will run as root";
    }
    return !fault || !value_bool(subject_security(pod, container, "runAsNonRoot"), false) ||
           error_set(error, BERTH_ERROR_INPUT, "%s (pod: \"%s\", container: %s)", fault, subject_title(pod),
                     value_text_at(container, "name"));
}

Runtime__V1__LinuxContainerSecurityContext *security_of_container(const Subject *pod, const Value *container,
                                                                  const char *image_user, GroupIds volume_groups,
                                                                  GError **error)
{
    Arena *arena = pod->arena;
    const Value *own = value_get(container, "securityContext");
    Runtime__V1__LinuxContainerSecurityContext *context =
        new_message(arena, Runtime__V1__LinuxContainerSecurityContext, linux_container_security_context);
    if (!choose_user(pod, container, image_user, context, error))
        return NULL;
    context->run_as_group = boxed(arena, subject_security(pod, container, "runAsGroup"));
    GroupIds groups = groups_of(pod, volume_groups);
    context->supplemental_groups = groups.items;
    context->n_supplemental_groups = groups.n;

    context->namespace_options = namespaces_of(pod);
    context->privileged = value_bool(value_get(own, "privileged"), false);
    context->readonly_rootfs = value_bool(value_get(own, "readOnlyRootFilesystem"), false);
    context->no_new_privs = !value_bool(value_get(own, "allowPrivilegeEscalation"), true);
    context->capabilities = new_message(arena, Runtime__V1__Capability, capability);
    VALUE_EACH (name, value_at(own, "capabilities.add"))
        message_append(arena, context->capabilities, add_capabilities, (char *)value_text(name));
    VALUE_EACH (name, value_at(own, "capabilities.drop"))
        message_append(arena, context->capabilities, drop_capabilities, (char *)value_text(name));

    const char *profiles = arena_printf(arena, "%s/seccomp/", pod->site->options.root_dir);
    context->seccomp = profile_of(arena, subject_security(pod, container, "seccompProfile"), profiles);
    const Value *apparmor = apparmor_of(pod, container);
    context->apparmor = apparmor ? profile_of(arena, apparmor, "") : NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(masked_paths); i++)
        message_append(arena, context, masked_paths, (char *)masked_paths[i]);
    SPAN_EACH (path, pod->site->masked_paths)
        message_append(arena, context, masked_paths, (char *)*path);
    context->readonly_paths = (char **)read_only_paths;
    context->n_readonly_paths = G_N_ELEMENTS(read_only_paths);
    return context;
}

const char *security_sysctl_name(Arena *arena, const char *name)
{
    char *dotted = arena_strdup(arena, name);
    if (name[strcspn(name, "./")] == '/') {
        for (char *at = dotted; (at = strpbrk(at, "./")); at++)
            *at = *at == '.' ? '/' : '.';
    }
    return dotted;
}

bool security_sysctl_is_namespaced(const char *name)
{
    return g_str_has_prefix(name, "net.") || g_str_has_prefix(name, "kernel.shm") ||
           g_str_has_prefix(name, "kernel.msg") || g_str_has_prefix(name, "fs.mqueue.") ||
           g_str_equal(name, "kernel.sem");
}

static const char *sysctl_fault(const Subject *pod, const char *name)
{
    bool is_net = g_str_has_prefix(name, "net.");
    if (security_sysctl_is_namespaced(name) && subject_has(pod, is_net ? "hostNetwork" : "hostIPC"))
        return is_net ? "not allowed with host net enabled" : "not allowed with host ipc enabled";
    for (const char *const *pattern = pod->site->options.allowed_unsafe_sysctls; *pattern; pattern++) {
        if (g_pattern_match_simple(security_sysctl_name(pod->arena, *pattern), name))
            return NULL;
    }
    return g_strv_contains(safe_sysctls, name) ? NULL : "not allowlisted";
}

/* The runtime would pass over a name that it does not know, and so keep a capability that was meant to go. */
static const char *unknown_capability(Arena *arena, const Value *container)
{
    VALUE_EACH (list, value_at(container, "securityContext.capabilities")) {
        VALUE_EACH (name, list) {
            if (!g_strv_contains(capabilities, arena_adopt(arena, g_ascii_strup(value_text(name), -1))))
                return value_text(name);
        }
    }
    return NULL;
}

const char *security_refusal(const Subject *pod, const char **reason)
{
    VALUE_EACH (sysctl, subject_security(pod, NULL, "sysctls")) {
        const char *name = security_sysctl_name(pod->arena, value_text_at(sysctl, "name"));
        const char *fault = sysctl_fault(pod, name);
        if (fault) {
            *reason = "SysctlForbidden";
            return arena_printf(pod->arena, "forbidden sysctl: \"%s\" %s", name, fault);
        }
    }
    SPAN_EACH (container, pod->containers) {
        const Value *apparmor = apparmor_of(pod, *container);
        if (apparmor && !value_text_is(value_get(apparmor, "type"), "Unconfined") && !pod->site->has_apparmor) {
            *reason = "AppArmor";
            return "Cannot enforce AppArmor: AppArmor is not enabled on the host";
        }
        const char *unknown = unknown_capability(pod->arena, *container);
        if (unknown)
            return arena_printf(pod->arena,
                                "securityContext.capabilities of container %s: \"%s\" is no capability. They are "
                                "written without CAP_, as in NET_RAW",
                                value_text_at(*container, "name"), unknown);
    }
    return NULL;
}
