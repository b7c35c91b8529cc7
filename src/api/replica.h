/* A pod or a node that repeats another, its model, in all but its identity. Its view costs no document. */
#pragma once
#include "api/pod.h"

typedef struct {
    Symbol name, uid;
    Symbol node;            /* Of a pod. Empty exactly if the model's is. */
    const LabelSet *labels; /* The model's keys, with values of its own. */
} ReplicaIdentity;

static inline bool kind_has_replicas(Kind kind)
{
    return kind == KIND_POD || kind == KIND_NODE;
}

/* Takes its own references. model is no replica itself, and no pod with details. */
const Object *replica_new(const Object *model, const ReplicaIdentity *identity);

/* The same for a pod that has a spec of its own. */
const Object *replica_of_pod(const Pod *model, const PodSpec *spec, const ReplicaIdentity *identity);

/* Gives each label of metadata that holds a text the value that labels has for its key. */
void replica_set_labels(Value *metadata, const LabelSet *labels);

/* For object.c: turns the document of a node's model into the node's own. */
void replica_sign(Arena *arena, Value *document, const Object *replica);
