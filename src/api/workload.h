/* An object that runs pods from a template: Deployment, ReplicaSet, ReplicationController, StatefulSet, DaemonSet, Job.
 */
#pragma once
#include "api/object.h"
#include "api/selector.h"

typedef struct {
    Object meta;
    Selector selector;
    int32_t replicas;
} Workload;

void workload_read(Object *object, const Value *document);
