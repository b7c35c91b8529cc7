#include "api/replica.h"

#include "api/pod.h"
#include "base/pool.h"

static Object *copy_node(const Node *model)
{
    Node *node = pool_take(sizeof *node);
    *node = *model;
    node->meta.refs = 1;
    node->meta.arena = (Arena){0};
    node->model = object_ref(&model->meta);
    object_retain_metadata(&node->meta);
    return &node->meta;
}

void replica_take_identity(Object *object, const ReplicaIdentity *identity)
{
    const LabelSet *former = object->labels;
    object->labels = labels_ref(identity->labels);
    labels_unref(former);
    symbol_assign(&object->name, identity->name);
    symbol_assign(&object->uid, identity->uid);
    if (object->kind == KIND_POD)
        symbol_assign(&((Pod *)object)->node, identity->node);
}

const Object *replica_new(const Object *model, const ReplicaIdentity *identity)
{
    Object *replica = model->kind == KIND_POD ? &pod_copy((const Pod *)model)->meta : copy_node((const Node *)model);
    replica->serial = 0; /* For the catalog to give. */
    replica_take_identity(replica, identity);
    return replica;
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
