/* What `berth why` is asked about, and the state in which it is answered. */
#pragma once
#include "engine/explain.h"
#include "plan/pending.h"

typedef enum {
    QUESTION_GIVEN_POD,   /* A pod of the input. Nothing has run. */
    QUESTION_CREATED_POD, /* A pod that settling created. */
    QUESTION_WORKLOAD,
    QUESTION_EVERYTHING,
} QuestionKind;

/* It lives in its arena, and borrows from the world. */
typedef struct {
    QuestionKind kind;
    PendingGroups groups;            /* The pods to explain. One that is named is here even if it has a node. */
    SPAN(WorkloadOutcome) workloads; /* The one that is named; with no name, all that cannot create pods. */
    SPAN(Note) notes;
    Explanation passed_over; /* For a named DaemonSet: the nodes that it wants no pod on, and why. */
    size_t scheduled;        /* Pods with a node, once settled. */
    bool others_wait;        /* With QUESTION_GIVEN_POD: settling would place or create other pods. */
    bool has_bad_news;       /* Beyond what explaining the pods will show. */
} Question;

/* name is NULL for everything, namespace when -n was not given. Settles the world unless name is a pod of the input. */
bool question_pose(World *world, const char *name, const char *namespace, Arena *arena, Question *question,
                   GError **error);

/* Judges pod as if it were created now: one that has a node is first taken off it. Leaves the world as it was. */
Explanation question_explain(World *world, const Pod *pod, uint64_t seed, Arena *arena);
