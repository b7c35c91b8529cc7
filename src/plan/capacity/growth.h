/* Adds replicas of one workload to a settled world, for as long as all of them come to run. */
#pragma once
#include "plan/world_state.h"

typedef struct {
    World *world;
    Key key;             /* The workload whose controller makes the replicas, unless there is a model. */
    const Pod *model;    /* What to copy where no controller would: a bare pod, a Job's, one of an absent owner. */
    uint64_t last_given; /* The serial of the newest pod before any was added. */
    int64_t added;
    size_t marks;
    const char *refusal; /* Why the latest copy of the model was not created. Valid until the next trial. */
    Arena arena;
} Growth;

Growth growth_start(World *world, Key key, const Pod *model);

/* Takes every replica away again. */
void growth_clear(Growth *growth);

/* Adds all that fit, up to a total of most. Returns whether it got there. */
bool growth_fill(Growth *growth, int64_t most);

/* Asks for count more and settles, whether or not they fit. growth_take_back undoes that. */
void growth_try(Growth *growth, int64_t count);
void growth_take_back(Growth *growth);

/* The added replicas that run. */
Pods growth_running(const Growth *growth, Arena *arena);

/* The newest of the workload's Pending pods, or NULL. */
const Pod *growth_waiting(const Growth *growth);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Growth, growth_clear)
