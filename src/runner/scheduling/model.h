/* A small copy of a live cluster, to try fixes on: a Pending pod, the nodes that come closest to taking it, and what is
 * on those. It shares the cluster's objects, which nothing can change. */
#pragma once
#include "plan/world.h"
#include "report/objections.h"
#include "runner/scheduling/diagnosis.h"

typedef struct {
    World *world;
    size_t n_nodes;
} Model;

/* groups are those of the pod's explanation. The world is NULL where the copy would be too large, or would judge the
 * pod otherwise than the cluster does, as it may when a rule counts pods on nodes that were left out. */
Model model_new(const Patient *patient, NodeGroups groups, Instant now);
