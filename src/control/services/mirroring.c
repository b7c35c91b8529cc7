/* Copies into EndpointSlices the Endpoints that someone writes for a Service with no selector. */
#include "control/services/backends.h"
#include "control/services/slices.h"

#define MANAGER "endpointslicemirroring-controller.k8s.io"
#define LABEL_SKIP "endpointslice.kubernetes.io/skip-mirror"
#define ANNOTATION_LEADER "control-plane.alpha.kubernetes.io/leader"

enum { MOST_IN_A_SUBSET = 1000 };

static void add_address(Arena *arena, Slicing *slicing, Value *ports, const Value *address, bool is_ready)
{
    static const char *const shared[] = {"hostname", "nodeName", "targetRef"};
    const char *ip = value_text_at(address, "ip");
    Value *endpoint = slice_endpoint(arena, ip, is_ready);
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++) {
        if (value_get(address, shared[i]))
            value_set(endpoint, shared[i], value_alias(arena, value_get(address, shared[i])));
    }
    slicing_add(arena, slicing, address_family(ip), ports, endpoint);
}

static void add_subset(Arena *arena, Slicing *slicing, const Value *subset)
{
    Value *ports = value_new(arena, VALUE_LIST);
    VALUE_EACH (port, value_get(subset, "ports"))
        value_append(ports, slice_port(arena, port, value_int(value_get(port, "port"), 0)));
    size_t added = 0;
    for (int is_ready = 1; is_ready >= 0; is_ready--) {
        VALUE_EACH (address, value_get(subset, is_ready ? "addresses" : "notReadyAddresses")) {
            if (added++ < MOST_IN_A_SUBSET)
                add_address(arena, slicing, ports, address, is_ready);
        }
    }
}

static bool is_mirrored(Pass *pass, const Object *endpoints)
{
    const Service *service = catalog_get(pass->catalog, KIND_SERVICE, endpoints->namespace, endpoints->name);
    return service && service->selector.n == 0 && !endpoints->deleted &&
           g_strcmp0(labels_find(endpoints->labels, LABEL_SKIP), "true") != 0 &&
           !value_get(value_at(object_document(pass->arena, endpoints), "metadata.annotations"), ANNOTATION_LEADER);
}

static void reconcile(Pass *pass, const Object *endpoints)
{
    Slicing slicing = {.manager = MANAGER, .most = MOST_IN_A_SUBSET};
    if (endpoints && is_mirrored(pass, endpoints)) {
        slicing.owner = endpoints;
        slicing.labels = labels_value(pass->arena, endpoints->labels);
        VALUE_EACH (subset, value_get(object_document(pass->arena, endpoints), "subsets"))
            add_subset(pass->arena, &slicing, subset);
    }
    slicing_apply(pass, &slicing);
}

static void observe(Control *control, const Object *before, const Object *after)
{
    const Object *object = after ? after : before;
    if (object->kind != KIND_ENDPOINT_SLICE) {
        agenda_mark(control->agenda, (Key){KIND_ENDPOINTS, object->namespace, object->name, DUTY_SLICES});
        return;
    }
    slicing_mark_owner(control, before, MANAGER, KIND_ENDPOINTS);
    slicing_mark_owner(control, after, MANAGER, KIND_ENDPOINTS);
}

const Controller mirroring_controller = {
    KIND_ENDPOINTS, reconcile,
    observe,        WATCH(KIND_ENDPOINTS) | WATCH(KIND_SERVICE) | WATCH(KIND_ENDPOINT_SLICE),
    DUTY_SLICES,    "endpoint-slice-mirroring-controller",
};
