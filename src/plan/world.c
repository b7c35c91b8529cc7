#include "control/jobs/job.h"
#include "control/workloads/daemon_set.h"
#include "plan/history.h"
#include "plan/limits.h"
#include "plan/world_state.h"

/* All that undoing the journal's changes does not bring back. */
typedef struct {
    size_t changes, placed, departures, remarks, blockages;
    Instant now, began;
    Rng rng;
    bool had_started, is_too_large;
    GPtrArray *for_nodes;
    Agenda *agenda;
    Watchdog *watchdog;
} Mark;

static void clear_change(void *entry)
{
    object_unref(((Change *)entry)->before);
    object_unref(((Change *)entry)->after);
}

static void clear_departure(void *entry)
{
    pod_unref(((Departure *)entry)->pod);
    symbol_unref(((Departure *)entry)->detail);
}

static void clear_remark(void *entry)
{
    key_unref(((Remark *)entry)->subject);
    symbol_unref(((Remark *)entry)->message);
}

static void clear_blockage(void *entry)
{
    Blockage *blockage = entry;
    symbol_unref(blockage->step);
    pod_unref(blockage->pod);
    symbol_unref(blockage->reason);
    symbol_unref(blockage->budget);
}

static GArray *new_array(size_t element_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(false, false, element_size);
    g_array_set_clear_func(array, clear);
    return array;
}

World *world_new(Catalog *catalog, const WorldOptions *options)
{
    World *world = g_new(World, 1);
    *world = (World){
        .config = options->config,
        .scheduler_only = options->scheduler_only,
        .catalog = catalog,
        .last_given = catalog_last_serial(catalog),
        .now = options->now,
        .began = options->now,
        .rng = {options->seed},
        .for_nodes = g_ptr_array_new_with_free_func((GDestroyNotify)object_unref),
        .watchdog = watchdog_new(),
        .placed = g_ptr_array_new_with_free_func((GDestroyNotify)pod_unref),
        .departures = new_array(sizeof(Departure), clear_departure),
        .remarks = new_array(sizeof(Remark), clear_remark),
        .blockages = new_array(sizeof(Blockage), clear_blockage),
        .journal = new_array(sizeof(Change), clear_change),
        .marks = new_array(sizeof(Mark), NULL),
    };
    return world;
}

static void stop(World *world)
{
    queue_free(g_steal_pointer(&world->queue));
    quota_ledger_free(g_steal_pointer(&world->quota));
    control_free(g_steal_pointer(&world->control));
}

void world_free(World *world)
{
    if (!world)
        return;
    while (world->marks->len > 0)
        world_undo(world);
    stop(world);
    g_clear_pointer(&world->engine, engine_free);
    catalog_free(world->catalog);
    watchdog_unref(world->watchdog);
    g_ptr_array_unref(world->for_nodes);
    g_ptr_array_unref(world->placed);
    g_array_unref(world->departures);
    g_array_unref(world->remarks);
    g_array_unref(world->blockages);
    g_array_unref(world->journal);
    g_array_unref(world->marks);
    precedents_clear(&world->precedents);
    arena_clear(&world->scratch);
    g_free(world);
}

const Catalog *world_catalog(const World *world)
{
    return world->catalog;
}

/* From here on something follows the catalog, so no view in it may change in place. */
static void begin_following(World *world)
{
    if (!world->engine)
        world->engine = engine_new(world->catalog, world->config);
}

bool world_is_untouched(const World *world)
{
    return !world->engine && world->marks->len == 0;
}

Engine *world_engine(World *world)
{
    begin_following(world);
    return world->engine;
}

static int64_t pods_asked_for(const Object *object)
{
    if (!kind_is_workload(object->kind) || object->kind == KIND_DAEMON_SET || object->deleted)
        return 0;
    const Workload *workload = (const Workload *)object;
    return object->kind == KIND_JOB ? job_desired(workload) : workload->replicas;
}

static void notice(World *world, const Object *object)
{
    if (object->kind == KIND_POD && nodes_have_work_on((const Pod *)object))
        g_ptr_array_add(world->for_nodes, (Object *)object_ref(object));
    world->is_too_large |= pods_asked_for(object) > MAX_PODS;
}

/* Counting passes over all nodes for each set, so it is done only where the answer is in doubt. */
static bool daemons_fit_in(const Catalog *catalog, int64_t room)
{
    const CatalogList *sets = catalog_all(catalog, KIND_DAEMON_SET);
    if ((int64_t)(sets->n * catalog_all(catalog, KIND_NODE)->n) <= room)
        return true;
    CATALOG_EACH (Workload, set, sets) {
        if (room >= 0 && !set->meta.deleted)
            room -= daemon_set_desired(catalog, set);
    }
    return room >= 0;
}

static void remark_on_quotas(World *world)
{
    Objects quotas = catalog_by_arrival(catalog_all(world->catalog, KIND_RESOURCE_QUOTA), &world->scratch);
    SPAN_EACH (quota, quotas) {
        if (quota_lacks_pods(world->catalog, *quota))
            world_remark(world, key_of(*quota),
                         "its status counts pods that the input lacks, so the plan may see room that is taken: "
                         "dump the pods of its namespace too");
    }
}

