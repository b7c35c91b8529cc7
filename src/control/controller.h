/* What each controller provides, and what it is given. For this room only. */
#pragma once
#include "api/workload.h"
#include "base/hash.h"
#include "control/agenda.h"
#include "control/cleanup/inventory.h"
#include "control/nodes/zones.h"
#include "control/workloads/roster.h"

typedef void Observer(Control *control, const Object *before, const Object *after);

struct Control {
    const Catalog *catalog;
    bool is_live;
    Timings timings; /* With their defaults. */
    Instant now;     /* As last told. */
    Agenda *agenda;
    Rosters rosters;
    Zones zones;
    size_t counts[KIND_COUNT]; /* Lets a change skip the kinds that the cluster does not have. */
    size_t workloads;
    size_t finished_pods;       /* Counted on a live cluster only. */
    const Inventory *inventory; /* NULL in a plan, and until it is whole. */
    Arena scratch;              /* Lasts for one change. */
    SPAN(Observer *) observers[KIND_COUNT];
};

/* One reconcile. */
typedef struct {
    Control *control;
    const Catalog *catalog;
    Instant now;
    Arena *arena;
    Memory *memory;
    Batch batch;
    Instant wake;
    const char *source; /* Of the events of the controller that is at work. */
} Pass;

#define WATCH(kind) (UINT64_C(1) << (kind))
G_STATIC_ASSERT(KIND_COUNT <= 64);

typedef struct {
    Kind kind; /* Of its keys; KIND_OTHER for those of any kind. */
    /* object is NULL once it is gone. */
    void (*reconcile)(Pass *pass, const Object *object);
    Observer *observe; /* Marks the keys that a change to a watched kind concerns. */
    uint64_t watches;
    Duty duty;          /* Of its keys. */
    const char *source; /* "deployment-controller", if it emits events. */
} Controller;

extern const Controller budget_controller, claim_controller, daemon_set_controller, deployment_controller,
    ephemeral_controller, eviction_controller, job_controller, node_controller, pod_gc_controller,
    replica_set_controller, replication_controller, stateful_set_controller, volume_controller, zone_controller;

/* Those of a live cluster, in the order in which they see a key. Ends in NULL. */
extern const Controller *const live_controllers[];

extern const Controller daemon_set_status, deployment_status, job_expiry, job_pod_releaser, live_job_controller,
    replica_set_status, replication_status, stateful_set_status;

void control_mark_workload(Control *control, Key key); /* And its status. */
void control_mark_pods_on(Control *control, const Node *node);

extern const Controller claim_protection, garbage_collector;

/* For a live cluster only. */
extern const Controller account_controller, claim_guard, cron_job_controller, cron_job_history,
    endpoint_slice_controller, endpoints_controller, finished_pod_controller, heartbeat_monitor, mirroring_controller,
    quota_controller, root_ca_controller, simulated_provisioner, stale_disruption_controller, subnet_allocator,
    volume_guard, volume_keeper;

/* The action stays valid until the next is added. */
Action *pass_create(Pass *pass, Kind kind, const Value *document, size_t count);
Action *pass_delete(Pass *pass, const Object *object, Cause cause, const char *detail);
Action *pass_set_owner(Pass *pass, const Object *object, const Object *owner);
void pass_set_unready(Pass *pass, const Pod *pod);

/* Each returns the patch, to fill in: the first from the object's root, the second from its status. */
Value *pass_patch(Pass *pass, const Object *object);
Value *pass_patch_status(Pass *pass, const Object *object);

static inline bool pass_is_live(const Pass *pass)
{
    return pass->control->is_live;
}

/* What the name of a new version of a template is drawn from. On a live cluster, asking twice must give one name. In a
 * plan, a snapshot must give the names that its cluster does, though it lacks part of each template. */
static inline uint64_t pass_version_seed(const Pass *pass, const Workload *workload)
{
    const Object *meta = &workload->meta;
    return pass_is_live(pass) ? workload->template_hash
                              : hash_mix(hash_bytes(meta->name, strlen(meta->name)), (uint64_t)meta->generation);
}

/* For a live cluster only. */
void pass_drop_finalizer(Pass *pass, const Object *object, const char *finalizer);

/* Lets the batch go on only if the server has no such object. uid may be empty, for any. */
void pass_confirm_gone(Pass *pass, Kind kind, const char *namespace, const char *name, const char *uid);

/* Lets it go on only if the catalog has missed no user of some claims: a map by their names, and one of them. */
void pass_confirm_unused(Pass *pass, const Object *first, const Value *claims);

/* Changes a pod's status, whatever else has changed, and returns the status to fill in. With a reason, the pod gets the
 * condition DisruptionTarget. */
Value *pass_disrupt(Pass *pass, const Pod *pod, const char *reason, const char *message);

/* For a key whose reconcile passes over many pods: it rests in proportion, so that a burst of changes costs a bounded
 * share of the time. Both use memory->since. */
bool pass_has_rested(Pass *pass);
void pass_rest(Pass *pass, size_t pods, Duration for_each);

/* The action that was added last, to say more about it. */
static inline Action *pass_last(const Pass *pass)
{
    return &pass->batch.actions.items[pass->batch.actions.n - 1];
}

/* Events. In a plan these do nothing. The first two are emitted once the actions before them have succeeded, and count
 * as acting; the others follow the outcome of the last action, and their notes may hold {name} and {error}. */
void pass_event(Pass *pass, const Object *about, const char *reason, const char *format, ...) G_GNUC_PRINTF(4, 5);
void pass_warn(Pass *pass, const Object *about, const char *reason, const char *format, ...) G_GNUC_PRINTF(4, 5);
void pass_on_success(Pass *pass, const Object *about, const char *reason, const char *format, ...) G_GNUC_PRINTF(4, 5);
void pass_on_failure(Pass *pass, const Object *about, const char *reason, const char *format, ...) G_GNUC_PRINTF(4, 5);

/* The usual pair of events, for a last action that creates or deletes pods. */
void pass_tell_of_pods(Pass *pass, const Workload *owner);

static inline bool pass_has_acted(const Pass *pass)
{
    return pass->batch.actions.n > 0;
}

/* Whether moment has come. If not, the key is reconciled again when it does. */
bool pass_has_reached(Pass *pass, Instant moment);

/* Ready for at least min_ready_seconds, and not terminating. Wakes the key when that is only a matter of time. */
bool pass_finds_available(Pass *pass, const Pod *pod, int32_t min_ready_seconds);
