/* DELETE, of one object and of many. The request's DeleteOptions are read once, into call->given. */
#include "registry/deletion.h"
#include "registry/traits.h"
#include "server/access.h"
#include "server/body.h"
#include "server/commit.h"
#include "server/status.h"
#include "server/verbs.h"

enum { SWEEP_WIDTH = 128 };

/* The deletions of one deletecollection. Enough run side by side to share commits, and too few to outrun a watcher. */
typedef struct {
    Call *call;
    Records records;
    size_t n_started, n_ended;
    Value *failure; /* The first Status. */
} Sweep;

bool delete_check_options(Call *call, const Value *options)
{
    g_auto(Faults) faults = {0};
    deletion_check_options(options, &faults);
    if (faults.errors.n > 0)
        return call_refuse_invalid(call, "meta.k8s.io", "DeleteOptions", "", &faults);
    VALUE_EACH (mode, value_get(options, "dryRun")) {
        if (!value_text_is(mode, "All"))
            return call_refuse_option(call, "DeleteOptions", "dryRun", FAULT_UNSUPPORTED, "supported values: \"All\"");
        call->is_dry_run = true;
    }
    return true;
}

static Value *options_from_query(Call *call)
{
    Arena *arena = call->scratch;
    Value *options = value_new(arena, VALUE_MAP);
    int64_t grace = -1;
    if (!read_number(call, "gracePeriodSeconds", &grace))
        return NULL;
    if (grace >= 0)
        value_set_int(arena, options, "gracePeriodSeconds", grace);
    if (call_parameter(call, "propagationPolicy"))
        value_set_text(arena, options, "propagationPolicy", call_parameter(call, "propagationPolicy"));
    if (call_parameter(call, "orphanDependents"))
        value_set_bool(arena, options, "orphanDependents", target_flag(&call->target, "orphanDependents"));
    return options;
}

static bool read_options(Call *call)
{
    if (call->given || !call->exchange)
        return true;
    const BodyType type = {"v1", "DeleteOptions", schema_message("meta.v1.DeleteOptions")};
    const Value *options = call->exchange->request.body.size > 0 ? body_read(call, type) : options_from_query(call);
    call->given = value_copy(&call->arena, options);
    return options && delete_check_options(call, options);
}

bool delete_check_preconditions(Call *call, const Value *object, const Value *preconditions)
{
    const char *kind = call->route.resource->kind;
    const Value *uid = value_get(preconditions, "uid"), *version = value_get(preconditions, "resourceVersion");
    const char *own_uid = value_text_at(object, "metadata.uid"),
               *own_version = value_text_at(object, "metadata.resourceVersion");
    if (uid && !value_text_is(uid, own_uid))
        return call_refuse_conflict_as(
            call, kind, call->route.name,
            arena_printf(call->scratch,
                         "the UID in the precondition (%s) does not match the UID in record (%s). "
                         "The object might have been deleted and then recreated",
                         value_text(uid), own_uid));
    if (version && !value_text_is(version, own_version))
        return call_refuse_conflict_as(
            call, kind, call->route.name,
            arena_printf(call->scratch,
                         "the ResourceVersion in the precondition (%s) does not match the "
                         "ResourceVersion in record (%s). The object might have been modified",
                         value_text(version), own_version));
    return true;
}

/* An eviction is answered as the creation of its subresource. */
static void answer_marked(Call *call)
{
    if (call->route.subresource)
        call_succeed(call, 201);
    else
        call_answer_record(call, value_bool(value_get(call->given, "orphanDependents"), true) ? 200 : 202);
}

static void answer_removed(Call *call)
{
    const Resource *resource = call->route.resource;
    if (call->route.subresource) {
        answer_marked(call);
    } else if (!call->exchange || kind_has_trait(resource->kind, TRAIT_DELETE_RETURNS_OBJECT)) {
        call_answer_record(call, 200);
    } else {
        Value *status = call_succeed(call, 200);
        call_name_subject(call, resource->group, resource->plural, call->route.name);
        value_set_text(call->scratch, value_get(status, "details"), "uid",
                       value_text_at(record_print(call->scratch, call->record, 0), "metadata.uid"));
    }
}

