/* Nobody may grant what they do not hold, unless they have the verb `escalate` or `bind`. */
#pragma once
#include "doc/schema.h"
#include "registry/access/rbac.h"

typedef struct {
    const char *refusal; /* NULL if the write may go on. */
    bool lacks_role;     /* A binding's role is not there, so what it grants cannot be checked. */
} Escalation;

/* For a role or a binding. named is the name in the request's path, or "". old is NULL for a new object. */
Escalation escalation_check(const Rbac *rbac, Arena *arena, const User *user, const Resource *resource,
                            const char *named, const Value *object, const Value *old);
