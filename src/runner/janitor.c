#include "runner/janitor.h"

#include "client/feed.h"
#include "control/cleanup/collector.h"
#include "control/cleanup/sweeper.h"
#include "control/policy/quota_status.h"
#include "net/log.h"

enum { MOST_TRIPS = 64 };

struct Janitor {
    Controllers *controllers;
    Collector *collector;
    Sweeper *sweeper;
    SPAN(Following *) followings;
    size_t unsynced; /* Of those. Until all are listed, an owner's dependents are not known. */
    GQueue trips;
    Timer *turn;
};

/* An errand that is under way. */
typedef struct {
    Janitor *janitor;
    GList link;
    bool is_sweepers;
    const Errand *errand;
    Pending *pending;
    Arena arena;
} Trip;

static void free_trip(Trip *trip)
{
    g_queue_unlink(&trip->janitor->trips, &trip->link);
    arena_clear(&trip->arena);
    g_free(trip);
}

static void on_answer(void *context, const Answer *answer)
{
    Trip *trip = context;
    Janitor *janitor = trip->janitor;
    const Errand *errand = trip->errand;
    Reply reply = {answer->status, answer->message, answer->object};
    if (!reply_is_ok(&reply) && reply.status != REPLY_NOT_FOUND && reply.status != REPLY_CONFLICT)
        log_warning(trip->is_sweepers ? "cannot empty a namespace" : "cannot collect garbage", "resource",
                    errand->resource ? errand->resource->plural : errand->path, "namespace", errand->namespace, "name",
                    errand->name, "error", answer->message);
    if (trip->is_sweepers)
        sweeper_end(janitor->sweeper, errand, &reply, loop_now());
    else
        collector_end(janitor->collector, errand, &reply, loop_now());
    free_trip(trip);
    timer_soon(janitor->turn);
}

/* False when nothing is due. */
static bool set_out(Janitor *janitor)
{
    Trip *trip = g_new(Trip, 1);
    *trip = (Trip){janitor, .link.data = trip};
    g_queue_push_tail_link(&janitor->trips, &trip->link);
    const Errand *errand = sweeper_next(janitor->sweeper, loop_now(), &trip->arena);
    trip->is_sweepers = errand;
    if (!errand && janitor->unsynced == 0)
        errand = collector_next(janitor->collector, loop_now(), &trip->arena);
    if (!errand) {
        free_trip(trip);
        return false;
    }
    Call call = {
        errand->method, errand->resource,     errand->namespace,
        errand->name,   errand->subresource,  errand->path,
        errand->query,  .body = errand->body, .ignores_object = g_str_equal(errand->method, "DELETE"),
    };
    trip->errand = errand;
    trip->pending = client_call(janitor->controllers->client, &call, on_answer, trip);
    return true;
}

static void take_turn(void *context)
{
    Janitor *janitor = context;
    if (!controllers_may_act(janitor->controllers)) {
        timer_start(janitor->turn, INSTANT_SECOND);
        return;
    }
    while (janitor->trips.length < MOST_TRIPS) {
        if (set_out(janitor))
            continue;
        Instant collects = janitor->unsynced == 0 ? collector_wake_time(janitor->collector) : INSTANT_NEVER;
        timer_start_at(janitor->turn, MIN(collects, sweeper_wake_time(janitor->sweeper)));
        return;
    }
}

static void recount(Janitor *janitor, const Value *metadata, bool has_fallen)
{
    Controllers *controllers = janitor->controllers;
    control_recount(controllers->control, value_text(value_get(metadata, "namespace")), has_fallen);
    timer_soon(controllers->turn);
}

static void on_put(void *context, const Resource *resource, const Value *object)
{
    Janitor *janitor = context;
    const Value *metadata = value_get(object, "metadata");
    if (inventory_put(collector_inventory(janitor->collector), resource, metadata))
        recount(janitor, metadata, false);
    if (g_str_equal(resource->kind, "Namespace"))
        sweeper_see(janitor->sweeper, object, loop_now());
    timer_soon(janitor->turn);
}

static void on_gone(void *context, const Resource *resource, const Value *object)
{
    Janitor *janitor = context;
    const Value *metadata = value_get(object, "metadata");
    const char *namespace = value_text(value_get(metadata, "namespace"));
    Inventory *inventory = collector_inventory(janitor->collector);
    if (inventory_remove(inventory, resource, metadata))
        recount(janitor, metadata, true);
    if (inventory_count(inventory, resource, symbol_find(namespace)) == 0)
        sweeper_nudge(janitor->sweeper, namespace, loop_now());
    timer_soon(janitor->turn);
}

static void on_synced(void *context, G_GNUC_UNUSED const Resource *resource)
{
    Janitor *janitor = context;
    if (--janitor->unsynced > 0)
        return;
    control_use_inventory(janitor->controllers->control, collector_inventory(janitor->collector));
    timer_soon(janitor->controllers->turn);
    timer_soon(janitor->turn);
}

Janitor *janitor_new(Controllers *controllers)
{
    Janitor *janitor = g_new(Janitor, 1);
    *janitor = (Janitor){
        controllers,
        collector_new(),
        sweeper_new(timings_with_defaults(controllers->options.timings).namespace_deletion_delay),
        .turn = timer_new(client_loop(controllers->client), take_turn, janitor),
    };
    RESOURCE_EACH (resource) {
        if (inventory_follows(resource))
            span_push(janitor->followings, feed_follow(controllers->client, resource, NULL,
                                                       (Follower){on_put, on_gone, on_synced, janitor}));
    }
    janitor->unsynced = janitor->followings.n;
    return janitor;
}

void janitor_free(Janitor *janitor)
{
    if (!janitor)
        return;
    for (GList *link = janitor->trips.head, *next; link; link = next) {
        next = link->next;
        client_cancel(janitor->controllers->client, ((Trip *)link->data)->pending);
        free_trip(link->data);
    }
    SPAN_EACH (following, janitor->followings)
        feed_leave(*following);
    g_free(janitor->followings.items);
    collector_free(janitor->collector);
    sweeper_free(janitor->sweeper);
    timer_free(janitor->turn);
    g_free(janitor);
}
