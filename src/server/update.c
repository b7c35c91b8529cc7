/* PUT and PATCH, of an object or a part of it. */
#include "api/defaults/defaults.h"
#include "registry/deletion.h"
#include "registry/subresources.h"
#include "registry/traits.h"
#include "registry/versions.h"
#include "server/access.h"
#include "server/body.h"
#include "server/commit.h"
#include "server/status.h"
#include "server/support.h"
#include "server/verbs.h"

static bool is_scale(const Call *call)
{
    return g_str_equal(route_part(&call->route), "scale");
}

/* What the request would make of live, which may be NULL, with its defaults and managedFields. */
static Value *propose(Call *call, const Value *live)
{
    const Route *route = &call->route;
    Value *object = route_is(route, "patch") ? patch_object(call, live) : body_read(call, body_type(route));
    if (!object || !body_check_identity(call, object))
        return NULL;
    bool writes_pod_spec =
        g_str_equal(route_part(route), "resize") || g_str_equal(route_part(route), "ephemeralcontainers");
    if (!route->subresource || writes_pod_spec)
        defaults_apply_sent(call->scratch, route->resource, object);
    else if (g_str_equal(route->subresource->kind, route->resource->kind))
        defaults_apply_status(call->scratch, call->collection->kind, object);
    if (!patch_is_apply(call)) {
        const FieldWrite write = field_write_of(call);
        fields_update(&write, live, object);
    }
    if (!route->subresource && live && call->collection->kind == KIND_SERVICE)
        addresses_inherit(call->scratch, object, live);
    return object;
}

static bool check_same_object(Call *call, const Value *object, const Value *live)
{
    const char *uid = value_text_at(object, "metadata.uid"), *live_uid = value_text_at(live, "metadata.uid");
    /* A patch that names another uid is an invalid change, and is found with the others. */
    bool is_precondition = route_is(&call->route, "update") || is_scale(call) || !live;
    if (!*uid || !is_precondition || g_str_equal(uid, live_uid))
        return true;
    if (!live && patch_is_apply(call))
        return call_refuse_conflict(
            call,
            arena_printf(call->scratch,
                         "uid mismatch: the provided object specified uid %s, and no existing object was found", uid));
    return call_refuse_conflict(
        call, arena_printf(call->scratch, "Precondition failed: UID in precondition: %s, UID in object meta: %s", uid,
                           live_uid));
}

static bool check_version(Call *call, const Value *object, const Value *live)
{
    const Resource *resource = call->route.resource;
    const char *version = value_text_at(object, "metadata.resourceVersion");
    if (*version && !g_str_equal(version, "0"))
        return value_text_is(value_at(live, "metadata.resourceVersion"), version) ||
               call_refuse_conflict(call, "the object has been modified; please apply your changes to the latest "
                                          "version and try again");
    if (route_is(&call->route, "patch") || !kind_has_trait(resource->kind, TRAIT_UPDATE_NEEDS_VERSION))
        return true;
    Fault fault = {.field = "metadata.resourceVersion", .message = "0: must be specified for an update"};
    return call_refuse_invalid(call, resource->group, resource->plural, call->route.name,
                               &(Faults){.errors = {&fault, 1}});
}

static void create_instead(Call *call)
{
    const Route *route = &call->route;
    bool may_create =
        route_is(route, "update") ? kind_has_trait(route->resource->kind, TRAIT_UPDATE_CREATES) : patch_is_apply(call);
    if (route->subresource || !may_create) {
        call_refuse_missing(call, route->resource, route->name);
        return;
    }
    Deed creation = access_deed(call);
    creation.verb = "create";
    Value *object = access_require(call, &creation) ? propose(call, NULL) : NULL;
    if (object && check_same_object(call, object, NULL))
        create_from(call, object);
}

static Value *propose_checked(Call *call, const Value *live)
{
    Value *object = propose(call, live);
    return object && check_same_object(call, object, live) && check_version(call, object, live) ? object : NULL;
}

static Value *propose_scaled(Call *call, const Value *workload)
{
    const FieldWrite write = field_write_of(call);
    Value *live = scale_of(call->scratch, workload);
    fields_to_scale(&write, workload, live);
    const Value *scale = propose_checked(call, live);
    if (!scale)
        return NULL;
    g_auto(Faults) faults = {0};
    scale_check(scale, &faults);
    if (faults.errors.n > 0) {
        call_refuse_invalid(call, "autoscaling", "Scale", call->route.name, &faults);
        return NULL;
    }
    Value *scaled = scale_apply(call->scratch, scale, workload);
    fields_from_scale(&write, scale, scaled);
    return scaled;
}

static void answer_updated(Call *call)
{
    if (call->route.subresource)
        call_warn_of(call, support_caveat(call->route.resource, call->route.subresource));
    if (is_scale(call))
        answer_scale(call);
    else
        call_answer_record(call, 200);
}

void update_object(Call *call)
{
    Arena *arena = call->scratch;
    const Route *route = &call->route;
    if ((route_is(route, "patch") && !patch_check_request(call)) ||
        !commit_take_turn(call, call->collection, call_path(call)))
        return;
    const Record *old = collection_get(call->collection, call_path(call));
    if (!old) {
        create_instead(call);
        return;
    }
    Value *stored = record_open(arena, old, call->collection->resource);
    Value *live = route->resource == call->collection->resource ? stored : value_copy(arena, stored);
    versions_show(arena, route->resource, live);
    Value *object = is_scale(call) ? propose_scaled(call, live) : propose_checked(call, live);
    if (!object || !access_admit(call, object, live))
        return;

    g_auto(Faults) faults = {0}, refusals = {0};
    const Request request = call_request(call, &faults, &refusals);
    subresource_check_metadata(&request, object, live);
    if (route->subresource && !is_scale(call))
        subresource_update(&request, route->resource, route_part(route), object, live);
    else if (registry_update(&request, route->resource, object, live) && !route->subresource &&
             call->collection->kind != KIND_POD)
        warn_of_pod_spec(call, &request, object,
                         !value_equal(value_at(object, "metadata.generation"), value_at(live, "metadata.generation")));
    if (!call_heed_faults(call, &request, route->name))
        return;
    fields_settle_times(live, object);
    if (!deletion_is_due(route->resource, object)) {
        admit_and_commit(call, &request, old, stored, object, answer_updated);
        return;
    }
    versions_store(arena, route->resource, object, stored);
    commit_release(call, call->collection, old, object, answer_updated);
}
