/* A pod's containers: ports, mounts, probes and lifecycle hooks. */
#include "api/validation/areas.h"

static const Rule port_rules[] = {
    {"containerPort", PORT_NUMBER},
    {"protocol", PROTOCOLS},
    {"name", .syntax = syntax_port_name},
    {"hostPort", PORT_NUMBER},
    {0},
};

static void check_volume_name(const Checker *checker, const Field *name)
{
    if (!seen_find(&checker->pod->volumes, value_text(name->value)))
        refuse_unknown_name(checker, name, value_get(checker->pod->spec, "volumes"), "volume");
}

static void check_mount(const Checker *checker, const Field *mount)
{
    const Field *container = mount->parent->parent;
    const Field *propagation = FIELD(mount, "mountPropagation"), *recursive = FIELD(mount, "recursiveReadOnly");
    if (field_has(mount, "subPath"))
        check_absent(checker, FIELD(mount, "subPathExpr"), "cannot be used together with `subPath`");
    if (value_text_is(propagation->value, "Bidirectional") &&
        !value_bool(value_at(container->value, "securityContext.privileged"), false))
        refuse(checker, propagation, "`Bidirectional` is only for privileged containers");
    if (!recursive->value || value_text_is(recursive->value, "Disabled"))
        return;
    if (!field_is_true(mount, "readOnly"))
        refuse(checker, recursive, "needs `readOnly: true`");
    if (propagation->value && !value_text_is(propagation->value, "None"))
        refuse(checker, recursive, "cannot be used with a mountPropagation other than `None`");
}

static const Rule mount_rules[] = {
    {"name", REQUIRED, .check = check_volume_name},
    {"mountPath", REQUIRED},
    {"subPath", .syntax = syntax_relative_path},
    {"subPathExpr", .syntax = syntax_relative_path},
    {"mountPropagation", CHOICES("None", "HostToContainer", "Bidirectional")},
    {"recursiveReadOnly", CHOICES("Disabled", "IfPossible", "Enabled")},
    {ITSELF, .check = check_mount},
    {0},
};

static void check_device_volume(const Checker *checker, const Field *name)
{
    const Value *volume = seen_find(&checker->pod->volumes, value_text(name->value));
    check_volume_name(checker, name);
    if (volume && !value_get(volume, "persistentVolumeClaim") && !value_get(volume, "ephemeral"))
        refuse(checker, name, "only a claim or an ephemeral volume can be a block device");
}

static const Rule device_rules[] = {
    {"name", REQUIRED, .check = check_device_volume},
    {"devicePath", REQUIRED, .syntax = syntax_no_backsteps},
    {0},
};

static void check_devices_apart(const Checker *checker, const Field *devices)
{
    g_auto(Seen) names = {0}, paths = {0};
    seen_add_all(&names, devices->value, "name");
    FIELD_EACH (device, devices) {
        const Field *path = FIELD(&device, "devicePath");
        if (!seen_add(&paths, value_text(path->value), device.value))
            refuse(checker, path, "`%s` is given twice", value_text(path->value));
    }
    const Field *mounts = FIELD(devices->parent, "volumeMounts");
    FIELD_EACH (mount, mounts) {
        if (seen_find(&names, value_text_at(mount.value, "name")))
            refuse(checker, FIELD(&mount, "name"), "this volume is in volumeDevices too");
        if (seen_find(&paths, value_text_at(mount.value, "mountPath")))
            refuse(checker, FIELD(&mount, "mountPath"), "this path is in volumeDevices too");
    }
}

static const Rule exec_action[] = {{"command", REQUIRED}, {0}};
static const Rule tcp_action[] = {{"port", PORT_NUMBER_OR_NAME}, {0}};

static const Rule http_action[] = {
    {"port", PORT_NUMBER_OR_NAME},
    {"scheme", CHOICES("HTTP", "HTTPS")},
    {"httpHeaders", MEMBERS({"name", .syntax = syntax_header_name})},
    {0},
};