/* Another call may have removed it meanwhile, and a third made a new one. */
static void remove_marked(Call *call)
{
    if (!commit_take_turn(call, call->collection, call_path(call)))
        return;
    const Resource *resource = call->collection->resource;
    const Record *current = call->is_dry_run ? NULL : collection_get(call->collection, call_path(call));
    if (current && (current == call->record || deletion_is_due(resource, record_print(call->scratch, current, 0))))
        commit_remove(call, call->collection, current, answer_removed);
    else
        answer_removed(call);
}

void delete_opened(Call *call, const Record *old, Value *object, const Value *options)
{
    const Request request = call_request(call, NULL, NULL);
    Deletion deletion = deletion_begin(&request, call->collection->resource, object, options);
    if (deletion == DELETION_REMOVES)
        commit_remove(call, call->collection, old, answer_removed);
    else
        commit_put(call, call->collection, old, object, deletion == DELETION_MARKS ? answer_marked : remove_marked);
}

static void warn_of_orphans(Call *call)
{
    if (call->collection->kind == KIND_JOB && !value_get(call->given, "propagationPolicy") &&
        !value_get(call->given, "orphanDependents"))
        call_warn(call,
                  "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background to "
                  "remove them or set propagationPolicy=Orphan to suppress this warning");
}

void delete_object(Call *call)
{
    const Route *route = &call->route;
    if (!read_options(call) || !commit_take_turn(call, call->collection, call_path(call)))
        return;
    const Record *old = collection_get(call->collection, call_path(call));
    const char *refusal = deletion_refusal(route->resource, route->name);
    if (refusal) {
        call_refuse_forbidden(call, route->name, refusal);
        return;
    }
    if (!old) {
        call_refuse_missing(call, route->resource, route->name);
        return;
    }
    Value *object = record_open(call->scratch, old, call->collection->resource);
    warn_of_orphans(call);
    if (access_admit(call, NULL, object) &&
        delete_check_preconditions(call, object, value_get(call->given, "preconditions")))
        delete_opened(call, old, object, call->given);
}

static void answer_sweep(Call *call)
{
    const Sweep *sweep = call->context;
    if (sweep->failure) {
        call_answer_value(call, (int)value_int(value_get(sweep->failure, "code"), 500), sweep->failure);
        return;
    }
    Value *metadata = value_new(call->scratch, VALUE_MAP);
    value_set_text(call->scratch, metadata, "resourceVersion", revision_format(call->scratch, call->revision));
    form_append_list(call_answer(call, 200), &call->form, sweep->records, metadata);
}

static CallDone on_swept;

static void sweep_on(Sweep *sweep)
{
    Call *call = sweep->call;
    while (sweep->n_started < MIN(sweep->records.n, sweep->n_ended + SWEEP_WIDTH)) {
        const Record *record = sweep->records.items[sweep->n_started++];
        Call *one = call_new(call->server, call->route.resource, record->namespace, record->name);
        one->given = call->given;
        one->user = call->user;
        one->is_dry_run = call->is_dry_run;
        one->on_done = on_swept;
        one->context = sweep;
        call_schedule(one, delete_object);
    }
    if (sweep->n_ended == sweep->records.n)
        call_schedule(call, answer_sweep);
}

static void on_swept(void *context, const Call *one, const char *failure)
{
    Sweep *sweep = context;
    if (failure && one->status != 404 && !sweep->failure)
        sweep->failure = value_copy(&sweep->call->arena, one->answer);
    sweep->n_ended++;
    sweep_on(sweep);
}

void delete_collection(Call *call)
{
    Query query;
    if (!read_options(call) || !read_query(call, call->scratch, &query))
        return;
    Sweep *sweep = call->context = arena_new(&call->arena, Sweep, 1);
    call->revision = call->server->revision;
    *sweep = (Sweep){call, collection_scan(call->collection, &(Scan){&query, call->revision}, &call->arena)};
    SPAN_EACH (record, sweep->records)
        arena_defer(&call->arena, (GDestroyNotify)record_unref, record_ref(*record));
    call->is_suspended = true;
    sweep_on(sweep);
}
