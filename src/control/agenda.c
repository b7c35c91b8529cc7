#include "control/agenda.h"

#include "base/table.h"

enum {
    PATIENCE_SECONDS = 300, /* A watch can miss an object that came and went, so no wait is for ever. */
    LONGEST_RETRY_SECONDS = 256,
};

typedef struct {
    Key key;
    Memory memory;
    Instant wanted; /* When it asks to be reconciled. */
    Instant due;    /* When it will be: its place in a lane, or INSTANT_NEVER. */
    uint64_t turn;  /* Orders those that are due together. */
    bool is_out;    /* Between agenda_begin and agenda_end. */
    GQueue unseen;  /* Of Expectation. */
    Instant patience_ends;
    int32_t retry_seconds;
    char *refusal;
    GList refused_link;
} Task;

typedef struct {
    Key key; /* Of the object. */
    Task *task;
    const Action *action; /* Tells it apart, while its batch is out. */
    Verb verb;
    const Object *target;
    GList link;
} Expectation;

struct Agenda {
    bool is_live;
    Table tasks, expectations;
    GTree *lanes[LANE_COUNT];
    GQueue refused;
    uint64_t last_turn;
    Instant now; /* As last told. A marked key is due then, and so comes after the timers that have run out. */
};

static int compare_turns(const void *a, const void *b)
{
    const Task *x = a, *y = b;
    if (x->due != y->due)
        return x->due < y->due ? -1 : 1;
    return (x->turn > y->turn) - (x->turn < y->turn);
}

static GTree *lane_of(const Agenda *agenda, const Task *task)
{
    return agenda->lanes[task->key.kind == KIND_BUDGET ? LANE_BUDGETS : LANE_MAIN];
}

static Task *first_in(GTree *lane)
{
    GTreeNode *node = g_tree_node_first(lane);
    return node ? g_tree_node_key(node) : NULL;
}

static Task *find_task(const Agenda *agenda, Key key)
{
    return table_find(&agenda->tasks, key_hash(key), key_starts, &key);
}

static Task *ensure_task(Agenda *agenda, Key key)
{
    Task *task = find_task(agenda, key);
    if (!task) {
        task = g_new(Task, 1);
        *task = (Task){.key = key_ref(key), .wanted = INSTANT_NEVER, .due = INSTANT_NEVER, .refused_link.data = task};
        table_add(&agenda->tasks, key_hash(key), task);
    }
    return task;
}

static void free_task(void *entry)
{
    Task *task = entry;
    key_unref(task->key);
    g_free(task->refusal);
    g_free(task);
}

static void free_expectation(void *entry)
{
    Expectation *expectation = entry;
    key_unref(expectation->key);
    object_unref(expectation->target);
    g_free(expectation);
}

/* Puts a task where its state says that it belongs: in its lane, aside, or nowhere. */
static void refile(Agenda *agenda, Task *task)
{
    Instant due = task->is_out ? INSTANT_NEVER : task->unseen.length ? task->patience_ends : task->wanted;
    if (due != task->due) {
        if (task->due != INSTANT_NEVER)
            g_tree_remove(lane_of(agenda, task), task);
        task->due = due;
        task->turn = ++agenda->last_turn;
        if (due != INSTANT_NEVER)
            g_tree_insert(lane_of(agenda, task), task, task);
    }
    if (due == INSTANT_NEVER && !task->is_out && !task->refusal && memory_is_blank(&task->memory)) {
        table_remove(&agenda->tasks, key_hash(task->key), task);
        free_task(task);
    }
}

static void set_refusal(Agenda *agenda, Task *task, const char *message)
{
    if (task->refusal)
        g_queue_unlink(&agenda->refused, &task->refused_link);
    g_free(task->refusal);
    task->refusal = g_strdup(message);
    if (message)
        g_queue_push_tail_link(&agenda->refused, &task->refused_link);
}

static void drop_expectation(Agenda *agenda, Expectation *expectation)
{
    g_queue_unlink(&expectation->task->unseen, &expectation->link);
    table_remove(&agenda->expectations, key_hash(expectation->key), expectation);
    free_expectation(expectation);
}

Agenda *agenda_new(bool is_live)
{
    Agenda *agenda = g_new0(Agenda, 1);
    agenda->is_live = is_live;
    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        agenda->lanes[lane] = g_tree_new(compare_turns);
    return agenda;
}

Agenda *agenda_copy(const Agenda *agenda)
{
    g_assert(agenda->expectations.n == 0);
    Agenda *copy = agenda_new(agenda->is_live);
    copy->last_turn = agenda->last_turn;
    copy->now = agenda->now;
    TABLE_EACH (const Task, task, &agenda->tasks) {
        Task *twin = ensure_task(copy, task->key);
        *twin = *task;
        twin->refusal = NULL;
        twin->refused_link = (GList){.data = twin};
        if (twin->due != INSTANT_NEVER)
            g_tree_insert(lane_of(copy, twin), twin, twin);
    }
    for (const GList *link = agenda->refused.head; link; link = link->next) {
        const Task *task = link->data;
        set_refusal(copy, find_task(copy, task->key), task->refusal);
    }
    return copy;
}

void agenda_free(Agenda *agenda)
{
    if (!agenda)
        return;
    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        g_tree_destroy(agenda->lanes[lane]);
    table_clear(&agenda->expectations, free_expectation);
    table_clear(&agenda->tasks, free_task);
    g_free(agenda);
}

