/* kube-apiserver's warnings about a pod that is valid, but will hardly be placed or started as its author meant. */
#pragma once
#include "base/span.h"
#include "doc/field.h"

typedef SPAN(const char *) Advice;

/* The spec of a pod, or of a workload's template. NULL for any other object. */
const Field *advice_pod_spec(Arena *arena, const Value *object);

/* Empty for an object that has no such spec. */
Advice advice_for(Arena *arena, const Value *object);
