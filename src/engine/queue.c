#include "engine/queue.h"

#include "base/hash.h"
#include "base/table.h"

/* Which changes can help a parked pod. */
typedef enum {
    WAITS_FOR_ROOM,       /* Any but a pod's arrival. */
    WAITS_FOR_NEIGHBOURS, /* That too, because of its affinity or spread. */
    WAITS_KINDS,
} Waits;

typedef struct {
    const Pod *pod;
    GQueue *parked_in; /* NULL while it is active. */
    GList link;
    size_t place; /* In the heap, while it is active. */
    GQueue twins; /* Parked behind it: they ask the same and come later, so they cannot fit while it does not. */
} Waiter;

/* The order is copied into the heap, where comparing then touches no other memory. */
typedef struct {
    int32_t priority;
    Instant created;
    uint64_t serial;
    Waiter *waiter;
} Ticket;

struct Queue {
    Table waiters;
    SPAN(Ticket) heap;
    GQueue parked[WAITS_KINDS];
    bool should_wake[WAITS_KINDS];
    bool spreads_by_default; /* A profile gives pods a hard spread constraint that their spec does not show. */
};

static bool goes_first(const Ticket *a, const Ticket *b)
{
    if (a->priority != b->priority)
        return a->priority > b->priority;
    return a->created != b->created ? a->created < b->created : a->serial < b->serial;
}

static void put_at(Queue *queue, Ticket ticket, size_t place)
{
    queue->heap.items[place] = ticket;
    ticket.waiter->place = place;
}

