#include "api/replica.h"

#include "base/pool.h"

static void sign(Object *copy, const ReplicaIdentity *identity)
{
    copy->name = identity->name;
    copy->uid = identity->uid;
    copy->labels = identity->labels;
    copy->serial = 0; /* For the catalog to give. */
}

static const Object *new_node(const Node *model, const ReplicaIdentity *identity)
{
    Node *node = pool_take(sizeof *node);
    *node = *model;
    sign(&node->meta, identity);
    node->meta.refs = 1;
    node->meta.arena = (Arena){0};
    node->model = object_ref(&model->meta);
    object_retain_metadata(&node->meta);
    return &node->meta;
}

const Object *replica_of_pod(const Pod *model, const PodSpec *spec, const ReplicaIdentity *identity)
{
    Pod borrower = *model;
    sign(&borrower.meta, identity);
    borrower.node = identity->node;
    borrower.spec = spec;
    return &pod_copy(&borrower)->meta;
}

const Object *replica_new(const Object *model, const ReplicaIdentity *identity)
{
    if (model->kind == KIND_NODE)
        return new_node((const Node *)model, identity);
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
