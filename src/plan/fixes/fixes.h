/* The smallest changes that get a Pending pod placed. Each has been run on the world, and undone.
 *
 *   search.c     tries proposals, cheapest first, within a budget
 *   propose.c    turns the objections of the nearest nodes into proposals
 *   remedy_*.c   what can be done about each kind of objection
 *   proposal.c   a set of changes, as it grows
 *   amendment.c      an edited spec, as a kubectl patch or as manifest lines
 *   trial.c      runs a proposal, and reads what came of it
 *   subject.c    the pods that a fix is for, and how they stand */
#pragma once
#include "plan/question.h"

typedef SPAN(const char *) Lines;

/* What begins a step that is a command. */
#define FIX_STEP_RUN "Run: "

/* What else a fix does. Pods are named as namespace/name. */
typedef struct {
    int64_t restarted;                  /* Running pods that a rollout replaces. */
    int64_t ready_before, lowest_ready; /* Of the fixed workload. */
    Lines evicted;                      /* Removed, and replaced by their owners. */
    Lines lost;                         /* Removed for good. */
    Lines also_placed;                  /* Pods of others that land too. */
    Lines now_pending;                  /* Pods of others that start to wait. */
} FixEffects;

typedef struct {
    const char *summary;
    const char *node;     /* Where a pod landed. */
    Lines commands;       /* The whole fix, or none: then see steps. */
    Lines steps;          /* In words, in order. */
    const char *manifest; /* The YAML that the steps speak of, or NULL. */
    Lines preview;        /* The whole fix as `plan --do` takes it, or none. */
    Lines caveats;
    int64_t desired, placed; /* Of the workload's pods, afterwards. */
    bool is_complete;        /* All are placed, and no rollout is stuck. */
    FixEffects effects;
} Fix;

typedef struct {
    SPAN(Fix) fixes; /* Least invasive first. */
    size_t trials;
    bool was_sought;
    bool is_cut_short; /* The budget ran out while there was more to try. */
    bool resolves;     /* The pod is placed once the cluster settles. */
    bool vanishes;     /* It is removed by then. */
} Advice;

/* One for each of a question's groups, and one for each of its workloads. */
typedef struct {
    const Advice *groups, *workloads;
} Counsel;

/* Leaves the world as it was. Nothing is tried for a pod that fits, or that can preempt. */
Counsel fixes_search(World *world, const Question *question, Arena *arena);

/* The same for one pod of the input, with about work microseconds to spend. No summary or command names a pod of
 * another namespace. */
Advice fixes_search_discreetly(World *world, const Pod *pod, int64_t work, Arena *arena);
