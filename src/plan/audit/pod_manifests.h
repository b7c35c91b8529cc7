/* What the audit needs of a pod and its view leaves out: the probes and the ignore annotation.
 * They are kept only for the few pods where they matter, so a large dump costs no more memory. */
#pragma once
#include "api/pod.h"

typedef struct PodManifests PodManifests;

/* namespace is for pods that name none. */
PodManifests *pod_manifests_new(const char *namespace);
void pod_manifests_free(PodManifests *manifests); /* Accepts NULL. */

/* Call with each object of the input, as it was read. The context is the PodManifests. */
void pod_manifests_see(void *context, const Value *object);

/* The pod as it was read, or NULL for one with nothing of note. manifests may be NULL. */
const Value *pod_manifests_of(const PodManifests *manifests, const Pod *pod, Arena *arena);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PodManifests, pod_manifests_free)