static void want_at(Agenda *agenda, Task *task, Instant wake)
{
    task->wanted = MIN(task->wanted, wake);
    refile(agenda, task);
}

void agenda_wake_at(Agenda *agenda, Key key, Instant wake)
{
    want_at(agenda, ensure_task(agenda, key), wake);
}

void agenda_set_time(Agenda *agenda, Instant now)
{
    agenda->now = now;
}

void agenda_mark(Agenda *agenda, Key key)
{
    agenda_wake_at(agenda, key, agenda->now);
}

void agenda_mark_refused(Agenda *agenda, Symbol namespace)
{
    for (const GList *link = agenda->refused.head; link; link = link->next) {
        Task *task = link->data;
        if (!*namespace || task->key.namespace == namespace)
            want_at(agenda, task, agenda->now);
    }
}

bool agenda_has_refusals(const Agenda *agenda)
{
    return agenda->refused.length > 0;
}

const char *agenda_refusal(const Agenda *agenda, Key key)
{
    const Task *task = find_task(agenda, key);
    return task ? task->refusal : NULL;
}

Memory *agenda_recall(Agenda *agenda, Key key)
{
    agenda_mark(agenda, key);
    return &find_task(agenda, key)->memory;
}

Memory *agenda_begin(Agenda *agenda, Lane lane, Instant now, Key *key)
{
    agenda->now = now;
    Task *task = first_in(agenda->lanes[lane]);
    if (!task || task->due > now)
        return NULL;
    for (GList *link = task->unseen.head, *next; link; link = next) {
        next = link->next;
        drop_expectation(agenda, link->data);
    }
    task->wanted = INSTANT_NEVER;
    task->is_out = true;
    *key = task->key;
    Memory *memory = &task->memory;
    refile(agenda, task);
    return memory;
}

void agenda_end(Agenda *agenda, Key key, BatchEnd end, const char *message, Instant now)
{
    Task *task = find_task(agenda, key);
    task->is_out = false;
    task->patience_ends = instant_after(now, PATIENCE_SECONDS);
    bool retries = end == BATCH_FAILED || (end == BATCH_REFUSED && agenda->is_live);
    task->retry_seconds = retries ? CLAMP(2 * task->retry_seconds, 1, LONGEST_RETRY_SECONDS) : 0;
    set_refusal(agenda, task, end == BATCH_REFUSED ? message : NULL);
    want_at(agenda, task, retries ? instant_after(now, task->retry_seconds) : INSTANT_NEVER);
}

Instant agenda_wake_time(const Agenda *agenda, Lane lane)
{
    const Task *task = first_in(agenda->lanes[lane]);
    return task ? task->due : INSTANT_NEVER;
}

static bool shows_effect(Verb verb, const Object *target, const Object *current)
{
    if (!target) /* A creation. */
        return current;
    if (verb == VERB_DELETE)
        return !current || current->deleted || current->uid != target->uid;
    return current != target;
}

void agenda_expect(Agenda *agenda, Key key, const Action *action, const char *name, const Catalog *catalog)
{
    const Object *target = action->target;
    const char *namespace = target ? target->namespace : value_text_at(action->document, "metadata.namespace");
    if (shows_effect(action->verb, target, catalog_find(catalog, action->kind, namespace, name)))
        return;
    Expectation *expectation = g_new(Expectation, 1);
    *expectation = (Expectation){
        .key = {action->kind, symbol_new(namespace), symbol_new(name)},
        .task = find_task(agenda, key),
        .action = action,
        .verb = action->verb,
        .target = target ? object_ref(target) : NULL,
        .link.data = expectation,
    };
    g_queue_push_tail_link(&expectation->task->unseen, &expectation->link);
    table_add(&agenda->expectations, key_hash(expectation->key), expectation);
}

/* It is among the latest. */
void agenda_retract(Agenda *agenda, Key key, const Action *action, const char *name)
{
    for (GList *link = find_task(agenda, key)->unseen.tail; link; link = link->prev) {
        Expectation *expectation = link->data;
        if (expectation->action == action && g_str_equal(expectation->key.name, name)) {
            drop_expectation(agenda, expectation);
            return;
        }
    }
}

typedef struct {
    Key key;
    Kind asker;
} Request;

static bool is_request(const void *entry, const void *wanted)
{
    const Expectation *expectation = entry;
    const Request *request = wanted;
    return key_equal(expectation->key, request->key) && expectation->task->key.kind == request->asker;
}

bool agenda_awaits(const Agenda *agenda, Kind asker, const Object *object)
{
    Request request = {key_of(object), asker};
    return table_find(&agenda->expectations, key_hash(request.key), is_request, &request);
}

typedef struct {
    Key key;
    const Object *current;
} Sighting;

/* Several keys may wait on one object, so this tells their expectations apart as far as it matters. */
static bool is_met_by(const void *entry, const void *seen)
{
    const Expectation *expectation = entry;
    const Sighting *sighting = seen;
    return key_equal(expectation->key, sighting->key) &&
           shows_effect(expectation->verb, expectation->target, sighting->current);
}

void agenda_observe(Agenda *agenda, const Object *before, const Object *after)
{
    if (agenda->expectations.n == 0)
        return;
    Sighting sighting = {key_of(after ? after : before), after};
    for (Expectation *met; (met = table_find(&agenda->expectations, key_hash(sighting.key), is_met_by, &sighting));) {
        Task *task = met->task;
        drop_expectation(agenda, met);
        want_at(agenda, task, agenda->now);
    }
}
