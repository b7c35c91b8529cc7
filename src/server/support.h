/* What of the API this server does not do. docs/differences.md has a line for each. */
#pragma once
#include "doc/schema.h"

/* Why a verb that Kubernetes has is refused, or NULL. subresource is NULL for the resource itself. */
const char *support_refusal(const Resource *resource, const Subresource *subresource, const char *verb);

/* The warning for a new object, or a write to a subresource, that is stored and has no effect; or NULL. */
const char *support_caveat(const Resource *resource, const Subresource *subresource);

/* The warning for any request about a resource that Kubernetes has deprecated, or NULL. */
const char *support_deprecation(const Resource *resource);
