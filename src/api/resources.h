/* Amounts of CPU, memory and other resources, and how a pod's add up. */
#pragma once
#include "base/symbol.h"
#include "doc/quantity.h"

typedef struct {
    Symbol name;
    int64_t value; /* Millicores for cpu, whole units for all else. */
} Amount;

typedef SPAN(Amount) Amounts;

Amounts amounts_read(Arena *arena, const Value *resource_list);

/* 0 when absent. */
int64_t amounts_get(Amounts amounts, const char *name);

/* For people: 1500m, 2, 1.5Gi. */
const char *amount_format(Arena *arena, const char *name, int64_t value);

/* A name with a domain other than kubernetes.io, such as nvidia.com/gpu. */
bool resource_is_extended(const char *name);
bool resource_is_huge_pages(const char *name);

/* Whether the scheduler tracks it beside cpu, memory, ephemeral-storage and pods. */
bool resource_is_scalar(const char *name);

/* Whether spec.resources can set it for a whole pod. */
bool resource_is_pod_level(const char *name);

typedef struct {
    const char *name; /* Borrowed from the document. */
    Quantity quantity;
} Total;

typedef SPAN(Total) Totals;

/* The most that a pod's containers ask for at any one time, init containers and sidecars included.
 * side is "requests" or "limits". A container that omits a resource of the list fallback (may be NULL) asks for that.
 */
Totals resources_of_containers(Arena *arena, const Value *pod_spec, const char *side, const Value *fallback);

/* The same, with spec.resources in place of the containers' where it is set, and with the overhead. */
Totals resources_total_of_pod(Arena *arena, const Value *pod_spec, const char *side, const Value *fallback);
Amounts resources_of_pod(Arena *arena, const Value *pod_spec, const char *side, const Value *fallback);

/* Whether spec.resources sets an amount for the whole pod. */
bool resources_are_pod_level(const Value *pod_spec);

/* "Guaranteed", "Burstable" or "BestEffort". */
const char *resources_qos_class(const Value *pod_spec);
