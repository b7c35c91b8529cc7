/* Who may do what. Every request, and every review of one, is decided here. */
#pragma once
#include "net/exchange.h"

/* What is asked for: a verb on a resource, or on another path. No member is NULL. */
typedef struct {
    const char *verb, *path;
    const char *group, *resource, *subresource, *namespace, *name;
} Deed;

#define GROUP_MASTERS "system:masters"

/* identity->user is NULL for a caller with no certificate. */
bool access_is_allowed(const Identity *identity, const Deed *deed);
