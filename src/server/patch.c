/* The four types of patch. */
#include "doc/patch.h"
#include "server/body.h"
#include "server/status.h"
#include "server/verbs.h"

#define JSON_PATCH "application/json-patch+json"
#define MERGE_PATCH "application/merge-patch+json"
#define STRATEGIC_PATCH "application/strategic-merge-patch+json"
#define APPLY_PATCH "application/apply-patch+yaml"

enum { MOST_OPERATIONS = 10000 };

bool patch_is_apply(const Call *call)
{
    return route_is(&call->route, "patch") && g_str_equal(body_media_type(call), APPLY_PATCH);
}

bool patch_check_request(Call *call)
{
    const char *type = body_media_type(call);
    static const char *const types[] = {JSON_PATCH, MERGE_PATCH, STRATEGIC_PATCH, APPLY_PATCH, NULL};
    if (!g_strv_contains(types, type))
        return call_refuse(
            call, REASON_UNSUPPORTED_MEDIA_TYPE,
            "the body of the request was in an unknown format - accepted media types include: " JSON_PATCH
            ", " MERGE_PATCH ", " STRATEGIC_PATCH ", " APPLY_PATCH);
    if (patch_is_apply(call) && !call_parameter(call, "fieldManager"))
        return call_refuse_option(call, "PatchOptions", "fieldManager", FAULT_REQUIRED, "is required for apply patch");
    if (!patch_is_apply(call) && call_parameter(call, "force"))
        return call_refuse_option(call, "PatchOptions", "force", FAULT_FORBIDDEN,
                                  "may not be specified for non-apply patch");
    return true;
}

static Value *apply(Call *call, const Value *live, const Value *applied)
{
    const FieldWrite write = field_write_of(call);
    ApplyRefusal refusal = {0};
    Value *object = fields_apply(&write, live, applied, target_flag(&call->target, "force"), &refusal);
    if (object)
        return object;
    Reason reason = refusal.code == 409 ? REASON_CONFLICT : refusal.code == 400 ? REASON_BAD_REQUEST : REASON_UNKNOWN;
    call_refuse(call, reason, "%s", refusal.message);
    SPAN_EACH (conflict, refusal.conflicts)
        call_add_cause(call, "FieldManagerConflict", conflict->message, conflict->field);
    return NULL;
}

static Value *run_operations(Call *call, const Value *live, const Value *operations)
{
    if (value_count(operations) > MOST_OPERATIONS) {
        call_refuse(call, REASON_TOO_LARGE, "The allowed maximum operations in a JSON patch is %d, got %zu",
                    MOST_OPERATIONS, value_count(operations));
        return NULL;
    }
    g_autoptr(GError) error = NULL;
    Value *object = patch_json(call->scratch, live, operations, &error);
    if (!object)
        call_refuse(call, REASON_INVALID, "the server rejected our request due to an error in our request: %s",
                    error->message);
    return object;
}

static Value *merge(Call *call, const char *type, const Value *live, const Value *patch)
{
    bool is_list = g_str_equal(type, JSON_PATCH);
    if (!value_is(patch, is_list ? VALUE_LIST : VALUE_MAP)) {
        call_refuse(call, REASON_BAD_REQUEST, "a patch of the type %s must be %s", type,
                    is_list ? "a list" : "an object");
        return NULL;
    }
    if (is_list)
        return run_operations(call, live, patch);
    if (g_str_equal(type, APPLY_PATCH))
        return apply(call, live, patch);
    if (g_str_equal(type, MERGE_PATCH))
        return patch_merge(call->scratch, live, patch);
    g_autoptr(GError) error = NULL;
    Value *object = patch_strategic(call->scratch, body_type(&call->route).message, live, patch, &error);
    if (!object)
        call_refuse(call, REASON_BAD_REQUEST, "%s", error->message);
    return object;
}

Value *patch_object(Call *call, const Value *live)
{
    const char *type = body_media_type(call);
    Keys repeated = {0};
    const Value *patch = body_parse(call, !patch_is_apply(call), &repeated);
    Value *object = patch ? merge(call, type, live, patch) : NULL;
    if (!object || !body_check_size(call, object))
        return NULL;
    if (patch_is_apply(call)) /* It borrows from live, which must stay as it is. */
        object = value_copy(call->scratch, object);
    return body_decode(call, body_type(&call->route), object, repeated, BODY_PATCHED) ? object : NULL;
}
