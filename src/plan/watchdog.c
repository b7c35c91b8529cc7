#include "plan/watchdog.h"

#include "api/workload.h"
#include "base/table.h"

/* A node refuses a pod alike each time. A pod that the scheduler places may draw another node, and a Job has a limit
 * of its own, so those get longer. */
enum { FEW_STRIKES = 2, MANY_STRIKES = 10, EDITS_PER_POD = 8, SPARE_EDITS = 100 };

typedef struct {
    Key key;
    int64_t most_ready;
    uint64_t last_round;
    int strikes; /* Rounds with a loss, since most_ready last rose. */
    size_t edits, largest;
    bool is_held, is_stopped;
} Watch;

struct Watchdog {
    Table watches;
    SPAN(Watch *) held;
    size_t released;
    Loops loops;
    uint64_t round;
    uint64_t first_made; /* The serial of the first pod that this settling created, or 0. */
    Arena arena;
};

Watchdog *watchdog_new(void)
{
    Watchdog *watchdog = g_rc_box_new0(Watchdog);
    watchdog->round = 1;
    return watchdog;
}

Watchdog *watchdog_ref(Watchdog *watchdog)
{
    return g_rc_box_acquire(watchdog);
}

static void clear_watchdog(void *box)
{
    Watchdog *watchdog = box;
    table_clear(&watchdog->watches, NULL);
    arena_clear(&watchdog->arena);
}

void watchdog_unref(Watchdog *watchdog)
{
    g_rc_box_release_full(watchdog, clear_watchdog);
}

void watchdog_next_round(Watchdog *watchdog)
{
    watchdog->round++;
}

void watchdog_see_creation(Watchdog *watchdog, const Pod *pod)
{
    if (!watchdog->first_made)
        watchdog->first_made = pod->meta.serial;
}

static Watch *find_watch(const Watchdog *watchdog, Key key)
{
    return table_find(&watchdog->watches, key_hash(key), key_starts, &key);
}

static Watch *watch_over(Watchdog *watchdog, Key key)
{
    Watch *watch = find_watch(watchdog, key);
    if (!watch) {
        Arena *arena = &watchdog->arena;
        watch = arena_new(arena, Watch, 1);
        watch->key = (Key){key.kind, symbol_in(arena, key.namespace), symbol_in(arena, key.name)};
        table_add(&watchdog->watches, key_hash(key), watch);
    }
    return watch;
}

static void stop(Watchdog *watchdog, Watch *watch, const char *message)
{
    watch->is_stopped = true;
    span_append(&watchdog->arena, watchdog->loops, (Loop){watch->key, message});
}

static int64_t count_ready(const Catalog *catalog, Key key)
{
    int64_t ready = 0;
    Object owner = {.kind = key.kind, .namespace = key.namespace, .name = key.name};
    CATALOG_EACH (Pod, pod, catalog_owned_by(catalog, KIND_POD, &owner))
        ready += pod->ready;
    return ready;
}

static const char *describe_loop(Arena *arena, const Pod *pod, Cause cause, const char *detail)
{
    const char *fate = cause == CAUSE_NODE_ADMISSION   ? "is refused by"
                       : cause == CAUSE_TAINT_EVICTION ? "is evicted by a taint from"
                                                       : "is deleted for naming";
    return arena_printf(arena, "never settles: each new pod %s node %s (%s), and is replaced again", fate, pod->node,
                        detail);
}

/* Preemption cannot loop, since each victim ranks below its preemptor. */
void watchdog_see_loss(Watchdog *watchdog, const Catalog *catalog, const Pod *pod, Cause cause, const char *detail)
{
    bool is_new = watchdog->first_made && pod->meta.serial >= watchdog->first_made;
    if (!is_new || cause <= CAUSE_PREEMPTION || !kind_is_workload(pod->meta.owner.kind))
        return;
    Watch *watch = watch_over(watchdog, key_of_owner(&pod->meta));
    if (watch->is_stopped || watch->is_held || watch->last_round == watchdog->round)
        return;
    int64_t ready = count_ready(catalog, watch->key);
    watch->strikes = ready > watch->most_ready ? 1 : watch->strikes + 1;
    watch->most_ready = MAX(watch->most_ready, ready);
    watch->last_round = watchdog->round;
    int limit = pod->ready || watch->key.kind == KIND_JOB ? MANY_STRIKES : FEW_STRIKES;
    bool has_controller = catalog_get(catalog, watch->key.kind, watch->key.namespace, watch->key.name);
    if (watch->strikes > limit) {
        stop(watchdog, watch, describe_loop(&watchdog->arena, pod, cause, detail));
    } else if (watch->strikes == limit && has_controller) {
        watch->is_held = true;
        span_append(&watchdog->arena, watchdog->held, watch);
    }
}

static bool is_edit(const Action *action)
{
    if (action->verb == VERB_CREATE)
        return action->kind != KIND_POD && action->kind != KIND_CLAIM;
    return action->verb != VERB_PATCH_STATUS;
}

static size_t size_of(const Catalog *catalog, Key key)
{
    const Workload *workload = catalog_get(catalog, key.kind, key.namespace, key.name);
    return workload ? MAX((size_t)workload->replicas, catalog_owned_by(catalog, KIND_POD, &workload->meta)->n) : 0;
}

/* Every fight has a side that deletes, rescales or releases, far more often than it has pods. */
bool watchdog_allows(Watchdog *watchdog, const Catalog *catalog, const Batch *batch)
{
    if (!kind_is_workload(batch->key.kind))
        return true;
    Watch *watch = watch_over(watchdog, batch->key);
    if (watch->is_held || watch->is_stopped)
        return false;
    SPAN_EACH (action, batch->actions)
        watch->edits += is_edit(action);
    size_t size = size_of(catalog, batch->key);
    watch->largest = MAX(watch->largest, MAX(size, batch->actions.n));
    if (watch->edits > EDITS_PER_POD * watch->largest + SPARE_EDITS)
        stop(watchdog, watch, "never settles: controllers keep undoing each other's changes to it");
    return !watch->is_stopped;
}

bool watchdog_has_stopped(const Watchdog *watchdog, Key key)
{
    const Watch *watch = find_watch(watchdog, key);
    return watch && watch->is_stopped;
}

bool watchdog_release(Watchdog *watchdog, Key *key)
{
    if (watchdog->released == watchdog->held.n)
        return false;
    Watch *watch = watchdog->held.items[watchdog->released++];
    watch->is_held = false;
    *key = watch->key;
    return true;
}

Loops watchdog_loops(const Watchdog *watchdog)
{
    return watchdog->loops;
}
