/* What the audit needs of a pod and its view leaves out: the probes and the ignore annotation.
 * They are kept only for the few pods where they matter, so a large dump costs no more memory. */
#pragma once
#include "api/pod.h"

typedef struct PodDetails PodDetails;

/* namespace is for pods that name none. */
PodDetails *pod_details_new(const char *namespace);
void pod_details_free(PodDetails *details); /* Accepts NULL. */

/* Call with each object of the input, as it was read. The context is the PodDetails. */
void pod_details_see(void *context, const Value *object);

/* The pod as it was read, or NULL for one with nothing of note. details may be NULL. */
const Value *pod_details_of(const PodDetails *details, const Pod *pod, Arena *arena);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PodDetails, pod_details_free)
