/* What one rule of a role grants. */
#pragma once
#include "registry/access/deed.h"

typedef SPAN(const Value *) PolicyRules;

/* The least that a rule can grant. A "*" in it is matched only by a "*". */
typedef struct {
    const char *verb;
    const char *path;             /* NULL for a resource. */
    const char *group, *resource; /* "pods/log" */
    const char *name;             /* NULL for every name. */
} Permission;

Permission permission_for(Arena *arena, const Deed *deed);
bool policy_rule_grants(const Value *rule, const Permission *permission);

/* What the list wanted grants and held does not, a rule to a line; NULL if there is nothing. */
const char *policy_rules_missing(Arena *arena, PolicyRules held, const Value *wanted);
