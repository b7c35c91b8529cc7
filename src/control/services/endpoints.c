/* Keeps the Endpoints of each Service that selects pods. */
#include "control/documents.h"
#include "control/services/backends.h"

#define LABEL_MANAGED_BY "endpoints.kubernetes.io/managed-by"
#define MANAGER "endpoint-controller"
#define ANNOTATION_OVER_CAPACITY "endpoints.kubernetes.io/over-capacity"

enum { MOST_ADDRESSES = 1000 };

typedef struct {
    const Backend *backend;
    const char *ip;
    bool is_ready;
} Listing;

typedef SPAN(const Listing *) Listings;

/* Ports, and the addresses that have them all. */
typedef struct {
    Value *ports;
    Listings addresses;
} Subset;

typedef SPAN(Subset) Subsets;

static int compare_addresses(const void *a, const void *b)
{
    const Listing *x = a, *y = b;
    if (x->is_ready != y->is_ready)
        return y->is_ready - x->is_ready;
    int order = strcmp(x->ip, y->ip);
    return order ? order : strcmp(x->backend->pod->meta.uid, y->backend->pod->meta.uid);
}

/* The ready ones first, so that they are the last to be cut off. */
static Listings addresses_of(Arena *arena, const Backends *backends)
{
    const char *family = value_text(value_first(value_get(backends->spec, "ipFamilies")));
    SPAN(Listing) all;
    span_reserve(arena, all, backends->pods.n);
    SPAN_EACH (backend, backends->pods) {
        const char *ip = *family ? backend_address(backend, family) : backend->address;
        if (ip && (backends->publishes_unready || !backend->pod->meta.deleted))
            *span_next(all) = (Listing){backend, ip, backends->publishes_unready || backend->pod->ready};
    }
    qsort(all.items, all.n, sizeof(Listing), compare_addresses);
    Listings addresses = {0};
    SPAN_EACH (address, all)
        span_append(arena, addresses, address);
    return addresses;
}

/* A port joins the subset that has the very same addresses, if there is one. */
static void add_port(Arena *arena, Subsets *subsets, Value *port, Listings addresses)
{
    SPAN_EACH (subset, *subsets) {
        if (subset->addresses.n == addresses.n &&
            memcmp(subset->addresses.items, addresses.items, addresses.n * sizeof(void *)) == 0) {
            value_append(subset->ports, port);
            return;
        }
    }
    Value *ports = value_new(arena, VALUE_LIST);
    value_append(ports, port);
    span_append(arena, *subsets, (Subset){ports, addresses});
}

/* A port that has a name can be another number on each pod. */
static void add_service_port(Arena *arena, Subsets *subsets, const Value *port, size_t index, Listings rest)
{
    while (rest.n > 0) {
        int64_t number = rest.items[0]->backend->ports[index];
        Listings same = {0}, others = {0};
        SPAN_EACH (address, rest) {
            Listings *side = (*address)->backend->ports[index] == number ? &same : &others;
            span_append(arena, *side, *address);
        }
        if (number)
            add_port(arena, subsets, endpoint_port(arena, port, number), same);
        rest = others;
    }
}

static void write_subset(Arena *arena, Value *list, const Subset *subset)
{
    Value *written = value_append(list, value_new(arena, VALUE_MAP));
    SPAN_EACH (each, subset->addresses) {
        const Backend *backend = (*each)->backend;
        Value *side = value_ensure(arena, written, (*each)->is_ready ? "addresses" : "notReadyAddresses", VALUE_LIST);
        Value *address = value_append(side, value_new(arena, VALUE_MAP));
        value_set_text(arena, address, "ip", (*each)->ip);
        if (backend->hostname)
            value_set_text(arena, address, "hostname", backend->hostname);
        if (*backend->pod->node)
            value_set_text(arena, address, "nodeName", backend->pod->node);
        value_set(address, "targetRef", document_reference(arena, &backend->pod->meta));
    }
    if (subset->ports)
        value_set(written, "ports", subset->ports);
}

static Value *subsets_of(Arena *arena, const Backends *backends, bool *is_cut)
{
    Listings addresses = addresses_of(arena, backends);
    *is_cut = addresses.n > MOST_ADDRESSES;
    addresses.n = MIN(addresses.n, MOST_ADDRESSES);
    Subsets subsets = {0};
    const Value *ports = value_get(backends->spec, "ports");
    size_t index = 0;
    VALUE_EACH (port, ports)
        add_service_port(arena, &subsets, port, index++, addresses);
    if (!value_first(ports) && backends->is_headless && addresses.n > 0)
        span_append(arena, subsets, (Subset){NULL, addresses});
    Value *list = value_new(arena, subsets.n > 0 ? VALUE_LIST : VALUE_NULL);
    SPAN_EACH (subset, subsets)
        write_subset(arena, list, subset);
    return list;
}

