#include "api/defaults/defaults.h"
#include "api/names.h"
#include "registry/admission.h"
#include "registry/advice.h"
#include "registry/versions.h"
#include "server/access.h"
#include "server/body.h"
#include "server/books.h"
#include "server/commit.h"
#include "server/status.h"
#include "server/support.h"
#include "server/verbs.h"

enum { MOST_NAME_TRIES = 8 };

FieldWrite field_write_of(const Call *call)
{
    const char *agent = call->exchange ? call_header(call, "User-Agent") : "berth";
    const char *manager = fields_manager_name(call->scratch, call_parameter(call, "fieldManager"), agent);
    return (FieldWrite){call->scratch, call->route.resource, route_part(&call->route), manager, loop_now()};
}

static const char *name_of(const Value *object)
{
    return value_text_at(object, "metadata.name");
}

bool create_check_namespace(Call *call, const char *name)
{
    const char *wanted = call->route.namespace;
    const Object *namespace = catalog_find(call->server->catalog, KIND_NAMESPACE, "", wanted);
    if (!call->route.resource->namespaced || (namespace && !namespace->deleted))
        return true;
    if (!namespace)
        return call_refuse_missing(call, kind_resource(KIND_NAMESPACE), wanted);
    Arena *arena = call->scratch;
    call_refuse_forbidden(
        call, name,
        arena_printf(arena, "unable to create new content in namespace %s because it is being terminated", wanted));
    call_add_cause(call, "NamespaceTerminating", arena_printf(arena, "namespace %s is being terminated", wanted),
                   "metadata.namespace");
    return false;
}

static void generate_name(const Call *call, const Request *request, Value *metadata)
{
    const Value *prefix = value_get(metadata, "name") ? NULL : value_get(metadata, "generateName");
    for (int tries = 0; prefix && tries < MOST_NAME_TRIES; tries++) {
        const char *name =
            registry_generate_name(request, call->collection->kind, call->route.namespace, value_text(prefix));
        const char *path = record_path(call->scratch, call->route.namespace, name);
        value_set_text(call->scratch, metadata, "name", name);
        if (!collection_get(call->collection, path) && !g_hash_table_contains(call->collection->writes, path))
            return;
    }
}

static void admit_service_account(const Call *call, const Request *request, Value *pod)
{
    const Collection *accounts = server_core_collection(call->server, "ServiceAccount");
    const Record *account =
        collection_get(accounts, record_path(call->scratch, call->route.namespace, service_account_name(pod)));
    service_account_complete_pod(request, pod,
                                 account ? record_open(call->scratch, account, accounts->resource) : NULL);
}

/* Whoever approves a request for a certificate must know who made it, so the body has no say in that. */
static void name_requestor(const Call *call, Value *signing_request)
{
    user_describe(call->scratch, &call->user, value_ensure(call->scratch, signing_request, "spec", VALUE_MAP));
}

static void refuse_existing(Call *call, const Record *existing)
{
    const Resource *resource = call->route.resource;
    bool is_going = value_at(record_print(call->scratch, existing, 0), "metadata.deletionTimestamp");
    call_refuse(call, REASON_ALREADY_EXISTS, "%s%s \"%s\" already exists", is_going ? "object is being deleted: " : "",
                resource_full_name(call->scratch, resource), existing->name);
    call_name_subject(call, resource->group, resource->plural, existing->name);
}

void admit_and_commit(Call *call, const Request *request, const Record *old, const Value *stored, Value *object,
                      Step *then)
{
    if (call->collection->kind == KIND_SERVICE && !call->route.subresource) {
        addresses_assign(request, call->server->addresses, object, stored);
        if (!call_heed_faults(call, request, name_of(object)))
            return;
    }
    versions_store(call->scratch, call->route.resource, object, stored);
    bool is_status = g_str_equal(route_part(&call->route), "status");
    const char *excess = is_status ? NULL : books_check_quota(call->server, call->collection, object, call->scratch);
    call->takes_from_books = !is_status && books_are_drawn_on(call->server, call->collection, object, !old);
    if (excess)
        call_refuse_forbidden(call, name_of(object), excess);
    else
        commit_put(call, call->collection, old, object, then);
}

static void answer_created(Call *call)
{
    call_warn_of(call, support_caveat(call->route.resource, NULL));
    call_answer_record(call, 201);
}

void warn_of_pod_spec(Call *call, const Request *request, const Value *object, bool is_spec_new)
{
    pod_security_warn(request, object);
    const Advice advice = is_spec_new ? advice_for(call->scratch, object) : (Advice){0};
    SPAN_EACH (text, advice)
        call_warn(call, "%s", *text);
}

void create_from(Call *call, Value *object)
{
    g_auto(Faults) faults = {0}, refusals = {0};
    const Request request = call_request(call, &faults, &refusals);
    Value *metadata = value_get(object, "metadata");
    if (!create_check_namespace(call, value_text_at(metadata, value_get(metadata, "name") ? "name" : "generateName")))
        return;
    generate_name(call, &request, metadata);
    if (call->collection->kind == KIND_POD)
        admit_service_account(call, &request, object);
    else if (call->collection->kind == KIND_NODE)
        registry_taint_new_node(call->scratch, object);
    else if (call->exchange && g_str_equal(call->route.resource->kind, "CertificateSigningRequest"))
        name_requestor(call, object);
    if (refusals.errors.n == 0 && !access_admit(call, object, NULL))
        return;
    if (registry_create(&request, call->route.resource, object))
        warn_of_pod_spec(call, &request, object, true);
    const char *path = record_path(call->scratch, call->route.namespace, name_of(object));
    if (!call_heed_faults(call, &request, name_of(object)) || !commit_take_turn(call, call->collection, path))
        return;
    const Record *existing = collection_get(call->collection, path);
    if (existing)
        refuse_existing(call, existing);
    else
        admit_and_commit(call, &request, NULL, NULL, object, answer_created);
}

void create_object(Call *call)
{
    Value *object = body_read(call, body_type(&call->route));
    if (!object || !body_check_identity(call, object))
        return;
    const char *version = value_text_at(object, "metadata.resourceVersion");
    if (*version && !g_str_equal(version, "0")) {
        call_refuse(call, REASON_UNKNOWN, "resourceVersion should not be set on objects to be created");
        return;
    }
    const FieldWrite write = field_write_of(call);
    defaults_apply_sent(call->scratch, call->route.resource, object);
    fields_update(&write, NULL, object);
    create_from(call, object);
}
