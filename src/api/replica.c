#include "api/replica.h"

#include "base/pool.h"

/* object is a bitwise copy of its model. */
static void make_own(Object *object, const ReplicaIdentity *identity)
{
    object->refs = 1;
    object->name = identity->name;
    object->uid = identity->uid;
    object->labels = identity->labels;
    object->serial = 0; /* For the catalog to give. */
    object->arena = (Arena){0};
    object_retain_metadata(object);
}

static const Object *replica_of_node(const Node *model, const ReplicaIdentity *identity)
{
    Node *node = pool_take(sizeof *node);
    *node = *model;
    make_own(&node->meta, identity);
    node->model = object_ref(&model->meta);
    return &node->meta;
}

const Object *replica_of_pod(const Pod *model, const PodSpec *spec, const ReplicaIdentity *identity)
{
    Pod *pod = pool_take(sizeof *pod);
    *pod = *model;
    make_own(&pod->meta, identity);
    pod->node = identity->node;
    pod->spec = spec;
    pod_retain(pod);
    return &pod->meta;
}

const Object *replica_new(const Object *model, const ReplicaIdentity *identity)
{
    if (model->kind == KIND_NODE)
        return replica_of_node((const Node *)model, identity);
    return replica_of_pod((const Pod *)model, ((const Pod *)model)->spec, identity);
}

void replica_set_labels(Value *metadata, const LabelSet *labels)
{
    const Value *map = value_get(metadata, "labels");
    VALUE_EACH (member, value_is(map, VALUE_MAP) ? map : NULL) {
        const Label *label = labels_search(labels, member->key);
        if (label && value_is(member, VALUE_STRING) && strlen(member->text) == member->length) {
            member->text = label->value;
            member->length = strlen(label->value);
        }
    }
}

void replica_sign(Arena *arena, Value *document, const Object *replica)
{
    Value *metadata = value_get(document, "metadata");
    value_set_text(arena, metadata, "name", replica->name);
    value_set_text(arena, metadata, "uid", replica->uid);
    replica_set_labels(metadata, replica->labels);
}
