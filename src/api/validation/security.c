/* Security contexts, what a pod shares with its host, and what each operating system lacks. */
#include "api/apparmor.h"
#include "api/validation/areas.h"

#define ANNOTATION_SECCOMP_POD "seccomp.security.alpha.kubernetes.io/pod"
#define ANNOTATION_SECCOMP_PREFIX "container.seccomp.security.alpha.kubernetes.io/"
#define USER_ID BETWEEN(0, INT32_MAX)
#define PROFILE_TYPES CHOICES("RuntimeDefault", "Localhost", "Unconfined")

static void check_profile(const Checker *checker, const Field *profile)
{
    const Field *name = FIELD(profile, "localhostProfile");
    if (!field_is(profile, "type", "Localhost"))
        check_absent(checker, name, "can be set only with `type: Localhost`");
    else if (!name->value)
        refuse(checker, name, "is required with `type: Localhost`");
}

static const Rule seccomp_rules[] = {
    {"type", REQUIRED, PROFILE_TYPES},
    {"localhostProfile", .syntax = syntax_relative_path},
    {ITSELF, .check = check_profile},
    {0},
};

static const char *syntax_apparmor_name(const char *text)
{
    if (!*text || g_ascii_isspace(*text) || g_ascii_isspace(text[strlen(text) - 1]))
        return "must be a name with no white space around it";
    return NULL;
}

static const Rule apparmor_rules[] = {
    {"type", REQUIRED, PROFILE_TYPES},
    {"localhostProfile", .syntax = syntax_apparmor_name, .longest = 4095},
    {ITSELF, .check = check_profile},
    {0},
};

static const char *syntax_windows_user(const char *text)
{
    const char *backslash = strchr(text, '\\'), *user = backslash ? backslash + 1 : text;
    if (!user[strspn(user, ". ")] || strlen(user) > 104 || strpbrk(user, "\"/\\:;|=,+*?<>@[]"))
        return "must be USER or DOMAIN\\USER";
    return NULL;
}

static const Rule windows_rules[] = {
    {"gmsaCredentialSpecName", .syntax = syntax_subdomain},
    {"gmsaCredentialSpec", .longest = 65536, .check = check_not_blank},
    {"runAsUserName", .syntax = syntax_windows_user},
    {0},
};

static const Rule shared_rules[] = {
    {"runAsUser", USER_ID},
    {"runAsGroup", USER_ID},
    {"seccompProfile", .members = seccomp_rules},
    {"appArmorProfile", .members = apparmor_rules},
    {"windowsOptions", .members = windows_rules},
    {0},
};

static bool has_own_users(const Value *spec)
{
    return !value_bool(value_get(spec, "hostUsers"), true);
}

static void check_proc_mount(const Checker *checker, const Field *proc_mount)
{
    if (value_text_is(proc_mount->value, "Unmasked") && !has_own_users(checker->pod->spec))
        refuse(checker, proc_mount, "`Unmasked` needs `hostUsers: false`");
}

static void check_escalation(const Checker *checker, const Field *allowed)
{
    if (value_bool(allowed->value, true))
        return;
    if (field_is_true(allowed->parent, "privileged"))
        refuse(checker, allowed, "cannot be false in a privileged container");
    VALUE_EACH (capability, value_at(allowed->parent->value, "capabilities.add")) {
        if (value_text_is(capability, "CAP_SYS_ADMIN"))
            refuse(checker, allowed, "cannot be false in a container that adds CAP_SYS_ADMIN");
    }
}

static void check_for_os(const Checker *checker, const Field *context)
{
    const char *os = value_text_at(checker->pod->spec, "os.name");
    if (g_str_equal(os, "linux"))
        check_absent(checker, FIELD(context, "windowsOptions"), "cannot be set in a Linux pod");
    if (!g_str_equal(os, "windows"))
        return;
    FIELD_EACH (member, context) {
        if (!g_str_equal(member.key, "windowsOptions") && !g_str_equal(member.key, "runAsNonRoot"))
            refuse(checker, &member, "cannot be set in a Windows pod");
    }
}

