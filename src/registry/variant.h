/* A variant of a pod differs from it only in its identity and in texts and numbers that no rule elsewhere in the pod
 * reads: images, amounts, commands, environments and selectors. Creating one takes only the rules of those parts. */
#pragma once
#include "api/validation/validation.h"
#include "registry/registry.h"

/* A request that a container gets from its limit. */
typedef struct {
    Value *resources;
    const Value *limit;
} ImpliedRequest;

typedef struct {
    Value *pod;
    LocalParts parts; /* Whose texts and numbers a variant may change. */
    SPAN(ImpliedRequest) implied;
} Pattern;

/* Of a decoded pod, before registry_create has it. It has no parts if the pod can have no variants. */
Pattern variant_pattern(Arena *arena, Value *pod);

/* The pattern's pod was created with no fault, and has since been given other decoded values in its parts. Completes
 * those, but not the image's pull policy or the class of quality, which no view holds.
 * False if registry_create might find a fault in a pod with those values and this identity. */
bool variant_create(const Request *request, const Pattern *pattern, const ReplicaIdentity *identity);
