/* A pod's status, as the kubelet words it. */
#pragma once
#include "agent/life/life.h"

/* The conditions that a node owns. */
typedef enum {
    CONDITION_SANDBOX,
    CONDITION_INITIALIZED,
    CONDITION_READY,
    CONDITION_CONTAINERS_READY,
    CONDITION_SCHEDULED,
    CONDITION_RESIZE_PENDING, /* These two are there only while they are true. */
    CONDITION_RESIZING,
    CONDITION_KINDS,
} ConditionKind;

/* Enough of a status to tell whether another is worth writing. */
typedef struct {
    uint64_t digest; /* Of what the node decides, less Ready, which the node controller writes too. */
    uint64_t sizes;  /* Of its resources and their conditions. 0 where it has none, as on a simulated node. */
    uint8_t truths[CONDITION_KINDS]; /* Each is a Truth. */
    bool is_final;                   /* Its phase can no longer change. */
} StatusSummary;

StatusSummary status_summarize(const Value *status);

typedef struct {
    const char *ip; /* Or NULL. */
    bool is_ready;  /* While it is not, a pod that was marked not Ready stays so. */
} StatusNode;

/* A strategic merge patch that brings the stored status up to date, and leaves alone what others have put there. */
Value *status_patch(Arena *arena, const Life *life, const StatusSummary *stored, StatusNode node, Instant now);
