/* The calls for one object of a batch, and what their answers mean. */
#include "control/storage/storage_guards.h"
#include "net/log.h"
#include "runner/controllers_dispatch.h"

#define MANAGER "kube-controller-manager" /* So that fields keep their owner when one takes over from the other. */

enum {
    MOST_SENDINGS = 3, /* Of a creation that gets no answer, and is then found not to have happened. */
    LONGEST_PAUSE_SECONDS = 16,
};

void flight_free(Flight *flight)
{
    Dispatch *dispatch = flight->dispatch;
    if (flight->pending)
        client_cancel(dispatch->controllers->client, flight->pending);
    g_queue_unlink(&dispatch->flights, &flight->link);
    dispatch->controllers->flights--;
    timer_free(flight->pause);
    arena_clear(&flight->arena);
    g_free(flight);
}

static void land(Flight *flight)
{
    Dispatch *dispatch = flight->dispatch;
    flight_free(flight);
    timer_soon(dispatch->controllers->turn);
    dispatch_advance(dispatch);
}

static void expect_nothing(const Flight *flight)
{
    const Dispatch *dispatch = flight->dispatch;
    control_retract(dispatch->controllers->control, dispatch->batch, flight->action, flight->name);
}

static void succeed(Flight *flight)
{
    Dispatch *dispatch = flight->dispatch;
    dispatch_tell(dispatch, &flight->action->on_success, flight->name, "");
    dispatch->successes++;
    land(flight);
}

/* For what is nobody's fault, and worth no event. */
static void retry_later(Flight *flight)
{
    expect_nothing(flight);
    dispatch_halt(flight->dispatch, BATCH_FAILED, NULL);
    land(flight);
}

static void fail(Flight *flight, int status, const char *message)
{
    Dispatch *dispatch = flight->dispatch;
    if (dispatch->end == BATCH_DONE)
        log_warning("a request failed", "kind", kind_name(flight->action->kind), "namespace", flight->namespace, "name",
                    flight->name, "for", dispatch->batch->key.name, "error", message);
    if (status) {
        dispatch_tell(dispatch, &flight->action->on_failure, flight->name, message);
        dispatch_halt(dispatch, BATCH_REFUSED, message);
    }
    retry_later(flight);
}

static void note_version(Flight *flight, const Value *object)
{
    Dispatch *dispatch = flight->dispatch;
    int64_t version = g_ascii_strtoll(value_text_at(object, "metadata.resourceVersion"), NULL, 10);
    if (version == flight->version) { /* It changed nothing. */
        expect_nothing(flight);
        return;
    }
    if (!dispatch->versions)
        dispatch->versions = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(dispatch->versions, (Object *)flight->action->target,
                        arena_copy(&dispatch->arena, &version, sizeof version));
}

/* A change is safe to repeat, by its preconditions, so one with no answer has simply failed. */
static void on_changed(void *context, const Answer *answer)
{
    Flight *flight = context;
    Verb verb = flight->action->verb;
    flight->pending = NULL;
    if (answer_is_ok(answer)) {
        if (verb != VERB_DELETE)
            note_version(flight, answer->object);
        succeed(flight);
    } else if (answer->status == 404 && (verb == VERB_DELETE || verb == VERB_DROP_FINALIZER)) {
        land(flight);
    } else if (answer->status == 404 || answer->status == 409) {
        dispatch_abandon(flight->dispatch);
        land(flight);
    } else {
        fail(flight, answer->status, answer->message);
    }
}

static void send_creation(Flight *flight, const Value *object);
static void look_up_later(Flight *flight);

static void on_looked_up(void *context, const Answer *answer)
{
    Flight *flight = context;
    Controllers *controllers = flight->dispatch->controllers;
    flight->pending = NULL;
    if (answer_is_ok(answer)) {
        succeed(flight);
    } else if (answer->status == 0 || answer->status == 429 || answer->status >= 500) {
        look_up_later(flight);
    } else if (flight->doubtful_status || flight->sendings == MOST_SENDINGS || !controllers_may_act(controllers)) {
        fail(flight, flight->doubtful_status, flight->doubtful_message);
    } else { /* The first may still arrive. Under one name, only one of them can succeed. */
        Value *object =
            calls_new_object(answer->arena, controllers->catalog, flight->action, flight->variant, &controllers->rng);
        value_set_text(answer->arena, value_get(object, "metadata"), "name", flight->name);
        send_creation(flight, object);
    }
}

static void look_up(void *context)
{
    Flight *flight = context;
    Call call = {"GET", kind_resource(flight->action->kind), flight->namespace, flight->name, .ignores_object = true};
    flight->pending = client_call(flight->dispatch->controllers->client, &call, on_looked_up, flight);
}

static void look_up_later(Flight *flight)
{
    if (!flight->pause)
        flight->pause = timer_new(client_loop(flight->dispatch->controllers->client), look_up, flight);
    flight->pause_length = CLAMP(2 * flight->pause_length, INSTANT_SECOND / 4, LONGEST_PAUSE_SECONDS * INSTANT_SECOND);
    timer_start(flight->pause, flight->pause_length);
}

