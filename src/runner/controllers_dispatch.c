/* Carries out one batch. Like actions go out together by slow start: one call at first, and one more at a time for each
 * that succeeds. So a thousand pods that would all be refused cost one request. */
#include "runner/controllers_dispatch.h"

enum { WIDEST_WINDOW = 256 };

void dispatch_tell(Dispatch *dispatch, const Tidings *tidings, const char *name, const char *error)
{
    const Object *about = tidings->about;
    if (!about || !dispatch->controllers->options.recorder)
        return;
    g_auto(Arena) arena = {0};
    Event event = {
        .regarding = {kind_resource(about->kind), about->namespace, about->name, about->uid},
        .source = tidings->source,
        .reason = tidings->reason,
        .note = tidings_note(&arena, tidings, name, error),
        .is_warning = tidings->is_warning,
    };
    recorder_add(dispatch->controllers->options.recorder, &event);
}

void dispatch_halt(Dispatch *dispatch, BatchEnd end, const char *message)
{
    dispatch->is_halted = true;
    if (dispatch->end == BATCH_DONE) {
        dispatch->end = end;
        dispatch->message = message ? arena_strdup(&dispatch->arena, message) : NULL;
    }
}

void dispatch_abandon(Dispatch *dispatch)
{
    dispatch_halt(dispatch, BATCH_DONE, NULL);
    control_mark(dispatch->controllers->control, dispatch->batch->key);
}

static bool are_alike(const Action *a, const Action *b)
{
    return a->verb == b->verb && a->kind == b->kind;
}

static bool must_wait(const Dispatch *dispatch, const Action *action)
{
    if (dispatch->flights.length > MIN(dispatch->successes, WIDEST_WINDOW - 1))
        return true;
    for (const GList *link = dispatch->flights.head; link; link = link->next) {
        const Action *other = ((const Flight *)link->data)->action;
        if (other == action)
            return false;
        if (!are_alike(other, action) || (action->target && other->target == action->target))
            return true;
    }
    return false;
}

static bool is_for_terminating_namespace(const Catalog *catalog, const Action *creation)
{
    const Object *namespace =
        catalog_find(catalog, KIND_NAMESPACE, "", value_text_at(creation->document, "metadata.namespace"));
    return namespace && namespace->deleted;
}

static void send_next(Dispatch *dispatch, const Action *action)
{
    Controllers *controllers = dispatch->controllers;
    if (!controllers_may_act(controllers)) {
        dispatch_halt(dispatch, BATCH_FAILED, NULL);
    } else if (action->verb == VERB_CREATE && is_for_terminating_namespace(controllers->catalog, action)) {
        dispatch_halt(dispatch, BATCH_DONE, NULL);
    } else if (action->kind == KIND_POD && control_has_moved_on(controllers->control, dispatch->batch)) {
        dispatch_abandon(dispatch);
    } else if (action->verb == VERB_EVENT) {
        dispatch_tell(dispatch, &action->on_success, action->target->name, "");
    } else if (action->verb != VERB_CREATE || action->count > 0) {
        if (dispatch->made == 0 && dispatch->next > 0 && !are_alike(action, action - 1))
            dispatch->successes = 0;
        flight_launch(dispatch, action);
    }
    if (++dispatch->made >= action->count) {
        dispatch->next++;
        dispatch->made = 0;
    }
}

static void free_dispatch(Dispatch *dispatch)
{
    for (GList *link = dispatch->flights.head, *next; link; link = next) {
        next = link->next;
        flight_free(link->data);
    }
    g_queue_unlink(&dispatch->controllers->dispatches, &dispatch->link);
    g_clear_pointer(&dispatch->versions, g_hash_table_unref);
    arena_clear(&dispatch->arena);
    g_free(dispatch);
}

void dispatch_advance(Dispatch *dispatch)
{
    const Batch *batch = dispatch->batch;
    while (!dispatch->is_halted && dispatch->next < batch->actions.n &&
           !must_wait(dispatch, &batch->actions.items[dispatch->next]))
        send_next(dispatch, &batch->actions.items[dispatch->next]);
    if (dispatch->flights.length > 0)
        return;
    control_end(dispatch->controllers->control, batch, dispatch->end, dispatch->message, loop_now());
    free_dispatch(dispatch);
}

void dispatch_start(Controllers *controllers, const Batch *batch, Arena *arena)
{
    Dispatch *dispatch = g_new(Dispatch, 1);
    *dispatch = (Dispatch){controllers, .link.data = dispatch, .arena = *arena, .batch = batch};
    *arena = (Arena){0};
    g_queue_push_tail_link(&controllers->dispatches, &dispatch->link);
    dispatch_advance(dispatch);
}

void dispatch_cancel_all(Controllers *controllers)
{
    for (GList *link = controllers->dispatches.head, *next; link; link = next) {
        next = link->next;
        free_dispatch(link->data);
    }
}