static const Rule probe_actions[] = {
    {"exec", .members = exec_action},
    {"httpGet", .members = http_action},
    {"tcpSocket", .members = tcp_action},
    {"grpc", .members = tcp_action},
    {0},
};

static void check_probe_purpose(const Checker *checker, const Field *probe)
{
    const Field *successes = FIELD(probe, "successThreshold");
    if (g_str_equal(probe->key, "readinessProbe"))
        check_absent(checker, FIELD(probe, "terminationGracePeriodSeconds"),
                     "is not for a readiness probe, which never stops its container");
    else if (value_int(successes->value, 1) != 1)
        refuse(checker, successes, "must be 1 in a liveness or startup probe");
}

static const Rule probe_rules[] = {
    {"initialDelaySeconds", AT_LEAST(0)},
    {"timeoutSeconds", AT_LEAST(0)},
    {"periodSeconds", AT_LEAST(0)},
    {"successThreshold", AT_LEAST(0)},
    {"failureThreshold", AT_LEAST(0)},
    {"terminationGracePeriodSeconds", AT_LEAST(1)},
    {ITSELF, .one_of = probe_actions, .check = check_probe_purpose},
    {0},
};

static void check_sleep(const Checker *checker, const Field *sleep)
{
    int64_t grace = value_int(value_get(checker->pod->spec, "terminationGracePeriodSeconds"), 0);
    int64_t seconds = value_int(value_get(sleep->value, "seconds"), 0);
    if (seconds < 0 || seconds > grace)
        refuse(checker, FIELD(sleep, "seconds"),
               "must be between 0 and the pod's terminationGracePeriodSeconds, which is %" G_GINT64_FORMAT, grace);
}

static const Rule hook_actions[] = {
    {"exec", .members = exec_action},
    {"httpGet", .members = http_action},
    {"tcpSocket", .members = tcp_action},
    {"sleep", .check = check_sleep},
    {0},
};

static void check_resize_restart(const Checker *checker, const Field *policy)
{
    if (value_text_is(value_get(checker->pod->spec, "restartPolicy"), "Never") &&
        value_text_is(policy->value, "RestartContainer"))
        refuse(checker, policy, "must be `NotRequired` in a pod whose restartPolicy is `Never`");
}

static const Rule resize_rules[] = {
    {"resourceName", REQUIRED, CHOICES("cpu", "memory")},
    {"restartPolicy", REQUIRED, CHOICES("NotRequired", "RestartContainer"), .check = check_resize_restart},
    {0},
};

/* A template may hold anything here; its pods are refused. */
static void check_image(const Checker *checker, const Field *image)
{
    const char *text = value_text(image->value);
    if (checker->pod->name && *text && (g_ascii_isspace(*text) || g_ascii_isspace(text[strlen(text) - 1])))
        refuse(checker, image, "must not start or end with white space");
}

const Rule container_rules[] = {
    {"name", REQUIRED, .syntax = syntax_dns_label},
    {"image", LOCAL, REQUIRED, .check = check_image},
    {"resources", LOCAL, .check = check_container_resources},
    {"terminationMessagePolicy", CHOICES("File", "FallbackToLogsOnError")},
    {"imagePullPolicy", CHOICES("Always", "IfNotPresent", "Never")},
    {"ports", .members = port_rules, .unique = "name"},
    {"env", LOCAL, .members = env_rules},
    {"envFrom", .members = env_from_rules},
    {"volumeMounts", .members = mount_rules, .unique = "mountPath"},
    {"volumeDevices", .members = device_rules, .unique = "name", .check = check_devices_apart},
    {"livenessProbe", .members = probe_rules},
    {"readinessProbe", .members = probe_rules},
    {"startupProbe", .members = probe_rules},
    {"lifecycle", MEMBERS({"postStart", .one_of = hook_actions}, {"preStop", .one_of = hook_actions})},
    {"securityContext", .members = container_security_rules},
    {"resizePolicy", .members = resize_rules, .unique = "resourceName"},
    {"command", LOCAL},
    {"args", LOCAL},
    {0},
};

#define ONLY_FOR_SIDECARS .forbidden = "is allowed in an init container only if that has `restartPolicy: Always`"

