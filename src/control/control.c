#include "control/controller.h"
#include "control/workloads/ownership.h"

static const Controller *const planned[] = {
    &volume_controller,
    &claim_controller,
    &budget_controller,
    &replication_controller,
    &replica_set_controller,
    &deployment_controller,
    &stateful_set_controller,
    &daemon_set_controller,
    &job_controller,
    &eviction_controller,
    &ephemeral_controller,
    &garbage_collector,
    &claim_protection,
    &pod_gc_controller,
    &node_controller,
    &zone_controller,
    NULL,
};

static const Controller *const *controllers_of(const Control *control)
{
    return control->is_live ? live_controllers : planned;
}

static bool frees_quota(const Control *control, const Object *before, const Object *after)
{
    bool is_gone = before && (!after || (after->kind == KIND_POD && !pod_uses_quota((const Pod *)after)));
    return is_gone && catalog_in_namespace(control->catalog, KIND_RESOURCE_QUOTA, before->namespace)->n > 0;
}

static void retry_refused(Control *control, const Object *before, const Object *after)
{
    const Object *object = after ? after : before;
    bool is_policy = object->kind <= KIND_STORAGE_CLASS;
    if (is_policy || frees_quota(control, before, after))
        agenda_mark_refused(control->agenda, object->namespace);
}

void control_observe(Control *control, const Object *before, const Object *after)
{
    g_assert(before || after);
    Kind kind = (after ? after : before)->kind;
    control->counts[kind] += !before - !after;
    control->workloads += kind_is_workload(kind) ? !before - !after : 0;
    agenda_observe(control->agenda, before, after);
    if (agenda_has_refusals(control->agenda))
        retry_refused(control, before, after);
    rosters_observe(&control->rosters, before, after);
    if (control->workloads > 0 || kind != KIND_POD)
        ownership_observe(control, before, after);
    SPAN_EACH (observe, control->observers[kind])
        (*observe)(control, before, after);
    arena_reset(&control->scratch);
}

static void list_observers(Control *control, Kind kind)
{
    for (const Controller *const *controller = controllers_of(control); *controller; controller++) {
        if ((*controller)->watches & WATCH(kind))
            span_push(control->observers[kind], (*controller)->observe);
    }
}

static Control *start(const Catalog *catalog, bool is_live, Timings timings, Instant now)
{
    Control *control = g_new(Control, 1);
    *control = (Control){catalog, is_live, timings_with_defaults(timings), .agenda = agenda_new(is_live),
                         .rosters.trusts_generations = is_live};
    control_set_time(control, now);
    g_auto(Arena) arena = {0};
    for (Kind kind = 0; kind < KIND_COUNT; kind++) {
        list_observers(control, kind);
        Objects objects = catalog_by_arrival(catalog_all(catalog, kind), &arena);
        SPAN_EACH (object, objects)
            control_observe(control, NULL, *object);
    }
    return control;
}

Control *control_new(const Catalog *catalog)
{
    return start(catalog, false, (Timings){0}, INSTANT_UNSET);
}

Control *control_new_live(const Catalog *catalog, const Timings *timings, Instant now)
{
    return start(catalog, true, *timings, now);
}

void control_set_time(Control *control, Instant now)
{
    control->now = now;
    agenda_set_time(control->agenda, now);
}

void control_free(Control *control)
{
    if (!control)
        return;
    agenda_free(control->agenda);
    rosters_clear(&control->rosters);
    zones_clear(&control->zones);
    arena_clear(&control->scratch);
    for (Kind kind = 0; kind < KIND_COUNT; kind++)
        g_free(control->observers[kind].items);
    g_free(control);
}

void control_mark(Control *control, Key key)
{
    agenda_mark(control->agenda, key);
}

void control_mark_workload(Control *control, Key key)
{
    agenda_mark(control->agenda, key);
    if (control->is_live && key.kind != KIND_JOB) /* Its status is the ground for its next step, and no duty apart. */
        agenda_mark(control->agenda, key_for(key, DUTY_STATUS));
}

void control_mark_pods_on(Control *control, const Node *node)
{
    Objects pods = catalog_by_arrival(catalog_on_node(control->catalog, KIND_POD, node->meta.name), &control->scratch);
    SPAN_EACH (pod, pods)
        agenda_mark(control->agenda, key_of(*pod));
}

