/* Puts together what the runtime is told. */
#include "agent/setup/cgroups.h"
#include "agent/setup/disk.h"
#include "agent/setup/logins.h"
#include "agent/setup/messages.h"
#include "agent/setup/naming.h"
#include "agent/setup/state.h"
#include "api/container.h"

#define RESERVED_LABELS "io.kubernetes." /* They tell whose a sandbox is, so a pod may not set them. */

/* The first limits must hold. Later ones may not fit until the pod's containers have shrunk too. */
static bool fit_cgroup(PodSetup *pod, const Subject *subject, GError **error)
{
    Allowance allowance = allowance_of_pod(subject);
    bool is_first = !pod->allowance.cpu_shares;
    if (memcmp(&allowance, &pod->allowance, sizeof allowance) == 0)
        return true;
    if (!setup_balance(pod->setup, is_first ? error : NULL) ||
        !cgroups_make(subject, allowance, is_first ? error : NULL))
        return !is_first;
    pod->allowance = allowance;
    return true;
}

static void add_ports(Runtime__V1__PodSandboxConfig *config, Arena *arena, const Value *container)
{
    VALUE_EACH (port, value_get(container, "ports")) {
        if (!value_int(value_get(port, "hostPort"), 0))
            continue;
        Runtime__V1__PortMapping *mapping = new_message(arena, Runtime__V1__PortMapping, port_mapping);
        if (value_text_is(value_get(port, "protocol"), "UDP"))
            mapping->protocol = RUNTIME__V1__PROTOCOL__UDP;
        if (value_text_is(value_get(port, "protocol"), "SCTP"))
            mapping->protocol = RUNTIME__V1__PROTOCOL__SCTP;
        mapping->container_port = (int32_t)value_int(value_get(port, "containerPort"), 0);
        mapping->host_port = (int32_t)value_int(value_get(port, "hostPort"), 0);
        mapping->host_ip = (char *)value_text_at(port, "hostIP");
        message_append(arena, config, port_mappings, mapping);
    }
}

static void describe_sandbox(Runtime__V1__PodSandboxConfig *config, const Subject *pod, uint32_t attempt)
{
    Arena *arena = pod->arena;
    config->metadata = new_message(arena, Runtime__V1__PodSandboxMetadata, pod_sandbox_metadata);
    config->metadata->name = (char *)pod->name;
    config->metadata->namespace_ = (char *)pod->namespace;
    config->metadata->uid = (char *)pod->uid;
    config->metadata->attempt = attempt;
    VALUE_EACH (label, value_get(pod->metadata, "labels")) {
        if (!g_str_has_prefix(label->key, RESERVED_LABELS))
            message_put(arena, config, labels, label->key, value_text(label));
    }
    message_put(arena, config, labels, RESERVED_LABELS "pod.name", pod->name);
    message_put(arena, config, labels, RESERVED_LABELS "pod.namespace", pod->namespace);
    message_put(arena, config, labels, RESERVED_LABELS "pod.uid", pod->uid);
    VALUE_EACH (annotation, value_get(pod->metadata, "annotations"))
        message_put(arena, config, annotations, annotation->key, value_text(annotation));
}

static bool name_sandbox(Runtime__V1__PodSandboxConfig *config, Subject *pod, GError **error)
{
    const char *path = pod->site->options.resolv_conf;
    g_autofree char *node_resolver = NULL;
    if (*path && !g_file_get_contents(path, &node_resolver, NULL, error))
        return false;
    config->dns_config = naming_resolver(pod, node_resolver);
    if (!subject_has(pod, "hostNetwork"))
        config->hostname = (char *)naming_hostname(pod, error);
    return config->hostname;
}

Runtime__V1__PodSandboxConfig *pod_setup_sandbox(PodSetup *pod, uint32_t attempt, Arena *arena, GError **error)
{
    Subject subject = pod_subject(pod, arena);
    Runtime__V1__PodSandboxConfig *config = new_message(arena, Runtime__V1__PodSandboxConfig, pod_sandbox_config);
    const char *logs = subject.site->options.pod_logs_dir;
    config->log_directory = arena_adopt(arena, setup_log_folder(logs, subject.namespace, subject.name, subject.uid));
    if (!name_sandbox(config, &subject, error) || !disk_make_folder(config->log_directory, 0755, error) ||
        !fit_cgroup(pod, &subject, error))
        return NULL;
    if (!pod->has_told_of_names)
        pod_pass_warnings(pod, &subject);
    pod->has_told_of_names = true;

    describe_sandbox(config, &subject, attempt);
    SPAN_EACH (container, subject.containers) {
        if (container_is_sidecar(*container))
            add_ports(config, arena, *container);
    }
    VALUE_EACH (container, value_get(subject.spec, "containers"))
        add_ports(config, arena, container);
    config->on_linux = new_message(arena, Runtime__V1__LinuxPodSandboxConfig, linux_pod_sandbox_config);
    config->on_linux->cgroup_parent = (char *)cgroups_parent_of(&subject);
    config->on_linux->security_context = security_of_sandbox(&subject, volumes_groups(pod, arena));
    config->on_linux->resources = allowance_of_sandbox(&subject);
    VALUE_EACH (sysctl, subject_security(&subject, NULL, "sysctls"))
        message_put(arena, config->on_linux, sysctls, security_sysctl_name(arena, value_text_at(sysctl, "name")),
                    value_text_at(sysctl, "value"));
    return config;
}