void world_start(World *world)
{
    begin_following(world);
    Queue *queue = queue_new(world->config);
    if (!world->scheduler_only) {
        history_rebuild(world);
        remark_on_quotas(world);
    }
    int64_t asked_for = 0;
    for (Kind kind = 0; kind < KIND_OTHER; kind++) {
        Objects objects = catalog_by_arrival(catalog_all(world->catalog, kind), &world->scratch);
        SPAN_EACH (object, objects) {
            queue_observe(queue, NULL, *object);
            if (world->scheduler_only)
                continue;
            notice(world, *object);
            if (kind == KIND_NODE)
                nodes_observe(world, NULL, (const Node *)*object);
            asked_for += (*object)->owner.kind == KIND_DEPLOYMENT ? 0 : pods_asked_for(*object);
        }
    }
    world->is_too_large |= !world->scheduler_only && !daemons_fit_in(world->catalog, MAX_PODS - asked_for);
    world->queue = queue;
    world->quota = world->scheduler_only ? NULL : quota_ledger_new(world->catalog);
    world->control = world->scheduler_only ? NULL : control_new(world->catalog);
}

static void announce(World *world, const Object *before, const Object *after)
{
    precedents_observe(&world->precedents, (after ? after : before)->kind);
    engine_observe(world->engine, before, after);
    if (world->queue)
        queue_observe(world->queue, before, after);
    if (!world->control)
        return;
    quota_observe(world->quota, before, after);
    control_observe(world->control, before, after);
    if (after)
        notice(world, after);
}

/* Takes the caller's reference to before. */
static void commit(World *world, const Object *before, const Object *after)
{
    announce(world, before, after);
    if (world->control && after && after->kind == KIND_NODE)
        nodes_observe(world, (const Node *)before, (const Node *)after);
    if (world->marks->len == 0) {
        object_unref(before);
        return;
    }
    Change change = {before, after ? object_ref(after) : NULL};
    g_array_append_val(world->journal, change);
}

void world_put(World *world, const Object *object)
{
    begin_following(world);
    commit(world, catalog_put(world->catalog, object), object);
}

void world_store(World *world, const Object *object)
{
    world_put(world, object);
    object_unref(object);
}

void world_remove(World *world, const Object *object)
{
    begin_following(world);
    const Object *removed = catalog_remove(world->catalog, object);
    if (removed)
        commit(world, removed, NULL);
}

void world_remark(World *world, Key subject, const char *message)
{
    enum { LOOKBACK = 64 };
    GArray *remarks = world->remarks;
    for (size_t i = remarks->len - MIN(remarks->len, LOOKBACK); i < remarks->len; i++) {
        const Remark *made = &g_array_index(remarks, Remark, i);
        if (key_equal(made->subject, subject) && g_str_equal(made->message, message))
            return;
    }
    Remark remark = {key_ref(subject), symbol_new(message)};
    g_array_append_val(remarks, remark);
}

void world_block(World *world, Blockage blockage)
{
    Blockage kept = {symbol_new(blockage.step), pod_ref(blockage.pod), symbol_new(blockage.reason), blockage.kind,
                     symbol_new(blockage.budget)};
    g_array_append_val(world->blockages, kept);
}

Position world_marked_position(const World *world)
{
    g_assert(world->marks->len > 0);
    const Mark *mark = &g_array_index(world->marks, Mark, world->marks->len - 1);
    return (Position){mark->changes, mark->placed, mark->departures, mark->remarks, mark->blockages, mark->watchdog};
}

static void *copy_reference(const void *object, G_GNUC_UNUSED void *context)
{
    return (Object *)object_ref(object);
}

void world_mark(World *world)
{
    Mark mark = {
        .changes = world->journal->len,
        .placed = world->placed->len,
        .departures = world->departures->len,
        .remarks = world->remarks->len,
        .blockages = world->blockages->len,
        .now = world->now,
        .began = world->began,
        .rng = world->rng,
        .had_started = world->queue != NULL,
        .is_too_large = world->is_too_large,
        .for_nodes = g_ptr_array_copy(world->for_nodes, copy_reference, NULL),
        .agenda = world->control ? control_save(world->control) : NULL,
        .watchdog = watchdog_ref(world->watchdog),
    };
    g_array_append_val(world->marks, mark);
}

/* The engine, the queue, quota and the controllers' counts all follow the catalog back as they followed it there. */
static void revert(World *world, const Change *change)
{
    AUTO_UNREF const Object *replaced =
        change->before ? catalog_put(world->catalog, change->before) : catalog_remove(world->catalog, change->after);
    announce(world, replaced, change->before);
}

void world_undo(World *world)
{
    g_assert(world->marks->len > 0);
    Mark mark = g_array_index(world->marks, Mark, world->marks->len - 1);
    g_array_set_size(world->marks, world->marks->len - 1);
    if (!mark.had_started)
        stop(world);
    for (size_t i = world->journal->len; i-- > mark.changes;)
        revert(world, &g_array_index(world->journal, Change, i));
    g_array_set_size(world->journal, mark.changes);
    g_ptr_array_set_size(world->placed, (int)mark.placed);
    g_array_set_size(world->departures, mark.departures);
    g_array_set_size(world->remarks, mark.remarks);
    g_array_set_size(world->blockages, mark.blockages);
    world->now = mark.now;
    world->began = mark.began;
    world->rng = mark.rng;
    world->is_too_large = mark.is_too_large;
    g_ptr_array_unref(world->for_nodes);
    world->for_nodes = mark.for_nodes;
    watchdog_unref(world->watchdog);
    world->watchdog = mark.watchdog;
    if (mark.agenda)
        control_restore(world->control, mark.agenda);
}

void world_keep(World *world)
{
    g_assert(world->marks->len > 1);
    const Mark *mark = &g_array_index(world->marks, Mark, world->marks->len - 1);
    g_ptr_array_unref(mark->for_nodes);
    watchdog_unref(mark->watchdog);
    control_discard(mark->agenda);
    g_array_set_size(world->marks, world->marks->len - 1);
}
