#include "api/workload.h"

void workload_read(Object *object, const Value *document)
{
    Workload *workload = (Workload *)object;
    const Value *spec = value_get(document, "spec"), *selector = value_get(spec, "selector");
    workload->selector = object->kind == KIND_REPLICATION_CONTROLLER ? selector_read_map(&object->arena, selector)
                                                                     : selector_read(&object->arena, selector);
    workload->replicas = (int32_t)value_int(value_get(spec, "replicas"), 1);
}
