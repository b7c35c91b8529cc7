/* Reserves volumes for a placed pod's waiting claims, and sees the claims bound: by the volume controller where a
 * volume was chosen, by a provisioner where none was. What has been written is not taken back. */
#include "control/documents.h"
#include "control/storage/volume_binder.h"
#include "doc/patch.h"
#include "runner/scheduling/messages.h"
#include "runner/scheduling/state.h"

/* Changes come in bursts, and a review reads every reservation. */
#define REVIEW_DELAY (INSTANT_SECOND / 50)

typedef struct {
    const Claim *claim;   /* As it was at the decision. */
    const Volume *volume; /* Likewise; NULL when one is to be provisioned. */
    const Value *patch;   /* For the volume if there is one, else for the claim. NULL if it is not, or no more, due. */
    const Object *assumed;
} Hold;

struct Reservation {
    GList link;
    Scheduler *scheduler;
    Symbol node;
    SPAN(Hold) holds;
    Pending *call; /* For the first hold that has a patch. */
    const char *failure;
    Duration timeout, deadline;
    VolumesHandler *on_done; /* NULL once it is abandoned. */
    void *context;
    Arena arena;
};

static const Object *target_of(const Hold *hold)
{
    return hold->volume ? &hold->volume->meta : &hold->claim->meta;
}

static const void *current(const Catalog *catalog, const Object *object)
{
    return catalog_current(catalog, object);
}

static void review_by(Scheduler *scheduler, Duration moment)
{
    if (timer_is_started(scheduler->volume_review) && scheduler->volume_review_at <= moment)
        return;
    scheduler->volume_review_at = moment;
    timer_start(scheduler->volume_review, MAX(moment - loop_uptime(), 0));
}

void volumes_observe(Scheduler *scheduler, Kind kind)
{
    if (scheduler->reservations.head && (kind == KIND_VOLUME || kind == KIND_CLAIM || kind == KIND_NODE))
        review_by(scheduler, loop_uptime() + REVIEW_DELAY);
}

/* Writing. */

static Value *patch_for(Arena *arena, const Hold *hold, Symbol node)
{
    if (hold->volume ? *hold->volume->claim_uid : hold->claim->selected_node == node)
        return NULL;
    Value *patch = message_for_version(arena, target_of(hold));
    if (!hold->volume) {
        document_annotate(arena, patch, ANNOTATION_SELECTED_NODE, node);
        return patch;
    }
    volume_binder_reserve(arena, patch, hold->claim);
    /* So marked, a volume is freed again if its claim is bound to another. */
    if (!*hold->volume->claim_name)
        document_annotate(arena, patch, "pv.kubernetes.io/bound-by-controller", "yes");
    return patch;
}

static Hold *next_to_write(const Reservation *reservation)
{
    SPAN_EACH (hold, reservation->holds) {
        if (hold->patch)
            return hold;
    }
    return NULL;
}

static AnswerHandler on_answer;

static void write_next(Reservation *reservation)
{
    Scheduler *scheduler = reservation->scheduler;
    const Hold *hold = reservation->failure ? NULL : next_to_write(reservation);
    if (!hold) {
        reservation->deadline = loop_uptime() + reservation->timeout;
        review_by(scheduler, loop_uptime() + REVIEW_DELAY);
    } else if (scheduler_may_act(scheduler)) {
        Call call = message_call("PATCH", target_of(hold), NULL, hold->patch);
        call.patch = PATCH_MERGE;
        reservation->call = client_call(scheduler->client, &call, on_answer, reservation);
        scheduler->n_ahead++;
    }
}

static void end_call(Reservation *reservation)
{
    reservation->call = NULL;
    reservation->scheduler->n_ahead--;
    scheduler_soon(reservation->scheduler);
}

static void on_answer(void *context, const Answer *answer)
{
    Reservation *reservation = context;
    end_call(reservation);
    if (answer_is_ok(answer))
        next_to_write(reservation)->patch = NULL;
    else
        reservation->failure = arena_strdup(&reservation->arena, answer->message);
    write_next(reservation);
}

