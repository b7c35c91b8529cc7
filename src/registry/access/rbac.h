/* A cluster's roles and bindings, and what they let a user do. */
#pragma once
#include "registry/access/policy_rule.h"

#define RBAC_API_GROUP "rbac.authorization.k8s.io"

typedef struct Rbac Rbac;

Rbac *rbac_new(void);
void rbac_free(Rbac *rbac); /* Accepts NULL. */

/* Copies a Role, a RoleBinding or one of their cluster-wide kinds, in the place of any of its name. */
void rbac_put(Rbac *rbac, const Value *object);
void rbac_remove(Rbac *rbac, const Value *object);

Ruling rbac_judge(const Rbac *rbac, Arena *arena, const User *user, const Deed *deed);

/* What a user has been granted in a namespace; for "", in all. The rules are borrowed. */
typedef struct {
    PolicyRules rules;
    const char *trouble; /* Names the roles that are bound and do not exist; or NULL. */
} Grants;

Grants rbac_grants(const Rbac *rbac, Arena *arena, const User *user, const char *namespace);

/* The role that a binding refers to, or NULL. */
const Value *rbac_role_of(const Rbac *rbac, Arena *arena, const Value *binding);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rbac, rbac_free)
