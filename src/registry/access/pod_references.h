/* The objects of its namespace that a pod needs in order to run. */
#pragma once
#include "doc/value.h"

/* resource is secrets, configmaps, persistentvolumeclaims, serviceaccounts or resourceclaims. A NULL name is any. */
bool pod_refers_to(const Value *pod, const char *resource, const char *name);

/* Whether it mounts a token for an audience; "" is the API server's. With NULL, for any. */
bool pod_mounts_token(const Value *pod, const char *audience);

/* The API's image of a pod that a node runs from a file. */
bool document_is_mirror_pod(const Value *pod);
