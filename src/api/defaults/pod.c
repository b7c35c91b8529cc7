/* Defaults of pods and pod templates. */
#include "api/defaults/image.h"
#include "api/defaults/preset.h"
#include "api/resources.h"

const Preset requirements_presets[] = {
    {"limits", STEP(preset_round_amounts)},
    {"requests", STEP(preset_round_amounts)},
    {0},
};

static const Preset handler[] = {
    {"httpGet", WITHIN(PRESETS({"path", TEXT("/")}, {"scheme", TEXT("HTTP")}))},
    {"grpc", WITHIN(PRESETS({"service", TEXT("")}))},
    {0},
};

static const Preset probe[] = {
    {ITSELF, WITHIN(handler)},    {"timeoutSeconds", INT(1)},   {"periodSeconds", INT(10)},
    {"successThreshold", INT(1)}, {"failureThreshold", INT(3)}, {0},
};

static void choose_pull_policy(Arena *arena, Value *container)
{
    if (value_get(container, "imagePullPolicy"))
        return;
    bool is_latest = image_is_latest(value_text(value_get(container, "image")));
    value_set_text(arena, container, "imagePullPolicy", is_latest ? "Always" : "IfNotPresent");
}

static const Preset container_presets[] = {
    {"ports", WITHIN(PRESETS({"protocol", TEXT("TCP")}))},
    {"env", WITHIN(PRESETS({"valueFrom", WITHIN(field_source_presets)}))},
    {"resources", ENSURE(requirements_presets)},
    {"livenessProbe", WITHIN(probe)},
    {"readinessProbe", WITHIN(probe)},
    {"startupProbe", WITHIN(probe)},
    {"lifecycle", WITHIN(PRESETS({"postStart", WITHIN(handler)}, {"preStop", WITHIN(handler)}))},
    {"terminationMessagePath", TEXT("/dev/termination-log")},
    {"terminationMessagePolicy", TEXT("File")},
    {ITSELF, STEP(choose_pull_policy)},
    {0},
};

/* serviceAccount is the old name of serviceAccountName. The server shows both, and the new one wins. */
static void mirror_service_account(Arena *arena, Value *spec)
{
    const Value *name = value_get(spec, "serviceAccountName"), *alias = value_get(spec, "serviceAccount");
    if (name || alias)
        value_set(spec, name ? "serviceAccount" : "serviceAccountName", value_alias(arena, name ? name : alias));
}

static const Preset pod_spec[] = {
    {"volumes", WITHIN(pod_volume_presets)},
    {"initContainers", WITHIN(container_presets)},
    {"containers", WITHIN(container_presets)},
    {"ephemeralContainers", WITHIN(container_presets)},
    {"overhead", STEP(preset_round_amounts)},
    {"resources", WITHIN(requirements_presets)},
    {ITSELF, STEP(mirror_service_account)},
    {"restartPolicy", TEXT("Always")},
    {"terminationGracePeriodSeconds", INT(30)},
    {"dnsPolicy", TEXT("ClusterFirst")},
    {"securityContext", ENSURE(NULL)},
    {"schedulerName", TEXT("default-scheduler")},
    {0},
};

/* A template gets fewer defaults than a pod: no requests from limits, no host ports. */
const Preset template_presets[] = {{"metadata", ENSURE(NULL)}, {"spec", ENSURE(pod_spec)}, {0}};

static void complete_containers(Arena *arena, const Value *containers, bool on_host_network)
{
    VALUE_EACH (container, containers) {
        Value *resources = value_get(container, "resources");
        preset_fill(arena, resources, "requests", value_get(resources, "limits"));
        VALUE_EACH (port, on_host_network ? value_get(container, "ports") : NULL) {
            const Value *number = value_get(port, "containerPort");
            if (value_int(number, 0) && !value_get(port, "hostPort"))
                value_set(port, "hostPort", value_alias(arena, number));
        }
    }
}

static void put_total(Arena *arena, Value *resources, const char *side, const Total *total)
{
    Value *list = value_ensure(arena, resources, side, VALUE_MAP);
    if (!value_get(list, total->name))
        value_set_text(arena, list, total->name, quantity_format(arena, total->quantity));
}

/* A pod with limits of its own requests what its containers do or, where they say nothing, its limit. */
static void complete_pod_level(Arena *arena, const Value *spec, Value *resources)
{
    if (!value_get(resources, "limits") && !value_get(resources, "requests"))
        return;
    Totals limits = resources_of_containers(arena, spec, "limits", NULL);
    SPAN_EACH (limit, limits) {
        if (resource_is_huge_pages(limit->name) && !value_get(value_get(resources, "requests"), limit->name))
            put_total(arena, resources, "limits", limit);
    }
    if (!value_get(resources, "limits"))
        return;
    Totals requests = resources_of_containers(arena, spec, "requests", NULL);
    SPAN_EACH (request, requests) {
        if (resource_is_pod_level(request->name) && !resource_is_huge_pages(request->name))
            put_total(arena, resources, "requests", request);
    }
    VALUE_EACH (limit, value_get(resources, "limits")) {
        if (resource_is_pod_level(limit->key) && !value_get(value_get(resources, "requests"), limit->key))
            value_set(value_ensure(arena, resources, "requests", VALUE_MAP), limit->key, value_alias(arena, limit));
    }
}

static void complete_pod(Arena *arena, Value *spec)
{
    bool on_host_network = value_bool(value_get(spec, "hostNetwork"), false);
    complete_containers(arena, value_get(spec, "containers"), on_host_network);
    complete_containers(arena, value_get(spec, "initContainers"), on_host_network);
    complete_pod_level(arena, spec, value_get(spec, "resources"));
    Value *grace = value_get(spec, "terminationGracePeriodSeconds");
    if (value_int(grace, 0) < 0)
        grace->integer = 1;
}

const Preset pod_presets[] = {
    {"spec",
     ENSURE(PRESETS({ITSELF, WITHIN(pod_spec)}, {ITSELF, STEP(complete_pod)}, {"enableServiceLinks", BOOL(true)}))},
    {0},
};
