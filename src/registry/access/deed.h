/* Who asks, and for what: the two things that every decision about access goes by. */
#pragma once
#include "api/well_known.h"
#include "base/span.h"
#include "doc/value.h"

#define USER_ANONYMOUS "system:anonymous"
#define GROUP_MASTERS "system:masters"
#define GROUP_AUTHENTICATED "system:authenticated"
#define GROUP_UNAUTHENTICATED "system:unauthenticated"

typedef struct {
    const char *name; /* NULL for a caller with no credentials. */
    SPAN(const char *) groups;
    const char *uid; /* Or NULL. */
    Value *extra;    /* A map of lists, or NULL. */
} User;

/* A verb on a resource, or on another path. Text that is not given is empty. */
typedef struct {
    const char *verb;
    const char *path; /* NULL for a resource. */
    const char *group, *resource, *subresource, *namespace, *name;
    const char *node; /* The spec.nodeName that a list or a watch is limited to, or NULL. */
} Deed;

typedef struct {
    bool is_allowed;
    const char *reason; /* In kube-apiserver's words, or NULL. */
} Ruling;

bool user_is_in(const User *user, const char *group);

/* The name of the node that user is, or NULL. */
const char *user_node(const User *user);

/* Whether a user's name is that of a service account, and of which. */
bool user_names_account(Arena *arena, const char *user, const char **namespace, const char **account);

/* With the groups that every service account is in. */
User user_of_account(Arena *arena, const char *namespace, const char *account);

/* Puts one who has a name into system:authenticated, or system:anonymous into its opposite. */
void user_complete(Arena *arena, User *user);

void user_add_extra(Arena *arena, User *user, const char *key, const char *text);

/* Sets a map's username, uid, groups and extra, and removes those that user lacks. */
void user_describe(Arena *arena, const User *user, Value *map);

/* User "ann" cannot list resource "pods" in API group "" at the cluster scope */
const char *deed_refusal(Arena *arena, const User *user, const Deed *deed, const char *reason);
