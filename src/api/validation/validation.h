/* kube-apiserver's validation. Each function takes a decoded document that has its defaults, and reports every fault
 * at the path where the server reports it. arena is for scratch use, and is barely touched by a sound object. */
#pragma once
#include "api/replica.h"
#include "doc/fault.h"

void validation_check_new(Arena *arena, const Resource *resource, const Value *object, Faults *faults);

/* Also refuses a change to an immutable field. A fault that old already had is let pass: some server accepted it. */
void validation_check_update(Arena *arena, const Resource *resource, const Value *object, const Value *old,
                             Faults *faults);

/* The same for a write to a subresource. object differs from old only in what that subresource can change. */
void validation_check_part(Arena *arena, const Resource *resource, const char *subresource, const Value *object,
                           const Value *old, Faults *faults);

/* Whether an object that differs from a valid one only in this identity is sure to be valid too. */
bool validation_accepts_replica(const Object *model, const ReplicaIdentity *identity);

/* A member of a pod whose texts and numbers only its own rule reads. */
typedef struct {
    Value *value;
    const struct Rule *rule;
} LocalPart;

typedef SPAN(LocalPart) LocalParts;

/* None for a pod whose name bears on its spec. */
LocalParts validation_local_parts(Arena *arena, const Value *pod);

/* Whether a pod that differs from a valid one only in those parts and this identity is sure to be valid too. */
bool validation_accepts_variant(Arena *arena, const Value *pod, LocalParts parts, const ReplicaIdentity *identity);