static void create(Pass *pass, const Service *service, Value *labels, Value *subsets, bool is_cut)
{
    const Object *meta = &service->meta;
    Value *document = document_new(pass->arena, KIND_ENDPOINTS, meta->namespace, meta->name, NULL);
    value_set(value_get(document, "metadata"), "labels", labels);
    if (is_cut)
        document_annotate(pass->arena, document, ANNOTATION_OVER_CAPACITY, "truncated");
    if (value_first(subsets))
        value_set(document, "subsets", subsets);
    pass_create(pass, KIND_ENDPOINTS, document, 1);
}

static void update(Pass *pass, const Object *endpoints, const Value *labels, Value *subsets, bool is_cut)
{
    Arena *arena = pass->arena;
    const Value *current = object_document(arena, endpoints), *old = value_get(current, "subsets");
    Value *new_labels = document_map_patch(arena, value_at(current, "metadata.labels"), labels);
    bool was_cut = value_get(value_at(current, "metadata.annotations"), ANNOTATION_OVER_CAPACITY);
    bool is_same = value_first(old) ? value_equal(old, subsets) : !value_first(subsets);
    if (is_same && !new_labels->first && was_cut == is_cut)
        return;
    Value *patch = pass_patch(pass, endpoints);
    value_set(document_map(arena, patch, "metadata"), "labels", new_labels);
    value_set(patch, "subsets", subsets);
    backends_drop_trigger_time(arena, patch);
    if (was_cut != is_cut)
        value_set(document_map(arena, patch, "metadata.annotations"), ANNOTATION_OVER_CAPACITY,
                  is_cut ? value_new_text(arena, "truncated") : value_new(arena, VALUE_NULL));
    pass_on_failure(pass, endpoints, "FailedToUpdateEndpoint", "Failed to update endpoint %s: {error}",
                    object_key(arena, endpoints));
}

/* Endpoints written by hand may come before their Service, so they go only with one that was seen to go. */
static void clean_up(Pass *pass, const Object *endpoints)
{
    if (!endpoints || endpoints->deleted) {
        pass->memory->was_deleted = false;
    } else if (pass->memory->was_deleted || g_strcmp0(labels_find(endpoints->labels, LABEL_MANAGED_BY), MANAGER) == 0) {
        pass_confirm_gone(pass, KIND_SERVICE, endpoints->namespace, endpoints->name, "");
        pass_delete(pass, endpoints, CAUSE_OWNER_DELETED, "");
    }
}

static void reconcile(Pass *pass, const Object *endpoints)
{
    Key key = pass->batch.key;
    const Service *service = catalog_get(pass->catalog, KIND_SERVICE, key.namespace, key.name);
    if (!pass_has_rested(pass))
        return;
    if (!service) {
        clean_up(pass, endpoints);
        return;
    }
    pass->memory->was_deleted = false;
    if (!service_selects_pods(pass->arena, service))
        return;
    Backends backends = backends_of(pass, service);
    bool is_cut;
    Value *subsets = subsets_of(pass->arena, &backends, &is_cut), *labels = backends_labels(pass->arena, &backends);
    value_set_text(pass->arena, labels, LABEL_MANAGED_BY, MANAGER);
    if (endpoints)
        update(pass, endpoints, labels, subsets, is_cut);
    else
        create(pass, service, labels, subsets, is_cut);
}

static Key endpoints_key(const Object *namesake)
{
    return (Key){KIND_ENDPOINTS, namesake->namespace, namesake->name};
}

static void observe(Control *control, const Object *before, const Object *after)
{
    const Object *object = after ? after : before;
    if (object->kind != KIND_POD) {
        agenda_recall(control->agenda, endpoints_key(object))->was_deleted |= !after && object->kind == KIND_SERVICE;
        return;
    }
    Objects services = backends_concerned(control, (const Pod *)before, (const Pod *)after);
    SPAN_EACH (service, services)
        agenda_mark(control->agenda, endpoints_key(*service));
}

const Controller endpoints_controller = {
    KIND_ENDPOINTS,    reconcile, observe, WATCH(KIND_ENDPOINTS) | WATCH(KIND_SERVICE) | WATCH(KIND_POD),
    .source = MANAGER,
};
