/* The pods behind a Service, as Endpoints and EndpointSlices both see them. */
#pragma once
#include "api/policy.h"
#include "control/controller.h"

#define LABEL_HEADLESS "service.kubernetes.io/headless"

typedef struct {
    const Pod *pod;
    const char *address, *other_address; /* Its first, and that of the other family or NULL. */
    const char *hostname;                /* NULL unless the Service is its subdomain. */
    const int32_t *ports; /* Where each of the Service's leads; 0 when the pod has no port of that name. */
} Backend;

typedef struct {
    const Service *service;
    const Value *spec;
    bool is_headless, publishes_unready;
    SPAN(Backend) pods; /* Those that have an address and have not finished, in the order of arrival. */
} Backends;

/* Whether Kubernetes finds a Service's endpoints, and nobody writes them by hand. Accepts NULL. */
bool service_selects_pods(Arena *arena, const Service *service);

/* Also has the key rest, if they are many. */
Backends backends_of(Pass *pass, const Service *service);

/* The Service's own labels, and whether it is headless. */
Value *backends_labels(Arena *arena, const Backends *backends);

/* "IPv4" or "IPv6". */
const char *address_family(const char *address);

/* NULL when it has none of that family. */
const char *backend_address(const Backend *backend, const char *family);

/* berth does not tell when the change began that it writes. A time that another controller left would mislead. */
void backends_drop_trigger_time(Arena *arena, Value *patch);

/* A port of Endpoints or of a slice, after one of a Service or of Endpoints. It has a name only if that has. */
Value *endpoint_port(Arena *arena, const Value *model, int64_t number);

/* The Services whose endpoints a change to a pod bears on. Some may be there twice. */
Objects backends_concerned(Control *control, const Pod *before, const Pod *after);
