#include "api/node.h"

void node_read(Object *object, const Value *document)
{
    Node *node = (Node *)object;
    Arena *arena = &object->arena;
    const Value *spec = value_get(document, "spec"), *status = value_get(document, "status");
    node->unschedulable = value_bool(value_get(spec, "unschedulable"), false);
    node->taints = taints_read(arena, value_get(spec, "taints"));
    const Value *allocatable = value_get(status, "allocatable");
    node->allocatable = amounts_read(arena, allocatable ? allocatable : value_get(status, "capacity"));

    size_t names = 0;
    VALUE_EACH (image, value_get(status, "images"))
        names += value_count(value_get(image, "names"));
    span_reserve(arena, node->images, names);
    VALUE_EACH (image, value_get(status, "images")) {
        int64_t size = value_int(value_get(image, "sizeBytes"), 0);
        VALUE_EACH (name, value_get(image, "names"))
            *span_next(node->images) = (NodeImage){symbol_in(arena, value_text(name)), size};
    }
}
