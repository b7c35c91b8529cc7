/* Shares a Service's endpoints out among EndpointSlices, and changes as few of those as it can: each change goes to
 * every node. */
#pragma once
#include "control/controller.h"

#define LABEL_SLICE_MANAGER "endpointslice.kubernetes.io/managed-by"

typedef struct SliceGroup SliceGroup;

typedef struct {
    const Object *owner; /* The Service or its Endpoints; NULL when there are to be no slices. */
    const char *manager;
    Value *labels; /* Beside those that name the Service and the manager. */
    size_t most;   /* Endpoints in one slice. */
    SPAN(SliceGroup *) groups;
} Slicing;

/* Those of one family and list of ports can share a slice. With a NULL endpoint, asks for a slice that has none. */
void slicing_add(Arena *arena, Slicing *slicing, const char *family, Value *ports, const Value *endpoint);

/* Creates, changes and deletes the manager's slices of the Service that has the name of the pass's key. */
void slicing_apply(Pass *pass, Slicing *slicing);

/* Marks the key of kind and DUTY_SLICES that a slice belongs to, if it is the manager's. Accepts NULL. */
void slicing_mark_owner(Control *control, const Object *slice, const char *manager, Kind kind);

/* Slices name every port, if only as "". */
Value *slice_port(Arena *arena, const Value *model, int64_t number);

/* An endpoint with an address and the condition ready. */
Value *slice_endpoint(Arena *arena, const char *address, bool is_ready);