static void on_created(void *context, const Answer *answer)
{
    Flight *flight = context;
    flight->pending = NULL;
    bool exists = g_str_equal(answer->reason, "AlreadyExists");
    if (answer_is_ok(answer) || (exists && flight->sendings > 1)) {
        succeed(flight);
    } else if (answer->status == 0 || answer->status >= 500) {
        flight->doubtful_status = answer->status;
        flight->doubtful_message = arena_strdup(&flight->arena, answer->message);
        look_up_later(flight);
    } else if (answer->status == 404 || answer->status == 409 ||
               value_find(value_at(answer->object, "details.causes"), "reason", "NamespaceTerminating")) {
        retry_later(flight);
    } else {
        fail(flight, answer->status, answer->message);
    }
}

static void send_creation(Flight *flight, const Value *object)
{
    Call call = {"POST",
                 kind_resource(flight->action->kind),
                 flight->namespace,
                 .manager = MANAGER,
                 .body = object,
                 .ignores_object = true};
    flight->sendings++;
    flight->pending = client_call(flight->dispatch->controllers->client, &call, on_created, flight);
}

static void create(Flight *flight, Arena *scratch)
{
    Dispatch *dispatch = flight->dispatch;
    Controllers *controllers = dispatch->controllers;
    const Action *action = flight->action;
    flight->variant = dispatch->variant =
        dispatch->made > 0 && dispatch->variant ? dispatch->variant->next : value_first(action->variants);
    const Value *object = calls_new_object(scratch, controllers->catalog, action, flight->variant, &controllers->rng);
    flight->namespace = value_text_at(action->document, "metadata.namespace");
    flight->name = arena_strdup(&flight->arena, value_text_at(object, "metadata.name"));
    send_creation(flight, object);
}

static void change(Flight *flight, Arena *scratch)
{
    Dispatch *dispatch = flight->dispatch;
    const Object *target = flight->action->target;
    const int64_t *given = dispatch->versions ? g_hash_table_lookup(dispatch->versions, target) : NULL;
    flight->namespace = target->namespace;
    flight->name = target->name;
    flight->version = given ? *given : target->version;
    Call call = calls_change(scratch, flight->action, flight->version);
    call.manager = flight->action->verb == VERB_DELETE ? NULL : MANAGER;
    flight->pending = client_call(dispatch->controllers->client, &call, on_changed, flight);
}

/* If it is there, the catalog is behind, and the rest of the batch has no ground. */
static void on_absence_checked(void *context, const Answer *answer)
{
    Flight *flight = context;
    Symbol uid = flight->action->target->uid;
    flight->pending = NULL;
    if (answer->status == 404 ||
        (answer_is_ok(answer) && *uid && !value_text_is(value_at(answer->object, "metadata.uid"), uid)))
        succeed(flight);
    else if (answer_is_ok(answer))
        retry_later(flight);
    else
        fail(flight, answer->status, answer->message);
}

static void list_pods(Flight *flight, const char *resume);

static void on_pods_listed(void *context, const Answer *answer)
{
    Flight *flight = context;
    flight->pending = NULL;
    if (!answer_is_ok(answer)) {
        fail(flight, answer->status, answer->message);
        return;
    }
    VALUE_EACH (item, value_get(answer->object, "items")) {
        AUTO_UNREF const Object *pod = object_new(KIND_POD, item);
        if (storage_guards_missed(flight->dispatch->controllers->catalog, flight->action, (const Pod *)pod)) {
            retry_later(flight);
            return;
        }
    }
    const char *resume = value_text_at(answer->object, "metadata.continue");
    if (*resume)
        list_pods(flight, resume);
    else
        succeed(flight);
}

static void list_pods(Flight *flight, const char *resume)
{
    g_autofree char *escaped = g_uri_escape_string(resume, NULL, false);
    g_autofree char *query = g_strconcat("limit=500", *resume ? "&continue=" : "", escaped, NULL);
    Call call = {"GET", kind_resource(KIND_POD), flight->namespace, .query = query};
    flight->pending = client_call(flight->dispatch->controllers->client, &call, on_pods_listed, flight);
}

static void confirm(Flight *flight)
{
    const Object *target = flight->action->target;
    flight->namespace = target->namespace;
    flight->name = target->name;
    if (flight->action->verb == VERB_CONFIRM_UNUSED) {
        list_pods(flight, "");
        return;
    }
    Call call = {"GET", kind_resource(target->kind), target->namespace, target->name};
    flight->pending = client_call(flight->dispatch->controllers->client, &call, on_absence_checked, flight);
}

/* The watch may show an effect before its answer comes, so it is expected from now on. */
void flight_launch(Dispatch *dispatch, const Action *action)
{
    g_auto(Arena) scratch = {0};
    Flight *flight = g_new(Flight, 1);
    *flight = (Flight){dispatch, .link.data = flight, .action = action};
    g_queue_push_tail_link(&dispatch->flights, &flight->link);
    dispatch->controllers->flights++;
    if (action->verb == VERB_CONFIRM_GONE || action->verb == VERB_CONFIRM_UNUSED) {
        confirm(flight);
        return;
    }
    (action->verb == VERB_CREATE ? create : change)(flight, &scratch);
    control_report(dispatch->controllers->control, dispatch->batch, action, flight->name);
}
