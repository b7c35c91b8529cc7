#include "control/services/backends.h"

#include "api/container.h"
#include "control/documents.h"

#define REST_FOR_EACH_POD 100

bool service_selects_pods(Arena *arena, const Service *service)
{
    return service && service->selector.n > 0 &&
           !value_text_is(value_at(object_document(arena, &service->meta), "spec.type"), "ExternalName");
}

static int64_t find_port(const Value *containers, bool sidecars_only, const char *name, const Value *protocol)
{
    VALUE_EACH (container, containers) {
        if (sidecars_only && !container_is_sidecar(container))
            continue;
        const Value *port = container_port_named(container, name);
        if (port && value_equal(value_get(port, "protocol"), protocol))
            return value_int(value_get(port, "containerPort"), 0);
    }
    return 0;
}

static int64_t target_port(const Value *details, const Value *service_port)
{
    const Value *target = value_get(service_port, "targetPort"), *protocol = value_get(service_port, "protocol");
    if (!value_is(target, VALUE_STRING))
        return value_int(target, 0);
    int64_t number = find_port(value_at(details, "spec.containers"), false, target->text, protocol);
    return number ? number : find_port(value_at(details, "spec.initContainers"), true, target->text, protocol);
}

/* Its texts are borrowed from the pod, so it outlasts the tree of details. */
static Backend backend_of(Arena *arena, const Backends *backends, const Pod *pod, const Value *details)
{
    Backend backend = {pod, value_text_at(details, "status.podIP")};
    VALUE_EACH (each, value_at(details, "status.podIPs")) {
        const char *address = value_text_at(each, "ip");
        if (!g_str_equal(address_family(address), address_family(backend.address)))
            backend.other_address = address;
    }
    const char *hostname = value_text_at(details, "spec.hostname");
    if (*hostname && value_text_is(value_at(details, "spec.subdomain"), backends->service->meta.name))
        backend.hostname = hostname;
    const Value *ports = value_get(backends->spec, "ports");
    int32_t *number = arena_new(arena, int32_t, value_count(ports));
    backend.ports = number;
    VALUE_EACH (port, ports)
        *number++ = (int32_t)target_port(details, port);
    return backend;
}

Backends backends_of(Pass *pass, const Service *service)
{
    Arena *arena = pass->arena;
    const Value *spec = value_get(object_document(arena, &service->meta), "spec");
    Backends backends = {service, spec, value_text_is(value_get(spec, "clusterIP"), "None"),
                         value_bool(value_get(spec, "publishNotReadyAddresses"), false)};
    Pods pods = catalog_pods_selected(pass->catalog, service->meta.namespace, &service->selector, arena);
    g_auto(Arena) scratch = {0};
    SPAN_EACH (pod, pods) {
        const Value *details = pod_is_finished(*pod) ? NULL : pod_details(&scratch, *pod);
        if (*value_text_at(details, "status.podIP"))
            span_append(arena, backends.pods, backend_of(arena, &backends, *pod, details));
        arena_reset(&scratch);
    }
    pass_rest(pass, pods.n, REST_FOR_EACH_POD);
    return backends;
}

Value *backends_labels(Arena *arena, const Backends *backends)
{
    Value *labels = labels_value(arena, backends->service->meta.labels);
    value_remove(labels, LABEL_HEADLESS);
    if (backends->is_headless)
        value_set_text(arena, labels, LABEL_HEADLESS, "");
    return labels;
}

const char *address_family(const char *address)
{
    return strchr(address, ':') ? "IPv6" : "IPv4";
}

const char *backend_address(const Backend *backend, const char *family)
{
    return g_str_equal(address_family(backend->address), family) ? backend->address : backend->other_address;
}

void backends_drop_trigger_time(Arena *arena, Value *patch)
{
    value_set(document_map(arena, patch, "metadata.annotations"), "endpoints.kubernetes.io/last-change-trigger-time",
              value_new(arena, VALUE_NULL));
}

Value *endpoint_port(Arena *arena, const Value *model, int64_t number)
{
    static const char *const shared[] = {"name", "protocol", "appProtocol"};
    Value *port = value_new(arena, VALUE_MAP);
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++) {
        if (*value_text_at(model, shared[i]))
            value_set_text(arena, port, shared[i], value_text_at(model, shared[i]));
    }
    value_set_int(arena, port, "port", number);
    return port;
}

static bool serve_alike(Arena *arena, const Pod *a, const Pod *b)
{
    if (a->ready != b->ready || !a->meta.deleted != !b->meta.deleted || pod_is_finished(a) != pod_is_finished(b) ||
        a->node != b->node || a->meta.uid != b->meta.uid)
        return false;
    const Value *x = value_get(pod_details(arena, a), "status"), *y = value_get(pod_details(arena, b), "status");
    return g_str_equal(value_text_at(x, "podIP"), value_text_at(y, "podIP")) &&
           value_count(value_get(x, "podIPs")) == value_count(value_get(y, "podIPs"));
}

static void add_services_of(Control *control, const Pod *pod, Objects *all)
{
    if (!pod)
        return;
    Objects services =
        catalog_selecting(control->catalog, KIND_SERVICE, pod->meta.namespace, pod->meta.labels, &control->scratch);
    SPAN_EACH (service, services)
        span_append(&control->scratch, *all, *service);
}

Objects backends_concerned(Control *control, const Pod *before, const Pod *after)
{
    Objects services = {0};
    add_services_of(control, after, &services);
    if (!before || !after || before->meta.labels != after->meta.labels)
        add_services_of(control, before, &services);
    else if (services.n > 0 && serve_alike(&control->scratch, before, after))
        services.n = 0;
    return services;
}