const Rule container_security_rules[] = {
    {"allowPrivilegeEscalation", .check = check_escalation},
    {"procMount", CHOICES("Default", "Unmasked"), .check = check_proc_mount},
    {ITSELF, .members = shared_rules, .check = check_for_os},
    {0},
};

static bool is_ipc_sysctl(const char *name)
{
    static const char *const prefixes[] = {"kernel.sem", "kernel.shm", "kernel.msg", "fs.mqueue."};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    }
    return false;
}

static void check_sysctl_scope(const Checker *checker, const Field *name)
{
    const char *dotted = g_strdelimit(arena_strdup(checker->arena, value_text(name->value)), "/", '.');
    if (g_str_has_prefix(dotted, "net.") && value_bool(value_get(checker->pod->spec, "hostNetwork"), false))
        refuse(checker, name, "a pod on the host's network cannot set a network sysctl");
    if (is_ipc_sysctl(dotted) && value_bool(value_get(checker->pod->spec, "hostIPC"), false))
        refuse(checker, name, "a pod with hostIPC cannot set an IPC sysctl");
}

const Rule pod_security_rules[] = {
    {"fsGroup", USER_ID},
    {"supplementalGroups", USER_ID},
    {"supplementalGroupsPolicy", CHOICES("Merge", "Strict")},
    {"fsGroupChangePolicy", CHOICES("OnRootMismatch", "Always")},
    {"seLinuxChangePolicy", CHOICES("Recursive")},
    {"sysctls", MEMBERS({"name", REQUIRED, .syntax = syntax_sysctl, .check = check_sysctl_scope}), .unique = "name"},
    {ITSELF, .members = shared_rules, .check = check_for_os},
    {0},
};

static const char *const container_lists[] = {"initContainers", "containers"};

static void check_host_processes(const Checker *checker, const Field *spec)
{
    const Value *of_pod = value_at(spec->value, "securityContext.windowsOptions.hostProcess");
    size_t containers = 0, on_host = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(container_lists); i++) {
        const Field *list = FIELD(spec, container_lists[i]);
        FIELD_EACH (container, list) {
            const Field *context = FIELD(&container, "securityContext"), *options = FIELD(context, "windowsOptions");
            const Field *own = FIELD(options, "hostProcess");
            if (own->value && of_pod && !value_equal(own->value, of_pod))
                refuse(checker, own, "must be the same as the pod's hostProcess");
            containers++;
            on_host += value_bool(own->value ? own->value : of_pod, false);
        }
    }
    if (on_host && on_host != containers)
        refuse(checker, spec, "if one container is a host process, all must be");
    if (on_host && !field_is_true(spec, "hostNetwork"))
        refuse(checker, FIELD(spec, "hostNetwork"), "must be true in a pod of host processes");
}

static void check_own_users(const Checker *checker, const Field *spec)
{
    static const char *const why = "cannot be used with `hostUsers: false`";
    check_absent(checker, FIELD(spec, "hostNetwork"), why);
    check_absent(checker, RENAMED(FIELD(spec, "hostPID"), "HostPID"), why);
    check_absent(checker, RENAMED(FIELD(spec, "hostIPC"), "HostIPC"), why);
    for (size_t i = 0; i < G_N_ELEMENTS(container_lists); i++) {
        const Field *list = FIELD(spec, container_lists[i]);
        FIELD_EACH (container, list)
            check_absent(checker, FIELD(&container, "volumeDevices"), why);
    }
}

#define NOT_ON_WINDOWS .forbidden = "cannot be set in a Windows pod"

static const Rule windows_pod_rules[] = {
    {"hostUsers", NOT_ON_WINDOWS},
    {"hostPID", NOT_ON_WINDOWS},
    {"hostIPC", NOT_ON_WINDOWS},
    {"shareProcessNamespace", NOT_ON_WINDOWS},
    {0},
};

