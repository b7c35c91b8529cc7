/* Binding and eviction. */
#include "registry/eviction.h"
#include "registry/subresources.h"
#include "server/access.h"
#include "server/body.h"
#include "server/commit.h"
#include "server/status.h"
#include "server/verbs.h"

enum { MOST_DISRUPTED_PODS = 2000, BUDGET_RETRY_SECONDS = 10 };

static Value *read_request(Call *call)
{
    Value *body = body_read(call, body_type(&call->route));
    if (body && *call->route.name && !value_text_is(value_at(body, "metadata.name"), call->route.name)) {
        call_refuse(call, REASON_BAD_REQUEST, "name in URL does not match name in %s object",
                    body_type(&call->route).kind);
        return NULL;
    }
    return body && body_check_identity(call, body) && create_check_namespace(call, value_text_at(body, "metadata.name"))
               ? body
               : NULL;
}

/* NULL when the call must wait, or has been refused. */
static const Record *take_pod(Call *call, const char *name)
{
    Collection *pods = server_core_collection(call->server, "Pod");
    const char *path = record_path(call->scratch, call->route.namespace, name);
    if (!commit_take_turn(call, pods, path))
        return NULL;
    const Record *pod = collection_get(pods, path);
    if (!pod)
        call_refuse_missing(call, pods->resource, name);
    return pod;
}

static void answer_bound(Call *call)
{
    call_succeed(call, 201);
}

static const char *mismatch(Arena *arena, const Value *binding, const Value *pod, const char *key, const char *title)
{
    const char *wanted = value_text_at(value_get(binding, "metadata"), key);
    const char *own = value_text_at(value_get(pod, "metadata"), key);
    if (!*wanted || g_str_equal(wanted, own))
        return NULL;
    return arena_printf(arena, "Precondition failed: %s in precondition: %s, %s in object meta: %s", title, wanted,
                        title, own);
}

void bind_pod(Call *call)
{
    const Value *binding = read_request(call);
    if (!binding)
        return;
    g_auto(Faults) faults = {0};
    binding_check(binding, &faults);
    const char *name = value_text_at(binding, "metadata.name");
    if (faults.errors.n > 0) {
        call_refuse_invalid(call, "", "Binding", name, &faults);
        return;
    }
    const Record *old = take_pod(call, name);
    if (!old)
        return;
    Collection *pods = server_core_collection(call->server, "Pod");
    Value *pod = record_open(call->scratch, old, pods->resource);
    if (!access_admit(call, binding, pod))
        return;
    const Request request = call_request(call, NULL, NULL);
    const char *conflict = mismatch(call->scratch, binding, pod, "uid", "UID");
    if (!conflict)
        conflict = mismatch(call->scratch, binding, pod, "resourceVersion", "ResourceVersion");
    const char *subject = conflict ? "pods" : "pods/binding";
    if (!conflict)
        conflict = binding_apply(&request, binding, pod);
    if (conflict)
        call_refuse_conflict_as(call, subject, name, conflict);
    else
        commit_put(call, pods, old, pod, answer_bound);
}

static void remove_pod(Call *call, const Record *old, Value *pod)
{
    const Request request = call_request(call, NULL, NULL);
    eviction_mark(&request, pod);
    delete_opened(call, old, pod, call->given);
}

/* The options now hold the uid of the pod that the budget was charged for. */
static void remove_charged_pod(Call *call)
{
    const Record *old = take_pod(call, call->route.name);
    Value *pod = old ? record_open(call->scratch, old, call->collection->resource) : NULL;
    if (pod && delete_check_preconditions(call, pod, value_get(call->given, "preconditions")))
        remove_pod(call, old, pod);
}

static void refuse_for_budget(Call *call, const char *why)
{
    call_refuse(call, REASON_TOO_MANY_REQUESTS, "Cannot evict pod as it would violate the pod's disruption budget.");
    call_add_cause(call, "DisruptionBudget", why, "");
}

/* The budget's own write decides between evictions that come at once: each waits for the one before. */
static void ask_budget(Call *call, const Pod *pod, const Eviction *eviction)
{
    Arena *arena = call->scratch;
    const Budget *view = eviction->budget;
    Collection *budgets = server_collection(call->server, kind_resource(KIND_BUDGET));
    const char *path = object_key(arena, &view->meta), *name = view->meta.name;
    if (!commit_take_turn(call, budgets, path))
        return;
    const Record *old = collection_get(budgets, path);
    Value *budget = record_open(arena, old, budgets->resource);
    if (value_int(value_at(budget, "status.observedGeneration"), 0) < view->meta.generation) {
        refuse_for_budget(
            call, arena_printf(arena, "The disruption budget %s is still being processed by the server.", name));
        call_retry_after(call, BUDGET_RETRY_SECONDS);
    } else if (eviction->verdict == EVICTION_REFUSED) {
        refuse_for_budget(call,
                          arena_printf(arena, "The disruption budget %s needs %d healthy pods and has %d currently",
                                       name, view->desired_healthy, view->current_healthy));
    } else if (view->disrupted_pods.n > MOST_DISRUPTED_PODS) {
        call_refuse_forbidden(call, pod->meta.name,
                              "DisruptedPods map too big - too many evictions not confirmed by PDB controller");
    } else {
        const Request request = call_request(call, NULL, NULL);
        Value *preconditions = value_ensure(&call->arena, (Value *)call->given, "preconditions", VALUE_MAP);
        value_set_text(&call->arena, preconditions, "uid", arena_strdup(&call->arena, pod->meta.uid));
        eviction_charge(&request, budget, call->route.name);
        commit_put(call, budgets, old, budget, remove_charged_pod);
    }
}

static bool read_eviction(Call *call)
{
    if (call->given)
        return true;
    Value *eviction = read_request(call);
    if (eviction)
        call->given = value_copy(&call->arena, value_ensure(call->scratch, eviction, "deleteOptions", VALUE_MAP));
    return eviction && delete_check_options(call, call->given);
}

void evict_pod(Call *call)
{
    const Record *old = read_eviction(call) ? take_pod(call, call->route.name) : NULL;
    Value *pod = old ? record_open(call->scratch, old, call->collection->resource) : NULL;
    if (!pod || !access_admit(call, NULL, pod) ||
        !delete_check_preconditions(call, pod, value_get(call->given, "preconditions")))
        return;
    AUTO_UNREF const Pod *view = (const Pod *)object_new(KIND_POD, pod);
    const Eviction eviction = eviction_judge(call->server->catalog, view, call->scratch);
    if (eviction.verdict == EVICTION_FREE)
        remove_pod(call, old, pod);
    else if (eviction.verdict == EVICTION_AMBIGUOUS)
        call_refuse(call, REASON_UNKNOWN,
                    "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.");
    else
        ask_budget(call, view, &eviction);
}
