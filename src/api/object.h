/* Typed views of API objects. Each view starts with an Object, is immutable once shared, and is counted.
 * A view is made from a document in the server's form (decoded and defaulted), and tolerates any other. */
#pragma once
#include "api/labels.h"
#include "doc/packed.h"
#include "doc/schema.h"

#define ANNOTATION_LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"

/* The kinds that bear on scheduling, in an order in which each can be admitted after those before it. */
typedef enum {
    KIND_NAMESPACE,
    KIND_PRIORITY_CLASS,
    KIND_RUNTIME_CLASS,
    KIND_LIMIT_RANGE,
    KIND_RESOURCE_QUOTA,
    KIND_STORAGE_CLASS,
    KIND_CSI_DRIVER,
    KIND_CSI_NODE,
    KIND_CSI_STORAGE_CAPACITY,
    KIND_VOLUME_ATTACHMENT,
    KIND_VOLUME,
    KIND_CLAIM,
    KIND_NODE,
    KIND_SERVICE,
    KIND_BUDGET,
    KIND_CONTROLLER_REVISION,
    KIND_REPLICATION_CONTROLLER,
    KIND_REPLICA_SET,
    KIND_DEPLOYMENT,
    KIND_STATEFUL_SET,
    KIND_DAEMON_SET,
    KIND_JOB,
    KIND_CRON_JOB,
    KIND_AUTOSCALER,
    KIND_POD,
    KIND_OTHER, /* Has no view. */

    /* Only the controllers of a live cluster hold these. To kind_named, and so to a plan, they are KIND_OTHER. */
    KIND_LEASE,
    KIND_SERVICE_ACCOUNT,
    KIND_CONFIG_MAP,
    KIND_ENDPOINTS,
    KIND_ENDPOINT_SLICE,
    KIND_COUNT,
} Kind;

Kind kind_named(const char *name); /* "StatefulSet" */
const char *kind_name(Kind kind);
const char *kind_api_version(Kind kind);
const Resource *kind_resource(Kind kind);

/* The owner reference that has `controller: true`. All empty for an object with none. */
typedef struct {
    Kind kind; /* KIND_OTHER for none, and for a custom resource even if its kind has a built-in's name. */
    Symbol api_version, kind_name, name, uid;
} Owner;

typedef struct Object {
    Kind kind;
    uint32_t refs;
    Symbol namespace; /* Empty for a cluster-wide kind. */
    Symbol name, uid;
    const LabelSet *labels;
    Owner owner;
    int64_t version; /* Its resourceVersion, or 0. */
    int64_t generation;
    Instant created;
    Instant deleted; /* Set while it is terminating. */
    uint64_t serial; /* The order of arrival, set by the catalog and kept by later versions. Breaks ties. */
    uint32_t slot;   /* Where a catalog last kept it: a hint, which the catalog checks. */
    Packed document; /* Less managedFields. None for a pod. */
    Arena arena;     /* Holds what the view points at. */
} Object;

const Object *object_new(Kind kind, const Value *document);
const Object *object_ref(const Object *object);
void object_unref(const Object *object); /* Accepts NULL. */

/* object_new in two steps, of which any thread may take the first. */
Packed object_pack(Arena *arena, const Value *document);
const Object *object_of_packed(Kind kind, Packed packed, Arena *scratch);

/* A tree to read or change, valid while the object lives. A pod's holds only what its view does. */
Value *object_document(Arena *arena, const Object *object);

/* "namespace/name", or the name alone. */
const char *object_key(Arena *arena, const Object *object);

/* Older first; of two as old, the one that arrived first. */
int object_compare_age(const Object *a, const Object *b);

/* For a view that makes a changed copy of itself: takes new references to the metadata of a bitwise copy. */
void object_retain_metadata(Object *copy);

/* Reads metadata into a zeroed object, or over what it had. */
void object_read_metadata(Object *object, const Value *metadata);

/* Releases a `const Object *`, `const Pod *` or any other view at the end of its scope. */
#define AUTO_UNREF __attribute__((cleanup(object_unref_at)))

static inline void object_unref_at(const void *place)
{
    const Object *object;
    memcpy(&object, place, sizeof(void *));
    object_unref(object);
}
