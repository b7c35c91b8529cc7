/* The journal has each version of each pod, in order. So the counts on the way need no tracking: they follow from the
 * present ones and the changes since the mark. */
#include "plan/difference.h"

#include "base/table.h"
#include "control/workloads/daemon_set.h"
#include "plan/outcome_parts.h"

typedef struct {
    Key key;
    Symbol kind_name;               /* Tells custom kinds apart. */
    int64_t active, ready, pending; /* Each is the change since the mark... */
    int64_t lowest_ready;           /* ...and this the least that `ready` has been. */
    bool is_edited, is_lost;        /* Lost: one of its pods is. */
    Pods newcomers;                 /* Created since the mark, and still there. */
    size_t n_paired;
} Row;

typedef struct {
    World *world;
    Position mark;
    Arena *arena;
    Difference *difference;
    Table rows, deleted; /* The second has workloads, as they last stood. */
    Table daemons;       /* The newcomers of DaemonSets, by owner and node. */
    SPAN(Row *) in_order;
} Survey;

static bool is_same_row(const void *a, const void *b)
{
    const Row *x = a, *y = b;
    return key_equal(x->key, y->key) && (x->key.kind != KIND_OTHER || x->kind_name == y->kind_name);
}

static Row *row_for(Survey *survey, Key key, Symbol custom_kind)
{
    Row wanted = {key, custom_kind};
    Row *row = table_find(&survey->rows, key_hash(key), is_same_row, &wanted);
    if (!row) {
        row = arena_copy(survey->arena, &wanted, sizeof wanted);
        table_add(&survey->rows, key_hash(key), row);
        span_append(survey->arena, survey->in_order, row);
    }
    return row;
}

static bool object_has_key(const void *object, const void *key)
{
    return key_equal(key_of(object), *(const Key *)key);
}

/* The workload as it stands, or stood when it was deleted. */
static const Object *find_workload(const Survey *survey, Key key)
{
    const Object *workload = catalog_get(survey->world->catalog, key.kind, key.namespace, key.name);
    return workload ? workload : table_find(&survey->deleted, key_hash(key), object_has_key, &key);
}

static Row *row_of_workload(Survey *survey, const Object *workload)
{
    bool is_deployed = workload->owner.kind == KIND_DEPLOYMENT && find_workload(survey, key_of_owner(workload));
    return row_for(survey, is_deployed ? key_of_owner(workload) : key_of(workload), NULL);
}

static bool is_bare(const Pod *pod)
{
    return !*pod->meta.owner.name || pod->meta.owner.kind == KIND_NODE || pod->meta.owner.kind == KIND_POD;
}

static Row *row_of_pod(Survey *survey, const Pod *pod)
{
    if (is_bare(pod))
        return row_for(survey, key_of(&pod->meta), NULL);
    Key key = key_of_owner(&pod->meta);
    const Object *set = key.kind == KIND_REPLICA_SET ? find_workload(survey, key) : NULL;
    return set ? row_of_workload(survey, set) : row_for(survey, key, pod->meta.owner.kind_name);
}

static void add_counts(PodCounts *sum, PodCounts counts)
{
    sum->active += counts.active;
    sum->ready += counts.ready;
    sum->pending += counts.pending;
    sum->terminating += counts.terminating;
}

static PodCounts count_pod(const Pod *pod)
{
    if (!pod || pod_is_finished(pod))
        return (PodCounts){0};
    return pod->meta.deleted ? (PodCounts){.terminating = 1} : (PodCounts){1, pod->ready, !*pod->node};
}

static PodCounts count_owned(const World *world, Key key, Symbol custom_kind)
{
    if (world->control && kind_is_workload(key.kind))
        return control_count_pods(world->control, key);
    PodCounts counts = {.wanted = -1};
    Object owner = {.kind = key.kind, .namespace = key.namespace, .name = key.name};
    CATALOG_EACH (Pod, pod, catalog_owned_by(world->catalog, KIND_POD, &owner)) {
        if (key.kind != KIND_OTHER || pod->meta.owner.kind_name == custom_kind)
            add_counts(&counts, count_pod(pod));
    }
    return counts;
}

static PodCounts count_now(const World *world, const Row *row)
{
    Key key = row->key;
    if (key.kind == KIND_POD)
        return count_pod(catalog_get(world->catalog, KIND_POD, key.namespace, key.name));
    PodCounts counts = count_owned(world, key, row->kind_name);
    Object owner = {.kind = key.kind, .namespace = key.namespace, .name = key.name};
    if (key.kind == KIND_DEPLOYMENT) {
        CATALOG_EACH (Object, set, catalog_owned_by(world->catalog, KIND_REPLICA_SET, &owner))
            add_counts(&counts, count_owned(world, key_of(set), NULL));
    }
    return counts;
}

/* Arrivals come first, so that a pod that only changes makes no dip. */
static void move(Row *from, PodCounts gone, Row *to, PodCounts come)
{
    if (to) {
        to->active += come.active;
        to->ready += come.ready;
        to->pending += come.pending;
    }
    if (from) {
        from->active -= gone.active;
        from->ready -= gone.ready;
        from->pending -= gone.pending;
        from->lowest_ready = MIN(from->lowest_ready, from->ready);
    }
}

