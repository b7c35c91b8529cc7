/* The two ways in which roles change by themselves: aggregation, and the mending of the built-in ones. */
#pragma once
#include "registry/access/policy_rule.h"

typedef SPAN(const Value *) ClusterRoles;

/* The rules that a ClusterRole with an aggregationRule should have. all is in the order of names. */
Value *role_aggregate(Arena *arena, const Value *role, ClusterRoles all);

/* Gives a stored role or binding the labels, rules and subjects of the built-in one that it lacks, unless it has opted
 * out. What was added to it stays. Returns whether it changed. */
bool role_mend(Arena *arena, Value *stored, const Value *built_in);
