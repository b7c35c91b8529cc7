/* Keeps the EndpointSlices of each Service that selects pods. */
#include "control/documents.h"
#include "control/services/backends.h"
#include "control/services/slices.h"

#define MANAGER "endpointslice-controller.k8s.io"

enum { MOST_IN_A_SLICE = 100 };

static Symbol zone_of(const Node *node)
{
    return node ? labels_find(node->meta.labels, LABEL_ZONE) : NULL;
}

static void add_hint(Arena *arena, Value *endpoint, const char *key, const char *name)
{
    Value *list = value_ensure(arena, document_map(arena, endpoint, "hints"), key, VALUE_LIST);
    value_set_text(arena, value_append(list, value_new(arena, VALUE_MAP)), "name", name);
}

static Value *endpoint_of(Arena *arena, const Backends *backends, const Backend *backend, const char *address,
                          const Node *node)
{
    const Pod *pod = backend->pod;
    bool is_ready = backends->publishes_unready || (pod->ready && !pod->meta.deleted);
    Value *endpoint = slice_endpoint(arena, address, is_ready), *conditions = value_get(endpoint, "conditions");
    value_set_bool(arena, conditions, "serving", pod->ready);
    value_set_bool(arena, conditions, "terminating", pod->meta.deleted);
    value_set(endpoint, "targetRef", document_reference(arena, &pod->meta));
    if (backend->hostname)
        value_set_text(arena, endpoint, "hostname", backend->hostname);
    if (*pod->node)
        value_set_text(arena, endpoint, "nodeName", pod->node);
    Symbol zone = zone_of(node);
    if (zone && *zone)
        value_set_text(arena, endpoint, "zone", zone);
    const char *preference = is_ready ? value_text_at(backends->spec, "trafficDistribution") : "";
    if (*preference && zone && *zone)
        add_hint(arena, endpoint, "forZones", zone);
    if (*pod->node && g_str_equal(preference, "PreferSameNode"))
        add_hint(arena, endpoint, "forNodes", pod->node);
    return endpoint;
}

static Value *ports_of(Arena *arena, const Backends *backends, const Backend *backend)
{
    Value *ports = value_new(arena, VALUE_LIST);
    size_t index = 0;
    VALUE_EACH (port, value_get(backends->spec, "ports")) {
        int32_t number = backend->ports[index++];
        if (number)
            value_append(ports, slice_port(arena, port, number));
    }
    return ports;
}

/* With no endpoints there is still one slice, to show that this is so. */
static void add_family(Pass *pass, Slicing *slicing, const Backends *backends, const char *family)
{
    Arena *arena = pass->arena;
    size_t groups = slicing->groups.n;
    size_t ports_size = value_count(value_get(backends->spec, "ports")) * sizeof(int32_t);
    Value *ports = NULL;
    SPAN_EACH (backend, backends->pods) {
        if (!ports || (ports_size > 0 && memcmp(backend->ports, backend[-1].ports, ports_size) != 0))
            ports = ports_of(arena, backends, backend);
        const char *address = backend_address(backend, family);
        const Node *node = catalog_get(pass->catalog, KIND_NODE, SYMBOL_EMPTY, backend->pod->node);
        if (address && (node || backends->publishes_unready))
            slicing_add(arena, slicing, family, ports, endpoint_of(arena, backends, backend, address, node));
    }
    if (slicing->groups.n == groups)
        slicing_add(arena, slicing, family, NULL, NULL);
}

static void reconcile(Pass *pass, const Object *object)
{
    const Service *service = (const Service *)object;
    if (!pass_has_rested(pass) || !service_selects_pods(pass->arena, service))
        return;
    Backends backends = backends_of(pass, service);
    Slicing slicing = {object, MANAGER, backends_labels(pass->arena, &backends), MOST_IN_A_SLICE};
    VALUE_EACH (family, value_get(backends.spec, "ipFamilies"))
        add_family(pass, &slicing, &backends, value_text(family));
    if (slicing.groups.n == 0)
        add_family(pass, &slicing, &backends, address_family(value_text_at(backends.spec, "clusterIP")));
    slicing_apply(pass, &slicing);
}

static void observe_pod(Control *control, const Pod *before, const Pod *after)
{
    Objects services = backends_concerned(control, before, after);
    SPAN_EACH (service, services)
        agenda_mark(control->agenda, key_for(key_of(*service), DUTY_SLICES));
}

static void observe(Control *control, const Object *before, const Object *after)
{
    const Object *object = after ? after : before;
    if (object->kind == KIND_POD) {
        observe_pod(control, (const Pod *)before, (const Pod *)after);
    } else if (object->kind == KIND_SERVICE) {
        agenda_mark(control->agenda, key_for(key_of(object), DUTY_SLICES));
    } else if (object->kind == KIND_ENDPOINT_SLICE) {
        slicing_mark_owner(control, before, MANAGER, KIND_SERVICE);
        slicing_mark_owner(control, after, MANAGER, KIND_SERVICE);
    } else if (!before || !after || zone_of((const Node *)before) != zone_of((const Node *)after)) {
        CATALOG_EACH (Pod, pod, catalog_on_node(control->catalog, KIND_POD, object->name))
            observe_pod(control, NULL, pod);
    }
}

const Controller endpoint_slice_controller = {
    KIND_SERVICE, reconcile,
    observe,      WATCH(KIND_SERVICE) | WATCH(KIND_ENDPOINT_SLICE) | WATCH(KIND_POD) | WATCH(KIND_NODE),
    DUTY_SLICES,  "endpoint-slice-controller",
};