static const void *keep(Reservation *reservation, const Object *object)
{
    arena_defer(&reservation->arena, (GDestroyNotify)object_unref, object);
    return object;
}

static void assume(Reservation *reservation, Hold *hold)
{
    Arena *scratch = &reservation->scheduler->scratch;
    const Object *target = target_of(hold);
    Value *document = patch_merge(scratch, object_document(scratch, target), hold->patch);
    hold->assumed = keep(reservation, object_new(target->kind, document));
    mirror_assume(reservation->scheduler->mirror, hold->assumed);
}

Reservation *volumes_reserve(Waiter *waiter, VolumeChoices choices, VolumesHandler *on_done, void *context)
{
    Scheduler *scheduler = waiter->scheduler;
    Reservation *reservation = g_new(Reservation, 1);
    *reservation = (Reservation){.link.data = reservation,
                                 .scheduler = scheduler,
                                 .timeout = waiter->profile->volume_timeout,
                                 .on_done = on_done,
                                 .context = context};
    g_queue_push_tail_link(&scheduler->reservations, &reservation->link);
    Arena *arena = &reservation->arena;
    reservation->node = symbol_in(arena, waiter->assumed_node);
    SPAN_EACH (choice, choices) {
        bool is_repeat = false; /* A pod may mount one claim twice. */
        SPAN_EACH (hold, reservation->holds)
            is_repeat |= hold->claim == choice->claim;
        if (!is_repeat)
            span_append(arena, reservation->holds,
                        (Hold){keep(reservation, object_ref(&choice->claim->meta)),
                               choice->volume ? keep(reservation, object_ref(&choice->volume->meta)) : NULL});
    }
    SPAN_EACH (hold, reservation->holds) {
        hold->patch = patch_for(arena, hold, reservation->node);
        if (hold->patch)
            assume(reservation, hold);
    }
    write_next(reservation);
    return reservation;
}

/* Waiting. Each fault is in kube-scheduler's words. */

static const char *check_reach(const Catalog *catalog, const Volume *volume, const Node *node, Arena *arena)
{
    const CsiNode *csi_node = catalog_get(catalog, KIND_CSI_NODE, SYMBOL_EMPTY, node->meta.name);
    if (volume_affinity_reaches(volume_affinity_on(volume, csi_node), node))
        return NULL;
    return arena_printf(arena, "pv \"%s\" node affinity doesn't match node \"%s\": no matching NodeSelectorTerms",
                        volume->meta.name, node->meta.name);
}

static const char *check_chosen(const Catalog *catalog, const Hold *hold, const Node *node, bool *is_bound,
                                Arena *arena)
{
    const Claim *claim = current(catalog, &hold->claim->meta);
    const Volume *volume = current(catalog, &hold->volume->meta);
    if (!volume)
        return arena_printf(arena, "failed to check binding: could not find v1.PersistentVolume \"%s\"",
                            hold->volume->meta.name);
    if (!claim)
        return arena_printf(arena, "failed to check binding: could not find v1.PersistentVolumeClaim \"%s\"",
                            object_key(arena, &hold->claim->meta));
    if (volume->claim_uid != claim->meta.uid || (claim->is_bound && claim->volume_name != volume->meta.name))
        return arena_printf(arena, "ClaimRef got reset for pv \"%s\"", volume->meta.name);
    *is_bound = claim->is_bound;
    return check_reach(catalog, volume, node, arena);
}