/* Finds ticket its place in the heap, starting from a hole. */
static void sift(Queue *queue, Ticket ticket, size_t hole)
{
    const Ticket *heap = queue->heap.items;
    for (; hole > 0 && goes_first(&ticket, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        put_at(queue, heap[(hole - 1) / 2], hole);
    for (size_t child; (child = 2 * hole + 1) < queue->heap.n; hole = child) {
        child += child + 1 < queue->heap.n && goes_first(&heap[child + 1], &heap[child]);
        if (!goes_first(&heap[child], &ticket))
            break;
        put_at(queue, heap[child], hole);
    }
    put_at(queue, ticket, hole);
}

static void activate(Queue *queue, Waiter *waiter)
{
    const Pod *pod = waiter->pod;
    Ticket ticket = {pod->spec->priority, pod->meta.created, pod->meta.serial, waiter};
    sift(queue, ticket, span_push(queue->heap, ticket));
}

static void take_out(Queue *queue, Waiter *waiter)
{
    if (waiter->parked_in) {
        g_queue_unlink(g_steal_pointer(&waiter->parked_in), &waiter->link);
        return;
    }
    Ticket last = queue->heap.items[--queue->heap.n];
    if (last.waiter != waiter)
        sift(queue, last, waiter->place);
}

static Waiter *take_first(Queue *queue, GQueue *parked)
{
    Waiter *waiter = parked->head->data;
    take_out(queue, waiter);
    return waiter;
}

static void park(Waiter *waiter, GQueue *parked)
{
    waiter->parked_in = parked;
    g_queue_push_tail_link(parked, &waiter->link);
}

static uint64_t hash_pod(const Pod *pod)
{
    return hash_pointer(hash_pointer(0, pod->meta.namespace), pod->meta.name);
}

static bool is_for_pod(const void *waiter, const void *pod)
{
    const Object *a = &((const Waiter *)waiter)->pod->meta, *b = pod;
    return a->name == b->name && a->namespace == b->namespace;
}

static void free_waiter(void *waiter)
{
    pod_unref(((Waiter *)waiter)->pod);
    g_free(waiter);
}

static bool is_waiting(const Pod *pod)
{
    return pod && !*pod->node && pod_is_active(pod);
}

static bool ask_the_same(const Pod *a, const Pod *b)
{
    return a->spec == b->spec && a->meta.labels == b->meta.labels;
}

static void follow_pod(Queue *queue, const Pod *before, const Pod *after)
{
    Waiter *waiter = is_waiting(before) ? table_find(&queue->waiters, hash_pod(before), is_for_pod, before) : NULL;
    if (waiter && is_waiting(after) && ask_the_same(before, after) && before->nominated_node == after->nominated_node) {
        pod_unref(waiter->pod);
        waiter->pod = pod_ref(after);
        return;
    }
    if (waiter) {
        take_out(queue, waiter);
        while (waiter->twins.head)
            activate(queue, take_first(queue, &waiter->twins));
        table_remove(&queue->waiters, hash_pod(before), waiter);
        free_waiter(waiter);
    }
    if (is_waiting(after)) {
        waiter = g_new0(Waiter, 1);
        waiter->pod = pod_ref(after);
        waiter->link.data = waiter;
        table_add(&queue->waiters, hash_pod(after), waiter);
        activate(queue, waiter);
    }
}

/* The node on which a pod takes room or is promised it, or NULL. */
static Symbol place_of(const Pod *pod)
{
    if (!pod || pod_is_finished(pod))
        return NULL;
    Symbol node = *pod->node ? pod->node : pod->nominated_node;
    return *node ? node : NULL;
}

static void wake_all(Queue *queue)
{
    for (Waits waits = 0; waits < WAITS_KINDS; waits++)
        queue->should_wake[waits] = true;
}

static void note_pod_change(Queue *queue, const Pod *before, const Pod *after)
{
    bool stays = place_of(before) && place_of(before) == place_of(after) && ask_the_same(before, after) &&
                 before->meta.deleted == after->meta.deleted;
    if (place_of(before) && !stays)
        wake_all(queue);
    else if (place_of(after) && !(stays && before->node == after->node))
        queue->should_wake[WAITS_FOR_NEIGHBOURS] = true;
}

static bool can_help(Kind kind)
{
    switch (kind) {
    case KIND_NAMESPACE:
    case KIND_STORAGE_CLASS:
    case KIND_CSI_DRIVER:
    case KIND_CSI_NODE:
    case KIND_CSI_STORAGE_CAPACITY:
    case KIND_VOLUME_ATTACHMENT:
    case KIND_VOLUME:
    case KIND_CLAIM:
    case KIND_NODE:
    case KIND_SERVICE:
        return true;
    default:
        return false;
    }
}

void queue_observe(Queue *queue, const Object *before, const Object *after)
{
    Kind kind = (after ? after : before)->kind;
    if (kind == KIND_POD) {
        follow_pod(queue, (const Pod *)before, (const Pod *)after);
        note_pod_change(queue, (const Pod *)before, (const Pod *)after);
    } else if (can_help(kind)) {
        wake_all(queue);
    }
}

/* A nomination is a pod's own, and so may a claim be. */
static bool can_have_twins(const Pod *pod)
{
    return !*pod->nominated_node && pod->spec->claims.n == 0;
}

static bool are_twins(const void *first, const void *second)
{
    const Pod *a = ((const Waiter *)first)->pod, *b = ((const Waiter *)second)->pod;
    return ask_the_same(a, b) && a->meta.namespace == b->meta.namespace && a->meta.owner.name == b->meta.owner.name &&
           a->meta.owner.kind == b->meta.owner.kind;
}

/* Of replicas only the first is tried again, so a wake costs the same however many of them wait. */
static void wake(Queue *queue, Waiter *waiter, Table *woken)
{
    if (!can_have_twins(waiter->pod)) {
        activate(queue, waiter);
        return;
    }
    const Object *meta = &waiter->pod->meta;
    uint64_t hash = hash_pointer(hash_pointer(hash_pointer(0, waiter->pod->spec), meta->labels), meta->namespace);
    Waiter *twin = table_find(woken, hash, are_twins, waiter);
    if (twin && object_compare_age(&twin->pod->meta, meta) < 0) {
        park(waiter, &twin->twins);
        return;
    }
    if (twin) {
        table_remove(woken, hash, twin);
        take_out(queue, twin);
        park(twin, &waiter->twins);
    }
    table_add(woken, hash, waiter);
    activate(queue, waiter);
}

bool queue_wake(Queue *queue)
{
    Table woken = {0};
    for (Waits waits = 0; waits < WAITS_KINDS; waits++) {
        while (queue->should_wake[waits] && queue->parked[waits].head)
            wake(queue, take_first(queue, &queue->parked[waits]), &woken);
        queue->should_wake[waits] = false;
    }
    table_clear(&woken, NULL);
    return queue->heap.n > 0;
}

static Waits waits_of(const Queue *queue, const PodSpec *spec)
{
    bool has_hard_spread = queue->spreads_by_default;
    SPAN_EACH (constraint, spec->spread)
        has_hard_spread |= constraint->is_hard;
    /* A pod that cannot be scored is placed once the others leave it one node. */
    return has_hard_spread || spec->affinity.required.n > 0 || spec->node_affinity.prefers_nonsense
               ? WAITS_FOR_NEIGHBOURS
               : WAITS_FOR_ROOM;
}

const Pod *queue_pop(Queue *queue)
{
    if (queue->heap.n == 0)
        return NULL;
    Waiter *waiter = queue->heap.items[0].waiter;
    take_out(queue, waiter);
    park(waiter, &queue->parked[waits_of(queue, waiter->pod->spec)]);
    return waiter->pod;
}

Queue *queue_new(const SchedulerConfig *config)
{
    Queue *queue = g_new0(Queue, 1);
    SPAN_EACH (profile, config->profiles) {
        SPAN_EACH (constraint, profile->default_spread)
            queue->spreads_by_default |= constraint->is_hard;
    }
    return queue;
}

void queue_free(Queue *queue)
{
    if (!queue)
        return;
    table_clear(&queue->waiters, free_waiter);
    g_free(queue->heap.items);
    g_free(queue);
}
