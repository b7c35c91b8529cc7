/* The small kinds that rank or select pods. */
#pragma once
#include "api/object.h"
#include "api/portion.h"
#include "api/selector.h"

typedef struct {
    Object meta;
    int32_t value;
    bool is_global_default, never_preempts;
} PriorityClass;

#define PRIORITY_CLUSTER_CRITICAL "system-cluster-critical"
#define PRIORITY_NODE_CRITICAL "system-node-critical"

/* One of the two classes that every cluster has, or NULL. Of its metadata it has only the name, as plain text. */
const PriorityClass *priority_class_built_in(const char *name);

typedef struct {
    Object meta;
    Selector selector;
} Service;

/* A PodDisruptionBudget. */
typedef struct {
    Object meta;
    Selector selector;
    Portion min_available, max_unavailable;
    int32_t disruptions_allowed, current_healthy, desired_healthy, expected_pods;
    bool always_evicts_unhealthy;
    Symbols disrupted_pods; /* Evicted, and not yet seen to go. */
} Budget;

void priority_class_read(Object *object, const Value *document);
void service_read(Object *object, const Value *document);
void budget_read(Object *object, const Value *document);