/* A controller's documents borrow from the catalog, which may change before the batch is carried out. */
static const Batch *detach(const Pass *pass)
{
    Batch *batch = arena_copy(pass->arena, &pass->batch, sizeof *batch);
    batch->key.namespace = symbol_in(pass->arena, batch->key.namespace);
    batch->key.name = symbol_in(pass->arena, batch->key.name);
    SPAN_EACH (action, batch->actions) {
        action->document = value_copy(pass->arena, action->document);
        action->variants = value_copy(pass->arena, action->variants);
    }
    return batch;
}

static void reconcile(Pass *pass)
{
    Key key = pass->batch.key;
    const Object *object = catalog_get(pass->catalog, key.kind, key.namespace, key.name);
    for (const Controller *const *each = controllers_of(pass->control); *each; each++) {
        const Controller *controller = *each;
        if ((controller->kind == key.kind || controller->kind == KIND_OTHER) && controller->duty == key.duty) {
            pass->source = controller->source;
            controller->reconcile(pass, object);
        }
    }
    if (object && pass_is_live(pass) && pass_has_acted(pass)) {
        pass->batch.origin = object_ref(object);
        arena_defer(pass->arena, (GDestroyNotify)object_unref, object);
    }
}

const Batch *control_next(Control *control, Lane lane, Instant now, Arena *arena)
{
    enum { MOST_IDLE_KEYS = 64 };
    Key key;
    size_t idle = 0;
    control->now = now;
    for (Memory *memory; (memory = agenda_begin(control->agenda, lane, now, &key));) {
        Pass pass = {control, control->catalog, now, arena, memory, .batch.key = key, .wake = INSTANT_NEVER};
        reconcile(&pass);
        agenda_wake_at(control->agenda, key, pass.wake);
        if (pass_has_acted(&pass))
            return detach(&pass);
        control_end(control, &pass.batch, BATCH_DONE, NULL, now);
        if (control->is_live && ++idle == MOST_IDLE_KEYS)
            break;
    }
    return NULL;
}

Instant control_wake_time(const Control *control, Lane lane)
{
    return agenda_wake_time(control->agenda, lane);
}

void control_report(Control *control, const Batch *batch, const Action *action, const char *name)
{
    if (!control->is_live || control_follows(action->kind, &(const char *){NULL}))
        agenda_expect(control->agenda, batch->key, action, name, control->catalog);
}

void control_retract(Control *control, const Batch *batch, const Action *action, const char *name)
{
    agenda_retract(control->agenda, batch->key, action, name);
}

bool control_has_moved_on(const Control *control, const Batch *batch)
{
    const Object *then = batch->origin;
    if (!then || !kind_is_workload(then->kind))
        return false;
    const Object *now = catalog_current(control->catalog, then);
    return !now || now->uid != then->uid || now->generation != then->generation || now->deleted != then->deleted;
}

void control_end(Control *control, const Batch *batch, BatchEnd end, const char *message, Instant now)
{
    Key key = batch->key;
    bool is_news = (end == BATCH_REFUSED) != (agenda_refusal(control->agenda, key) != NULL);
    if (control->is_live && is_news && key.duty == DUTY_MAIN && kind_is_workload(key.kind))
        agenda_mark(control->agenda, key_for(key, DUTY_STATUS));
    agenda_end(control->agenda, key, end, message, now);
}

const char *control_refusal(const Control *control, Key key)
{
    return agenda_refusal(control->agenda, key);
}

PodCounts control_count_pods(const Control *control, Key key)
{
    const Roster *roster = rosters_find(&control->rosters, key);
    if (!roster)
        return (PodCounts){.wanted = -1};
    PodCounts counts = {roster->active, roster->ready, roster->pending, roster->terminating, .wanted = -1};
    if (roster->slots && key.kind == KIND_DAEMON_SET)
        counts.wanted = (int64_t)slots_count(roster->slots, SLOT_WANTED);
    counts.is_rolling = roster->slots && slots_count(roster->slots, SLOT_OUTDATED) > 0;
    return counts;
}

Agenda *control_save(const Control *control)
{
    return agenda_copy(control->agenda);
}

void control_restore(Control *control, Agenda *saved)
{
    agenda_free(control->agenda);
    control->agenda = saved;
}

void control_discard(Agenda *saved)
{
    agenda_free(saved);
}
