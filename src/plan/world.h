/* A cluster in memory, with its scheduler, controllers and nodes, on a virtual clock.
 * Every change is journaled, so a trial is undone at the cost of what it touched. */
#pragma once
#include "engine/engine.h"

typedef struct World World;

typedef struct {
    const SchedulerConfig *config; /* Must outlive the world. */
    Instant now;
    uint64_t seed;
    bool scheduler_only; /* No controller, no node admission and no eviction: bound pods stay as they are. */
} WorldOptions;

/* Takes the catalog. Nothing runs until world_settle. */
World *world_new(Catalog *catalog, const WorldOptions *options);
void world_free(World *world); /* Accepts NULL. */

const Catalog *world_catalog(const World *world);
bool world_lacks_claim_of(const World *world, const Pod *pod);
Engine *world_engine(World *world);

/* Stores or removes an object at once, with no admission. */
void world_put(World *world, const Object *object);
void world_remove(World *world, const Object *object);

/* Stops the node's heartbeats now, in a settled world. The caller settles again; world_undo brings it back. */
void world_fail_node(World *world, const Node *node);

/* Runs until nothing changes. A loop that never settles is stopped, and named in the outcome. */
void world_settle(World *world);

/* world_undo returns to the state at the matching world_mark, clock and random choices included. Marks nest. */
void world_mark(World *world);
void world_undo(World *world);

/* Forgets the latest mark, and keeps the changes since. It must not be the outermost. */
void world_keep(World *world);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(World, world_free)
