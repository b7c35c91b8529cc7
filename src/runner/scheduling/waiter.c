#include "base/hash.h"
#include "runner/scheduling/meters.h"
#include "runner/scheduling/state.h"

static uint64_t hash_pod(const Pod *pod)
{
    return hash_pointer(hash_pointer(0, pod->meta.namespace), pod->meta.name);
}

static bool is_for_pod(const void *waiter, const void *pod)
{
    const Object *a = &((const Waiter *)waiter)->pod->meta, *b = pod;
    return a->name == b->name && a->namespace == b->namespace;
}

Waiter *waiters_find(const Scheduler *scheduler, const Pod *pod)
{
    return table_find(&scheduler->waiters, hash_pod(pod), is_for_pod, pod);
}

const Pod *waiter_view(const Waiter *waiter)
{
    Symbol nominated_node = *waiter->assumed_node ? SYMBOL_EMPTY : waiter->status.wanted.nominated_node;
    if (!*waiter->assumed_node && nominated_node == waiter->pod->nominated_node)
        return pod_ref(waiter->pod);
    Pod *view = pod_copy(waiter->pod);
    symbol_assign(&view->node, waiter->assumed_node);
    symbol_assign(&view->nominated_node, nominated_node);
    return view;
}

void waiter_assume(Waiter *waiter, Symbol node)
{
    waiter->scheduler->n_assumed += (*node != '\0') - (*waiter->assumed_node != '\0');
    symbol_assign(&waiter->assumed_node, node);
}

void waiter_publish(const Waiter *waiter)
{
    AUTO_UNREF const Pod *view = waiter_view(waiter);
    mirror_assume(waiter->scheduler->mirror, &view->meta);
}

/* last is the version that ended its wait, or NULL for a pod that is gone. */
static void waiter_free(Waiter *waiter, const Pod *last)
{
    if (waiter->placement)
        placement_orphan(waiter->placement, last);
    if (waiter->preemption)
        preemption_orphan(waiter->preemption);
    backlog_remove(waiter->scheduler->backlog, &waiter->ticket);
    advisor_forget(waiter);
    condition_clear(waiter);
    meters_blame(waiter, 0);
    waiter_assume(waiter, SYMBOL_EMPTY);
    pod_unref(waiter->pod);
    g_free(waiter);
}

static void drop(Waiter *waiter, const Pod *last)
{
    table_remove(&waiter->scheduler->waiters, hash_pod(waiter->pod), waiter);
    waiter_free(waiter, last);
}

static const Profile *profile_of(const Scheduler *scheduler, const Pod *pod)
{
    return scheduler_config_profile(scheduler->options.config, pod->spec->scheduler_name);
}

static bool is_gated(const Waiter *waiter)
{
    return waiter->pod->spec->gates.n > 0 && waiter->profile->honors_gates;
}

static void enqueue(Waiter *waiter, const char *cause)
{
    backlog_add(waiter->scheduler->backlog, &waiter->ticket, is_gated(waiter), cause);
    meters_blame(waiter, is_gated(waiter) ? plugin_bit(PLUGIN_SCHEDULING_GATES) : 0);
}

static Waiter *add(Scheduler *scheduler, const Pod *pod, const Value *document)
{
    Waiter *waiter = g_new(Waiter, 1);
    *waiter = (Waiter){
        .ticket = {pod->spec->priority, pod->meta.created},
        .scheduler = scheduler,
        .profile = profile_of(scheduler, pod),
        .pod = pod,
        .assumed_node = SYMBOL_EMPTY,
        .status = {.written_over = -1, .refused_at = -1},
    };
    table_add(&scheduler->waiters, hash_pod(pod), waiter);
    condition_see(waiter, document);
    enqueue(waiter, "UnschedulablePodAdd");
    return waiter;
}

static void update(Waiter *waiter, const Pod *pod, const Value *document)
{
    AUTO_UNREF const Pod *before = waiter->pod;
    waiter->pod = pod;
    condition_see(waiter, document);
    if (waiter->ticket.queue == QUEUE_GATED && !is_gated(waiter))
        enqueue(waiter, "UnschedulablePodUpdate");
    if (!pods_ask_the_same(before, pod)) {
        advisor_forget(waiter);
        backlog_renew(waiter->scheduler->backlog, &waiter->ticket, loop_uptime());
    }
    if (waiter->placement)
        placement_review(waiter->placement);
}

const Pod *waiters_adjust(Scheduler *scheduler, const Pod *arrived, const Value *document)
{
    bool waits = !*arrived->node && pod_is_active(arrived) && profile_of(scheduler, arrived);
    Waiter *waiter = waiters_find(scheduler, arrived);
    bool is_namesake = waiter && waiter->pod->meta.uid != arrived->meta.uid;
    if (waiter && (is_namesake || !waits))
        drop(g_steal_pointer(&waiter), is_namesake ? NULL : arrived);
    if (!waits)
        return arrived;
    if (waiter)
        update(waiter, arrived, document);
    return waiter_view(waiter ? waiter : add(scheduler, arrived, document));
}

void waiters_forget(Scheduler *scheduler, const Pod *gone)
{
    Waiter *waiter = waiters_find(scheduler, gone);
    if (waiter && waiter->pod->meta.uid == gone->meta.uid)
        drop(waiter, NULL);
}

static void free_waiter(void *waiter)
{
    waiter_free(waiter, NULL);
}

void waiters_clear(Scheduler *scheduler)
{
    table_clear(&scheduler->waiters, free_waiter);
}
