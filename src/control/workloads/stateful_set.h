/* A StatefulSet keeps one pod, with claims of its own, for each of a range of ordinals. */
#pragma once
#include "api/workload.h"

#define LABEL_POD_NAME "statefulset.kubernetes.io/pod-name"

/* Gives a pod called SET-N the labels that single it out. */
void stateful_pod_label(Arena *arena, Value *pod, const char *pod_name);

/* The N of a pod called SET-N, or -1. */
int64_t stateful_set_ordinal(const Workload *set, const char *pod_name);

static inline bool stateful_set_wants(const Workload *set, int64_t ordinal)
{
    return ordinal >= set->stateful.first_ordinal && ordinal - set->stateful.first_ordinal < set->replicas;
}