static const Rule plain_init_rules[] = {
    {"lifecycle", ONLY_FOR_SIDECARS},
    {"livenessProbe", ONLY_FOR_SIDECARS},
    {"readinessProbe", ONLY_FOR_SIDECARS},
    {"startupProbe", ONLY_FOR_SIDECARS},
    {0},
};

static void check_host_ports(const Checker *checker, const Field *container, bool on_host_network, Seen *taken)
{
    const Field *ports = FIELD(container, "ports");
    FIELD_EACH (port, ports) {
        const Field *host_port = FIELD(&port, "hostPort");
        if (!host_port->value)
            continue;
        if (on_host_network && !value_equal(host_port->value, value_get(port.value, "containerPort")))
            refuse(checker, host_port, "must equal containerPort in a pod on the host's network");
        const char *socket =
            arena_printf(checker->arena, "%s:%" G_GINT64_FORMAT "/%s", value_text_at(port.value, "hostIP"),
                         value_int(host_port->value, 0), value_text_at(port.value, "protocol"));
        if (!seen_add(taken, socket, port.value))
            refuse(checker, host_port, "the pod takes the host port %s twice", socket + (*socket == ':'));
    }
}

static void check_container(const Checker *checker, const Field *container, Seen *names)
{
    check_members(checker, container, container_rules);
    const Field *name = FIELD(container, "name");
    if (*value_text(name->value) && !seen_add(names, value_text(name->value), container->value))
        refuse_with(FAULT_DUPLICATE, "", checker, name, "another container is named `%s`", value_text(name->value));
}

#define NOT_FOR_EPHEMERAL .forbidden = "cannot be set for an Ephemeral Container"

static void check_target(const Checker *checker, const Field *name)
{
    const Value *containers = value_get(checker->pod->spec, "containers");
    if (!value_find(containers, "name", value_text(name->value)) &&
        !value_find(value_get(checker->pod->spec, "initContainers"), "name", value_text(name->value)))
        refuse_unknown_name(checker, name, containers, "container");
}

static void check_no_resources(const Checker *checker, const Field *resources)
{
    if (value_first(resources->value))
        check_rule(checker, resources, &(Rule){NOT_FOR_EPHEMERAL});
}

static const Rule ephemeral_rules[] = {
    {"targetContainerName", .check = check_target},
    {"resources", .check = check_no_resources},
    {"ports", NOT_FOR_EPHEMERAL},
    {"resizePolicy", NOT_FOR_EPHEMERAL},
    {"restartPolicy", NOT_FOR_EPHEMERAL},
    {"lifecycle", NOT_FOR_EPHEMERAL},
    {"livenessProbe", NOT_FOR_EPHEMERAL},
    {"readinessProbe", NOT_FOR_EPHEMERAL},
    {"startupProbe", NOT_FOR_EPHEMERAL},
    {"volumeMounts", MEMBERS({"subPath", NOT_FOR_EPHEMERAL}, {"subPathExpr", NOT_FOR_EPHEMERAL})},
    {0},
};

void check_containers(const Checker *checker, const Field *spec)
{
    const Field *containers = FIELD(spec, "containers"), *init_containers = FIELD(spec, "initContainers");
    g_auto(Seen) names = {0}, host_ports = {0};
    FIELD_EACH (container, containers) {
        check_container(checker, &container, &names);
        check_host_ports(checker, &container, field_is_true(spec, "hostNetwork"), &host_ports);
    }
    FIELD_EACH (container, init_containers) {
        check_container(checker, &container, &names);
        seen_clear(&host_ports); /* They run one at a time. */
        check_host_ports(checker, &container, false, &host_ports);
        if (!field_is(&container, "restartPolicy", "Always"))
            check_members(checker, &container, plain_init_rules);
    }
    const Field *ephemeral_containers = FIELD(spec, "ephemeralContainers");
    FIELD_EACH (container, ephemeral_containers) {
        check_container(checker, &container, &names);
        check_members(checker, &container, ephemeral_rules);
    }
}