void check_host_access(const Checker *checker, const Field *spec)
{
    if (field_is_true(spec, "hostPID") && field_is_true(spec, "shareProcessNamespace"))
        refuse(checker, MOVED(FIELD(spec, "shareProcessNamespace"), FIELD(spec, "securityContext")),
               "cannot be used together with hostPID");
    if (has_own_users(spec->value))
        check_own_users(checker, spec);
    if (value_text_is(value_get(value_get(spec->value, "os"), "name"), "windows"))
        check_members(checker, spec, windows_pod_rules);
    check_host_processes(checker, spec);
}

static const char *syntax_seccomp_annotation(const char *text)
{
    if (g_str_has_prefix(text, "localhost/"))
        return syntax_relative_path(text + strlen("localhost/"));
    return g_strv_contains(WORDS("runtime/default", "docker/default", "unconfined"), text)
               ? NULL
               : "must be runtime/default, unconfined or localhost/PATH";
}

/* context is the securityContext that the annotation speaks for. */
static void check_seccomp_annotation(const Checker *checker, const Field *annotation, const Field *context)
{
    const Field *profile = FIELD(context, "seccompProfile"), *path = FIELD(profile, "localhostProfile");
    const char *text = value_text(annotation->value);
    if (!check_syntax(checker, annotation, syntax_seccomp_annotation) || !profile->value)
        return;
    bool is_local = g_str_has_prefix(text, "localhost/");
    if (!field_is(profile, "type",
                  is_local                          ? "Localhost"
                  : g_str_equal(text, "unconfined") ? "Unconfined"
                                                    : "RuntimeDefault"))
        refuse(checker, FIELD(profile, "type"), "disagrees with the annotation %s", annotation->key);
    else if (is_local && !value_text_is(path->value, text + strlen("localhost/")))
        refuse(checker, path, "disagrees with the annotation %s", annotation->key);
}

/* A field with no value when the pod has no such container. *list becomes its parent. */
static Field container_named(const Field *spec, const char *name, Field *list)
{
    for (size_t i = 0; i < G_N_ELEMENTS(container_lists); i++) {
        *list = *FIELD(spec, container_lists[i]);
        FIELD_EACH (container, list) {
            if (field_is(&container, "name", name))
                return container;
        }
    }
    return (Field){.parent = list};
}

static void check_apparmor_annotation(const Checker *checker, const Field *annotation, const Field *spec)
{
    const char *name = annotation->key + strlen(ANNOTATION_APPARMOR_PREFIX), *text = value_text(annotation->value);
    const Value *profile = apparmor_profile(checker->arena, text);
    if (*text && !profile && !g_str_equal(text, "localhost/"))
        refuse(checker, annotation, "must be runtime/default, unconfined or localhost/NAME");
    Field list, container = container_named(spec, name, &list);
    const Field *own = FIELD(FIELD(&container, "securityContext"), "appArmorProfile");
    const Value *in_force = own->value ? own->value : value_at(spec->value, "securityContext.appArmorProfile");
    if (!container.value) {
        refuse(checker, annotation, "the pod has no container named `%s`", name);
    } else if (in_force && !value_equal(in_force, profile)) {
        bool same_type = value_equal(value_get(in_force, "type"), value_get(profile, "type"));
        refuse(checker, FIELD(own, same_type ? "localhostProfile" : "type"), "disagrees with the annotation %s",
               annotation->key);
    }
}

void check_profile_annotations(const Checker *checker, const Field *annotations, const Field *spec)
{
    FIELD_EACH (annotation, annotations) {
        if (g_str_has_prefix(annotation.key, ANNOTATION_APPARMOR_PREFIX)) {
            check_apparmor_annotation(checker, &annotation, spec);
        } else if (g_str_equal(annotation.key, ANNOTATION_SECCOMP_POD)) {
            check_seccomp_annotation(checker, &annotation, FIELD(spec, "securityContext"));
        } else if (g_str_has_prefix(annotation.key, ANNOTATION_SECCOMP_PREFIX)) {
            Field list, container = container_named(spec, annotation.key + strlen(ANNOTATION_SECCOMP_PREFIX), &list);
            check_seccomp_annotation(checker, &annotation, FIELD(&container, "securityContext"));
        }
    }
}
