#include "control/nodes/node_lifecycle.h"
#include "plan/world_state.h"

/* A toleration of years means "for ever". */
enum { HORIZON_SECONDS = 365 * 24 * 3600 };

/* A pod that is created on a node meets that node before any controller sees it again. */
bool settle_controllers(World *world, Lane lane)
{
    g_auto(Arena) arena = {0};
    size_t batches = 0, for_nodes = world->for_nodes->len;
    for (; world->control && !world->is_too_large && world->for_nodes->len == for_nodes; batches++) {
        const Batch *batch = control_next(world->control, lane, world->now, &arena);
        if (!batch)
            break;
        requests_carry_out(world, batch);
        arena_reset(&arena);
    }
    return batches > 0;
}

static bool pass_time(World *world)
{
    Instant wake = world->control ? control_wake_time(world->control, LANE_MAIN) : INSTANT_NEVER;
    if (wake > instant_after(world->now, HORIZON_SECONDS))
        return false;
    world->now = MAX(world->now, wake);
    return true;
}

static bool release_held(World *world)
{
    bool has_released = false;
    for (Key key; watchdog_release(world->watchdog, &key); has_released = true)
        control_mark(world->control, key);
    return has_released;
}

/* What looped last time gets a new chance, as its cause may be gone. */
static void renew_watchdog(World *world)
{
    Loops loops = watchdog_loops(world->watchdog);
    SPAN_EACH (loop, loops)
        control_mark(world->control, loop->key);
    watchdog_unref(world->watchdog);
    world->watchdog = watchdog_new();
}

static void remark_on_brakes(World *world)
{
    Brakes brakes = world->control ? control_brakes(world->control, &world->scratch) : (Brakes){0};
    SPAN_EACH (brake, brakes)
        world_remark(world, key_of(&brake->node->meta), brake->reason);
}

/* Nodes go first, so that controllers see each pod that can run as Ready. The scheduler goes after the controllers,
 * so that it sees all that they want, and takes it by priority. Time passes only when all three are idle. */
static bool take_turn(World *world)
{
    arena_reset(&world->scratch);
    watchdog_next_round(world->watchdog);
    return nodes_run(world) || settle_controllers(world, LANE_MAIN) || scheduling_run(world) || pass_time(world) ||
           release_held(world) || settle_controllers(world, LANE_BUDGETS);
}

void settle_further(World *world)
{
    if (world_is_untouched(world) && !world->scheduler_only)
        nodes_start_early(world);
    if (!world->queue)
        world_start(world);
    renew_watchdog(world);
    while (!world->is_too_large && take_turn(world))
        ;
    remark_on_brakes(world);
    arena_reset(&world->scratch);
}

void world_settle(World *world)
{
    world->began = world->now;
    settle_further(world);
}