static bool is_same_daemon(const void *a, const void *b)
{
    const Pod *x = a, *y = b;
    return key_equal(key_of_owner(&x->meta), key_of_owner(&y->meta)) && daemon_pod_node(x) == daemon_pod_node(y);
}

static uint64_t hash_daemon(const Pod *pod)
{
    return hash_pointer(key_hash(key_of_owner(&pod->meta)), daemon_pod_node(pod));
}

static void welcome(Survey *survey, const Pod *pod)
{
    if (!*pod->node)
        span_append(survey->arena, survey->difference->pending, pod);
    if (pod->meta.owner.kind == KIND_DAEMON_SET) {
        if (!table_find(&survey->daemons, hash_daemon(pod), is_same_daemon, pod))
            table_add(&survey->daemons, hash_daemon(pod), (Pod *)pod);
    } else {
        Row *row = row_of_pod(survey, pod);
        span_append(survey->arena, row->newcomers, pod);
    }
}

static bool counts_the_same(const Pod *a, const Pod *b)
{
    return a && b && a->ready == b->ready && a->node == b->node && pod_is_active(a) == pod_is_active(b) &&
           key_equal(key_of_owner(&a->meta), key_of_owner(&b->meta));
}

static void follow_pod(Survey *survey, const Pod *before, const Pod *after)
{
    if (counts_the_same(before, after))
        return;
    Row *from = before ? row_of_pod(survey, before) : NULL, *to = after ? row_of_pod(survey, after) : NULL;
    move(from, count_pod(before), to, count_pod(after));
    const Pod *now = before || !after ? NULL : outcome_pod_now(survey->world->catalog, after);
    if (now && pod_is_active(now))
        welcome(survey, now);
}

static bool asks_the_same(const Workload *a, const Workload *b)
{
    return a && b && a->template_hash == b->template_hash && a->replicas == b->replicas && a->paused == b->paused &&
           key_equal(key_of_owner(&a->meta), key_of_owner(&b->meta));
}

static void follow_workload(Survey *survey, const Object *before, const Object *after)
{
    if (asks_the_same((const Workload *)before, (const Workload *)after))
        return;
    Row *from = before ? row_of_workload(survey, before) : NULL, *to = after ? row_of_workload(survey, after) : NULL;
    if (to)
        to->is_edited = true;
    if (from && to && from != to) { /* A ReplicaSet is adopted or let go, with its pods. */
        PodCounts counts = count_owned(survey->world, key_of(after), NULL);
        move(from, counts, to, counts);
    }
}

static void follow_journal(Survey *survey)
{
    const GArray *journal = survey->world->journal;
    for (size_t i = journal->len; i-- > survey->mark.changes;) {
        const Change *change = &g_array_index(journal, Change, i);
        if (!change->after && kind_is_workload(change->before->kind) && !find_workload(survey, key_of(change->before)))
            table_add(&survey->deleted, key_hash(key_of(change->before)), (Object *)change->before);
    }
    for (size_t i = survey->mark.changes; i < journal->len; i++) {
        const Change *change = &g_array_index(journal, Change, i);
        Kind kind = (change->after ? change->after : change->before)->kind;
        if (kind == KIND_POD)
            follow_pod(survey, (const Pod *)change->before, (const Pod *)change->after);
        else if (kind_is_workload(kind))
            follow_workload(survey, change->before, change->after);
    }
}

static const Pod *take_replacement(Survey *survey, const Pod *pod)
{
    if (pod->meta.owner.kind == KIND_DAEMON_SET)
        return table_find(&survey->daemons, hash_daemon(pod), is_same_daemon, pod);
    if (pod->meta.owner.kind == KIND_STATEFUL_SET || is_bare(pod)) {
        const Pod *namesake = catalog_get(survey->world->catalog, KIND_POD, pod->meta.namespace, pod->meta.name);
        return namesake && namesake->meta.serial > pod->meta.serial ? namesake : NULL;
    }
    Row *row = row_of_pod(survey, pod);
    return row->n_paired < row->newcomers.n ? row->newcomers.items[row->n_paired++] : NULL;
}

/* Replicas are alike, so the first to go is taken to be replaced by the first to come. */
static void add_removals(Survey *survey)
{
    Removals removals = outcome_removals(survey->world, survey->mark.departures, survey->arena);
    for (size_t i = 0; i < removals.n; i++) {
        Removal *removal = &removals.items[i];
        Cause cause = g_array_index(survey->world->departures, Departure, survey->mark.departures + i).cause;
        if (!removal->replaced)
            row_of_pod(survey, removal->pod)->is_lost = true;
        else if (cause != CAUSE_SCALE_DOWN)
            removal->replacement = take_replacement(survey, removal->pod);
    }
    survey->difference->removed = removals;
}

