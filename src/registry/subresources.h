/* What a write to a part of an object does. Each function reports to request->faults. */
#pragma once
#include "registry/registry.h"

/* For any update, before its own rule: what the server alone may write in the metadata. */
void subresource_check_metadata(const Request *request, const Value *object, const Value *old);

/* For all but scale. object is what the client sent, with its defaults, and becomes old with that part changed. */
void subresource_update(const Request *request, const Resource *resource, const char *subresource, Value *object,
                        const Value *old);

/* The autoscaling/v1 Scale of a workload, from which it borrows. */
Value *scale_of(Arena *arena, const Value *workload);
void scale_check(const Value *scale, Faults *faults);

/* A copy of workload with the replicas of scale, which then goes to registry_update. */
Value *scale_apply(Arena *arena, const Value *scale, const Value *workload);

/* Binds pod, or returns why it is too late or too early for that. */
const char *binding_apply(const Request *request, const Value *binding, Value *pod);
void binding_check(const Value *binding, Faults *faults);

/* What an eviction writes: one disruption less in the budget's status, and the reason in the pod's. */
void eviction_charge(const Request *request, Value *budget, const char *pod_name);
void eviction_mark(const Request *request, Value *pod);