static void describe_container(Runtime__V1__ContainerConfig *config, const Subject *pod, const Value *container,
                               const ContainerStart *start)
{
    Arena *arena = pod->arena;
    config->metadata = new_message(arena, Runtime__V1__ContainerMetadata, container_metadata);
    config->metadata->name = arena_strdup(arena, start->name);
    config->metadata->attempt = start->attempt;
    config->image = new_message(arena, Runtime__V1__ImageSpec, image_spec);
    config->image->image = arena_strdup(arena, start->image_id);
    config->image->user_specified_image = (char *)value_text_at(container, "image");
    config->log_path = arena_printf(arena, "%s/%u.log", start->name, start->attempt);
    message_put(arena, config, labels, RESERVED_LABELS "pod.name", pod->name);
    message_put(arena, config, labels, RESERVED_LABELS "pod.namespace", pod->namespace);
    message_put(arena, config, labels, RESERVED_LABELS "pod.uid", pod->uid);
    message_put(arena, config, labels, RESERVED_LABELS "container.name", config->metadata->name);
    message_put(arena, config, annotations, RESERVED_LABELS "container.restartCount",
                arena_printf(arena, "%u", start->attempt));
}

static void describe_process(Runtime__V1__ContainerConfig *config, Arena *arena, const Value *container,
                             const Environment *environment)
{
    VALUE_EACH (word, value_get(container, "command"))
        message_append(arena, config, command, environment_expand(environment, arena, value_text(word), NULL));
    VALUE_EACH (word, value_get(container, "args"))
        message_append(arena, config, args, environment_expand(environment, arena, value_text(word), NULL));
    config->envs = environment->in_order.items;
    config->n_envs = environment->in_order.n;
    config->working_dir = (char *)value_text_at(container, "workingDir");
    config->stdin = value_bool(value_get(container, "stdin"), false);
    config->stdin_once = value_bool(value_get(container, "stdinOnce"), false);
    config->tty = value_bool(value_get(container, "tty"), false);
}

Runtime__V1__ContainerConfig *pod_setup_container(PodSetup *pod, const ContainerStart *start, Arena *arena,
                                                  GError **error)
{
    Subject subject = pod_subject(pod, arena);
    if (start->pod_ip && *start->pod_ip)
        subject.ip = arena_strdup(arena, start->pod_ip);
    const Value *container = subject_container(&subject, start->name);
    Runtime__V1__ContainerConfig *config = new_message(arena, Runtime__V1__ContainerConfig, container_config);
    describe_container(config, &subject, container, start);

    Environment *environment = environment_new(arena);
    references_link_services(pod->setup->references, &subject, environment);
    if (!environment_fill(environment, &subject, container, error))
        return NULL;
    describe_process(config, arena, container, environment);

    config->on_linux = new_message(arena, Runtime__V1__LinuxContainerConfig, linux_container_config);
    config->on_linux->resources = allowance_of_container(&subject, container);
    config->on_linux->security_context =
        security_of_container(&subject, container, start->image_user, volumes_groups(pod, arena), error);
    if (!config->on_linux->security_context || !mounts_fill(config, pod, &subject, container, environment, error))
        return NULL;
    g_autofree char *logs =
        setup_log_folder(subject.site->options.pod_logs_dir, subject.namespace, subject.name, pod->uid);
    return disk_make_folder(arena_printf(arena, "%s/%s", logs, start->name), 0755, error) ? config : NULL;
}

Runtime__V1__LinuxContainerResources *pod_setup_resources(PodSetup *pod, const char *container, Arena *arena)
{
    Subject subject = pod_subject(pod, arena);
    fit_cgroup(pod, &subject, NULL);
    return allowance_of_container(&subject, subject_container(&subject, container));
}

RegistryLogins pod_setup_logins(PodSetup *pod, const char *image, Arena *arena)
{
    Subject subject = pod_subject(pod, arena);
    RegistryLogins logins = logins_for_image(&subject, image);
    pod_pass_warnings(pod, &subject);
    return logins;
}

const char *setup_expand_for_probe(const Value *container, const char *word, Arena *arena)
{
    Environment *environment = environment_new(arena);
    VALUE_EACH (variable, value_get(container, "env"))
        environment_set(environment, arena, value_text_at(variable, "name"), value_text_at(variable, "value"));
    return environment_expand(environment, arena, word, NULL);
}