static void add_placed(const Survey *survey)
{
    const World *world = survey->world;
    for (size_t i = survey->mark.placed; i < world->placed->len; i++) {
        const Pod *pod = outcome_pod_now(world->catalog, world->placed->pdata[i]);
        if (pod && *pod->node && !pod_is_finished(pod))
            span_append(survey->arena, survey->difference->placed, pod);
    }
}

static void note(const Survey *survey, Key key, const char *message, bool is_bad_news)
{
    Note made = {outcome_subject(survey->world->catalog, key, survey->arena), arena_strdup(survey->arena, message),
                 is_bad_news};
    span_append(survey->arena, survey->difference->notes, made);
}

static void add_notes(const Survey *survey)
{
    const World *world = survey->world;
    Loops loops = watchdog_loops(world->watchdog);
    SPAN_EACH (loop, loops) {
        if (!watchdog_has_stopped(survey->mark.watchdog, loop->key))
            note(survey, loop->key, loop->message, true);
    }
    for (size_t i = survey->mark.remarks; i < world->remarks->len; i++) {
        const Remark *remark = &g_array_index(world->remarks, Remark, i);
        note(survey, remark->subject, remark->message, false);
    }
}

static bool is_looping(const World *world, Key key)
{
    Loops loops = watchdog_loops(world->watchdog);
    SPAN_EACH (loop, loops) {
        if (key_equal(outcome_top_owner(world->catalog, loop->key), key))
            return true;
    }
    return false;
}

/* A workload that the input lacks, or a bare pod, is taken to want what it had. */
static Standing standing_of(const Survey *survey, const Row *row, PodCounts now, bool is_gone)
{
    const Catalog *catalog = survey->world->catalog;
    Key key = row->key;
    Standing standing = {
        .workload = kind_is_workload(key.kind) ? catalog_get(catalog, key.kind, key.namespace, key.name) : NULL,
        .pods = now.active + now.terminating,
        .terminating = now.terminating,
        .outcome = {.ready = now.ready, .pending = now.pending},
    };
    if (!standing.workload) {
        standing.outcome.desired = is_gone ? 0 : MAX(now.active, now.active - row->active);
        return standing;
    }
    /* A DaemonSet has a pod on each node: pass over neither unless it has to be. */
    standing.outcome.desired = now.wanted >= 0 ? now.wanted : outcome_desired(catalog, standing.workload);
    if (key.kind == KIND_DEPLOYMENT || row->is_edited || now.is_rolling)
        standing.outdated = outcome_count_outdated(catalog, standing.workload);
    return standing;
}

static WorkloadChange conclude(const Survey *survey, const Row *row)
{
    const World *world = survey->world;
    Key key = row->key;
    PodCounts now = count_now(world, row);
    bool is_absent = !catalog_get(world->catalog, key.kind, key.namespace, key.name);
    bool is_gone = is_absent && (key.kind == KIND_POD || find_workload(survey, key));
    Standing standing = standing_of(survey, row, now, is_gone && !row->is_lost);
    if (is_looping(world, key))
        standing.outcome.reason = "it never settles";
    else if (is_gone && row->is_lost)
        standing.outcome.reason = "it has no controller to replace it";
    else if (!is_gone)
        outcome_explain(world, &standing, survey->arena);
    return (WorkloadChange){
        .namespace = key.namespace,
        .kind = key.kind == KIND_OTHER ? row->kind_name : kind_name(key.kind),
        .name = key.name,
        .desired = standing.outcome.desired,
        .ready_before = now.ready - row->ready,
        .lowest_ready = MAX(now.ready - row->ready + row->lowest_ready, 0),
        .ready = now.ready,
        .pending_before = now.pending - row->pending,
        .pending = now.pending,
        .reason = standing.outcome.reason,
        .cannot_create = standing.outcome.cannot_create,
        .is_gone = is_gone,
    };
}

int difference_compare_workloads(const void *a, const void *b)
{
    const WorkloadChange *x = a, *y = b;
    int order = strcmp(x->namespace, y->namespace);
    order = order ? order : strcmp(x->kind, y->kind);
    return order ? order : strcmp(x->name, y->name);
}

static void add_workloads(const Survey *survey)
{
    Difference *difference = survey->difference;
    span_reserve(survey->arena, difference->workloads, survey->in_order.n);
    SPAN_EACH (row, survey->in_order)
        *span_next(difference->workloads) = conclude(survey, *row);
    qsort(difference->workloads.items, difference->workloads.n, sizeof(WorkloadChange), difference_compare_workloads);
}

const Difference *difference_since_mark(World *world, Arena *arena)
{
    Survey survey = {world, world_marked_position(world), arena, arena_new(arena, Difference, 1)};
    follow_journal(&survey);
    add_removals(&survey);
    add_placed(&survey);
    add_workloads(&survey);
    add_notes(&survey);
    survey.difference->blocked = outcome_blockages(world, survey.mark.blockages, arena);
    table_clear(&survey.rows, NULL);
    table_clear(&survey.deleted, NULL);
    table_clear(&survey.daemons, NULL);
    return survey.difference;
}
