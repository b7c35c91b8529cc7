#include "control/storage/volume_binder.h"
#include "plan/world_state.h"

/* Returns the new version, borrowed. */
static const Pod *nominate(World *world, const Pod *pod, Symbol node)
{
    Pod *next = pod_copy(pod);
    symbol_assign(&next->nominated_node, node);
    world_store(world, &next->meta);
    return next;
}

static void hold(Arena *arena, const void *object)
{
    if (object)
        arena_defer(arena, (GDestroyNotify)object_unref, object_ref(object));
}

static void take_volumes(World *world, const Decision *decision)
{
    Arena *arena = &world->scratch;
    SPAN_EACH (choice, decision->volumes) {
        hold(arena, choice->claim);
        hold(arena, choice->volume);
    }
    SPAN_EACH (choice, decision->volumes) {
        if (!choice->volume) {
            provisioner_serve(world, choice->claim, decision->node);
            continue;
        }
        Value *patch = value_new(arena, VALUE_MAP);
        volume_binder_reserve(arena, patch, choice->claim);
        requests_patch(world, &choice->volume->meta, patch);
    }
}

static void place(World *world, const Pod *pod, const Decision *decision)
{
    take_volumes(world, decision);
    nodes_bind(world, pod, decision->node);
}

/* The victims go at once, and the pod is decided on again as the nominee of their node. */
static void preempt(World *world, const Pod *pod, const Decision *decision)
{
    Arena *arena = &world->scratch;
    const char *detail = arena_printf(arena, "by %s", object_key(arena, &pod->meta));
    SPAN_EACH (victim, decision->victims)
        departure_remove(world, *victim, CAUSE_PREEMPTION, detail);
    SPAN_EACH (displaced, decision->displaced)
        nominate(world, *displaced, SYMBOL_EMPTY);
    pod = nominate(world, pod, decision->node->meta.name);
    Decision second = engine_decide(world->engine, pod, &world->rng, arena);
    if (second.kind == DECISION_PLACE)
        place(world, pod, &second);
}

/* Only preemption reads budgets, so they are brought up to date only for it. */
static Decision decide(World *world, const Pod *pod)
{
    Rng before = world->rng;
    Decision decision = engine_decide(world->engine, pod, &world->rng, &world->scratch);
    if (decision.kind != DECISION_PREEMPT || !settle_controllers(world, LANE_BUDGETS))
        return decision;
    world->rng = before;
    return engine_decide(world->engine, pod, &world->rng, &world->scratch);
}

/* Returns whether the controllers should have their turn before the next pod. */
static bool schedule(World *world, const Pod *pod)
{
    Decision decision = decide(world, pod);
    if (decision.kind == DECISION_PLACE) {
        place(world, pod, &decision);
        return decision.volumes.n > 0;
    }
    if (decision.kind == DECISION_PREEMPT && !world->scheduler_only && !world->never_preempts) {
        preempt(world, pod, &decision);
        return true;
    }
    if (decision.kind == DECISION_NO_FIT && *pod->nominated_node && !decision.keeps_nomination)
        nominate(world, pod, SYMBOL_EMPTY);
    return false;
}

bool scheduling_run(World *world)
{
    if (!queue_wake(world->queue))
        return false;
    for (const Pod *pod; (pod = queue_pop(world->queue)) && !schedule(world, pod);)
        arena_reset(&world->scratch);
    return true;
}
