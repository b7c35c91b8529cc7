#include "engine/queue.h"

#include "base/hash.h"
#include "base/pool.h"
#include "base/prefetch.h"
#include "base/table.h"
#include "engine/wake.h"

typedef struct {
    const Pod *pod;
    GQueue *list; /* NULL while it is in the heap. */
    GList link;
    size_t place; /* In the heap. */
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
    const SchedulerConfig *config;
    /* Mostly the only pod to change is the one just popped. So all are indexed only once another is looked for. */
    Waiter *popped;
    Table waiters;
    bool is_indexed;
    /* The active pods. Most come in the order in which they go, and those need no heap. */
    GQueue line;
    SPAN(Ticket) heap;
    GQueue parked[HELP_SETS]; /* By what they need. */
    Help offered;             /* Since the last wake. */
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

static void append(Waiter *waiter, GQueue *list)
{
    waiter->list = list;
    g_queue_push_tail_link(list, &waiter->link);
}

static Ticket ticket_of(Waiter *waiter)
{
    const Pod *pod = waiter->pod;
    return (Ticket){pod->spec->priority, pod->meta.created, pod->meta.serial, waiter};
}

static void activate(Queue *queue, Waiter *waiter)
{
    Ticket ticket = ticket_of(waiter), last = queue->line.tail ? ticket_of(queue->line.tail->data) : ticket;
    if (goes_first(&ticket, &last))
        sift(queue, ticket, span_push(queue->heap, ticket));
    else
        append(waiter, &queue->line);
}

/* NULL when none is active. */
static Waiter *first_active(const Queue *queue)
{
    if (!queue->line.head)
        return queue->heap.n ? queue->heap.items[0].waiter : NULL;
    Ticket first = ticket_of(queue->line.head->data);
    return queue->heap.n && goes_first(&queue->heap.items[0], &first) ? queue->heap.items[0].waiter : first.waiter;
}

static void take_out(Queue *queue, Waiter *waiter)
{
    if (waiter->list) {
        g_queue_unlink(g_steal_pointer(&waiter->list), &waiter->link);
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

static uint64_t hash_pod(const Pod *pod)
{
    return hash_pointer(hash_pointer(0, pod->meta.namespace), pod->meta.name);
}

static bool is_for_pod(const void *waiter, const void *pod)
{
    const Object *a = &((const Waiter *)waiter)->pod->meta, *b = pod;
    return a->name == b->name && a->namespace == b->namespace;
}

static void free_waiter(Waiter *waiter)
{
    pod_unref(waiter->pod);
    pool_delete(waiter);
}

static void collect(const GQueue *list, GPtrArray *waiters)
{
    for (const GList *link = list->head; link; link = link->next)
        g_ptr_array_add(waiters, link->data);
}

static GPtrArray *all_waiters(const Queue *queue)
{
    GPtrArray *waiters = g_ptr_array_new();
    collect(&queue->line, waiters);
    SPAN_EACH (ticket, queue->heap)
        g_ptr_array_add(waiters, ticket->waiter);
    for (Help needs = 0; needs < HELP_SETS; needs++)
        collect(&queue->parked[needs], waiters);
    for (size_t i = 0; i < waiters->len; i++)
        collect(&((const Waiter *)waiters->pdata[i])->twins, waiters);
    return waiters;
}

static Waiter *waiter_for(Queue *queue, const Pod *pod)
{
    if (queue->popped && is_for_pod(queue->popped, pod))
        return queue->popped;
    if (!queue->is_indexed) {
        g_autoptr(GPtrArray) waiters = all_waiters(queue);
        for (size_t i = 0; i < waiters->len; i++)
            table_add(&queue->waiters, hash_pod(((const Waiter *)waiters->pdata[i])->pod), waiters->pdata[i]);
        queue->is_indexed = true;
    }
    return table_find(&queue->waiters, hash_pod(pod), is_for_pod, pod);
}

static bool is_waiting(const Pod *pod)
{
    return pod && !*pod->node && pod_is_active(pod);
}

static void follow_pod(Queue *queue, const Pod *before, const Pod *after)
{
    Waiter *waiter = is_waiting(before) ? waiter_for(queue, before) : NULL;
    if (waiter && is_waiting(after) && pods_ask_the_same(before, after) &&
        before->nominated_node == after->nominated_node) {
        pod_unref(waiter->pod);
        waiter->pod = pod_ref(after);
        return;
    }
    if (waiter) {
        take_out(queue, waiter);
        while (waiter->twins.head)
            activate(queue, take_first(queue, &waiter->twins));
        if (queue->is_indexed)
            table_remove(&queue->waiters, hash_pod(before), waiter);
        if (queue->popped == waiter)
            queue->popped = NULL;
        free_waiter(waiter);
    }
    if (is_waiting(after)) {
        waiter = pool_new(Waiter);
        waiter->pod = pod_ref(after);
        waiter->link.data = waiter;
        if (queue->is_indexed)
            table_add(&queue->waiters, hash_pod(after), waiter);
        activate(queue, waiter);
    }
}

void queue_observe(Queue *queue, const Object *before, const Object *after)
{
    if ((after ? after : before)->kind == KIND_POD)
        follow_pod(queue, (const Pod *)before, (const Pod *)after);
    queue->offered |= wake_offer(before, after);
}

/* A nomination is a pod's own, and so may a claim be. */
static bool can_have_twins(const Pod *pod)
{
    return !*pod->nominated_node && pod->spec->claims.n == 0;
}

static bool are_twins(const void *first, const void *second)
{
    const Pod *a = ((const Waiter *)first)->pod, *b = ((const Waiter *)second)->pod;
    return pods_ask_the_same(a, b) && a->meta.namespace == b->meta.namespace &&
           a->meta.owner.name == b->meta.owner.name && a->meta.owner.kind == b->meta.owner.kind;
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
        append(waiter, &twin->twins);
        return;
    }
    if (twin) {
        table_remove(woken, hash, twin);
        take_out(queue, twin);
        append(twin, &waiter->twins);
    }
    table_add(woken, hash, waiter);
    activate(queue, waiter);
}

bool queue_wake(Queue *queue)
{
    Table woken = {0};
    for (Help needs = 0; needs < HELP_SETS; needs++) {
        while (needs & queue->offered && queue->parked[needs].head)
            wake(queue, take_first(queue, &queue->parked[needs]), &woken);
    }
    queue->offered = 0;
    table_clear(&woken, NULL);
    return first_active(queue) != NULL;
}

/* A pod has lain untouched since it was read. Each fetch needs the one before it, so they are a turn apart. */
static void fetch_ahead(const Queue *queue)
{
    const GList *first = queue->line.head, *second = first ? first->next : NULL;
    if (!second)
        return;
    const Pod *next = ((const Waiter *)first->data)->pod;
    prefetch_all(next->spec, sizeof(PodSpec));
    prefetch(next->meta.labels);
    prefetch(next->meta.name);
    prefetch(next->meta.uid);
    prefetch_all(((const Waiter *)second->data)->pod, sizeof(Pod));
    if (second->next)
        prefetch_all((const char *)second->next - offsetof(Waiter, link), sizeof(Waiter));
}

const Pod *queue_pop(Queue *queue)
{
    Waiter *waiter = first_active(queue);
    if (!waiter)
        return NULL;
    take_out(queue, waiter);
    append(waiter, &queue->parked[wake_needs(queue->config, waiter->pod->spec)]);
    queue->popped = waiter;
    fetch_ahead(queue);
    return waiter->pod;
}

Queue *queue_new(const SchedulerConfig *config)
{
    Queue *queue = g_new0(Queue, 1);
    queue->config = config;
    return queue;
}

void queue_free(Queue *queue)
{
    if (!queue)
        return;
    g_autoptr(GPtrArray) waiters = all_waiters(queue);
    for (size_t i = 0; i < waiters->len; i++)
        free_waiter(waiters->pdata[i]);
    table_clear(&queue->waiters, NULL);
    g_free(queue->heap.items);
    g_free(queue);
}
