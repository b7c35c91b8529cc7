/* The documents that controllers create. Each borrows from its arguments. */
#pragma once
#include "api/catalog.h"
#include "api/workload.h"
#include "control/action.h"

/* An object with a kind, a namespace and, unless owner is NULL, a controller. name may be NULL. */
Value *document_new(Arena *arena, Kind kind, const char *namespace, const char *name, const Object *owner);

/* The list for metadata.ownerReferences. */
Value *document_owner_references(Arena *arena, const Object *owner);

/* The strategic merge patches that VERB_SET_OWNER and VERB_DROP_FINALIZER stand for. */
Value *document_owner_patch(Arena *arena, const Action *action);
Value *document_finalizer_patch(Arena *arena, const char *finalizer);

/* The map at a dotted path, made where it is absent. */
Value *document_map(Arena *arena, Value *document, const char *dotted_path);

/* A new map at the end of the list under key, which is made if it is absent. */
Value *document_append_map(Arena *arena, Value *parent, const char *key);

void document_label(Arena *arena, Value *document, const char *key, const char *value);
void document_annotate(Arena *arena, Value *document, const char *key, const char *value);
void document_annotate_number(Arena *arena, Value *document, const char *key, int64_t number);

typedef struct {
    const char *type, *status, *reason, *message;
} Condition;

/* Sets one of status.conditions, and returns it. Its lastTransitionTime moves only with its status. */
Value *document_condition(Arena *arena, Value *status, Condition condition, Instant now);

/* As a claimRef or a targetRef, less the apiVersion. */
Value *document_reference(Arena *arena, const Object *object);

Value *document_delete_options(Arena *arena, const char *propagation_policy);

/* The merge patch that turns one map into another. Either may be NULL. */
Value *document_map_patch(Arena *arena, const Value *current, const Value *wanted);

/* An object with the labels, annotations, finalizers and spec of a template, which it takes apart. With no name, it
 * gets a generated one after its owner. */
Value *document_from_template(Arena *arena, Kind kind, Value *template, const char *name, const Object *owner);

/* What a version of a template is called: OWNER-HASH, with a hash of ten characters. */
typedef struct {
    const char *name, *hash;
    int32_t collisions; /* How many names were passed over, since an object of that kind has them. */
} VersionName;

VersionName document_version_name(Arena *arena, const Catalog *catalog, Kind kind, const Object *owner, uint64_t hash);

/* A ReplicaSet of a Deployment, with no replica count yet. It takes template. hash may be NULL. */
Value *document_replica_set(Arena *arena, const Workload *deployment, Value *template, const char *name,
                            const char *hash);

/* A ControllerRevision of a StatefulSet or a DaemonSet. It takes template. */
Value *document_revision(Arena *arena, const Workload *set, Value *template, const char *name, const char *hash,
                         int64_t number);