static const char *check_provisioned(const Catalog *catalog, const Hold *hold, const Node *node, bool *is_bound,
                                     Arena *arena)
{
    const Claim *claim = current(catalog, &hold->claim->meta);
    if (!claim)
        return arena_printf(arena, "failed to check provisioning pvc: could not find v1.PersistentVolumeClaim \"%s\"",
                            object_key(arena, &hold->claim->meta));
    /* A provisioner gives up by taking the annotation off. */
    if (claim->selected_node != node->meta.name)
        return arena_printf(arena,
                            value_first(value_at(object_document(arena, &claim->meta), "metadata.annotations"))
                                ? "provisioning failed for PVC \"%s\""
                                : "selectedNode annotation reset for PVC \"%s\"",
                            claim->meta.name);
    const Volume *volume = catalog_get(catalog, KIND_VOLUME, SYMBOL_EMPTY, claim->volume_name);
    *is_bound = volume && claim->is_bound;
    return volume ? check_reach(catalog, volume, node, arena) : NULL;
}

/* Returns why there is no use in waiting, or NULL. */
static const char *check(const Reservation *reservation, bool *all_are_bound, Arena *arena)
{
    const Catalog *catalog = reservation->scheduler->catalog;
    const Node *node = catalog_get(catalog, KIND_NODE, SYMBOL_EMPTY, reservation->node);
    if (!node)
        return arena_printf(arena, "failed to get node \"%s\": node \"%s\" not found", reservation->node,
                            reservation->node);
    *all_are_bound = true;
    SPAN_EACH (hold, reservation->holds) {
        bool is_bound = false;
        const char *fault = (hold->volume ? check_chosen : check_provisioned)(catalog, hold, node, &is_bound, arena);
        if (fault)
            return fault;
        *all_are_bound &= is_bound;
    }
    return *all_are_bound || loop_uptime() < reservation->deadline ? NULL : "context deadline exceeded";
}

static void cancel_call(Reservation *reservation)
{
    if (!reservation->call)
        return;
    client_cancel(reservation->scheduler->client, reservation->call);
    end_call(reservation);
}

static void reservation_free(Reservation *reservation)
{
    cancel_call(reservation);
    g_queue_unlink(&reservation->scheduler->reservations, &reservation->link);
    arena_clear(&reservation->arena);
    g_free(reservation);
}

/* If a write that seemed to fail did not, the next one on the same version will. */
static void finish(Reservation *reservation, const char *failure)
{
    Scheduler *scheduler = reservation->scheduler;
    SPAN_EACH (hold, reservation->holds) {
        if (hold->patch && current(scheduler->catalog, hold->assumed) == hold->assumed)
            mirror_assume(scheduler->mirror, target_of(hold));
    }
    if (reservation->on_done)
        reservation->on_done(reservation->context, failure);
    reservation_free(reservation);
}

static void review(Reservation *reservation)
{
    Scheduler *scheduler = reservation->scheduler;
    if (!reservation->on_done || reservation->failure) {
        finish(reservation, reservation->failure);
        return;
    }
    if (next_to_write(reservation)) {
        if (!reservation->call)
            write_next(reservation);
        return;
    }
    bool all_are_bound = false;
    const char *fault = check(reservation, &all_are_bound, &scheduler->scratch);
    if (fault || all_are_bound)
        finish(reservation, fault ? arena_printf(&scheduler->scratch, "binding volumes: %s", fault) : NULL);
    else
        review_by(scheduler, reservation->deadline);
}

void volumes_review(void *context)
{
    Scheduler *scheduler = context;
    for (GList *link = scheduler->reservations.head, *next; link && !scheduler->is_stopping; link = next) {
        next = link->next;
        if (!scheduler_may_act(scheduler)) {
            review_by(scheduler, loop_uptime() + INSTANT_SECOND);
            return;
        }
        arena_reset(&scheduler->scratch);
        review(link->data);
    }
}

/* This may be called while the catalog changes, so putting things back is left to the review. */
void volumes_abandon(Reservation *reservation)
{
    cancel_call(reservation);
    reservation->on_done = NULL;
    review_by(reservation->scheduler, 0);
}

void volumes_clear(Scheduler *scheduler)
{
    while (scheduler->reservations.head)
        reservation_free(g_queue_peek_head(&scheduler->reservations));
}
