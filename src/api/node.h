/* A node, as scheduling sees it. */
#pragma once
#include "api/object.h"
#include "api/resources.h"
#include "api/taint.h"

typedef struct {
    Symbol name;
    int64_t size;
} NodeImage;

typedef struct {
    Object meta;
    bool unschedulable;
    Taints taints;
    Amounts allocatable;
    SPAN(NodeImage) images; /* One for each name of each image. */
} Node;

void node_read(Object *object, const Value *document);
