/* The pods that a fix is for, and how they stand. */
#pragma once
#include "api/workload.h"
#include "plan/world.h"

/* It borrows from the settled world that every trial starts from. */
typedef struct {
    const Pod *pod;           /* NULL for a workload that cannot create any. */
    const Workload *workload; /* At the top of its owners. NULL when it has none, or the input lacks it. */
    Pods peers;               /* With no workload: it and the Pending pods like it. */
    uint64_t last_given;      /* The serial of the last object of the input... */
    uint64_t last_settled;    /* ...and of the last that settling made. */
    bool is_discreet;         /* The pods of other namespaces are not to be named. */
} Subject;

/* It borrows from the world as it is now. */
typedef struct {
    Pods pods; /* The active ones. */
    int64_t desired, placed, ready;
    const Pod *waiting;  /* The Pending pod to look at next, or NULL. */
    const char *refusal; /* Why admission refuses further pods, or NULL. */
} SubjectStanding;

/* The workload at the top of a pod's owners, or NULL. */
const Workload *subject_workload_of(const Catalog *catalog, const Pod *pod);

SubjectStanding subject_standing(const Subject *subject, World *world, Arena *arena);

/* Whether pod has the same workload as the subject, or the same absent owner. */
bool subject_owns(const Subject *subject, const Catalog *catalog, const Pod *pod);

/* Whether the real cluster has a pod of this name. It will not have one that berth made up. */
bool subject_may_name(const Subject *subject, const Pod *pod);

static inline bool subject_is(const Subject *subject, Kind kind)
{
    return subject->workload && subject->workload->meta.kind == kind;
}

static inline bool standing_is_complete(const SubjectStanding *standing)
{
    return !standing->waiting && !standing->refusal && standing->placed >= standing->desired;
}

/* How many more pods need a place: at least one. */
static inline int64_t standing_shortfall(const SubjectStanding *standing)
{
    return MAX(standing->desired - standing->placed, 1);
}
