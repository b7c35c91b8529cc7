/* Takes in the objects of another cluster. */
#include "api/container.h"
#include "api/defaults/defaults.h"
#include "api/validation/syntax.h"
#include "api/well_known.h"
#include "registry/admission.h"
#include "registry/versions.h"
#include "server/body.h"
#include "server/commit.h"
#include "server/status.h"
#include "server/upkeep.h"

typedef struct {
    void (*on_done)(void *context, const char *failure);
    void *context;
} Importer;

static void answer_imported(Call *call)
{
    call_answer(call, 200);
}

/* A dump often leaves out namespaces and service accounts, without which no pod could be replaced. */
static void ensure_surroundings(const Call *call, const Value *object)
{
    const char *namespace = call->route.namespace;
    if (!*namespace)
        return;
    upkeep_ensure(call->server, "Namespace", "", namespace);
    const char *account = service_account_name(pod_template_within(object));
    if (!g_str_equal(account, DEFAULT_ACCOUNT))
        upkeep_ensure(call->server, "ServiceAccount", namespace, account);
}

static void import_object(Call *call)
{
    Arena *arena = call->scratch;
    const Route *route = &call->route;
    if (!*route->name || syntax_path_segment(route->name) ||
        (*route->namespace && syntax_dns_label(route->namespace))) {
        call_refuse(call, REASON_BAD_REQUEST, "\"%s\" cannot be the name of an object", call_path(call));
        return;
    }
    if (!commit_take_turn(call, call->collection, call_path(call)))
        return;
    Value *object = body_read(call, body_type(route));
    if (!object || !body_check_identity(call, object))
        return;
    const Request request = call_request(call, NULL, NULL);
    registry_stamp(&request, value_get(object, "metadata"));
    defaults_apply_resource(arena, route->resource, object);
    versions_store(arena, route->resource, object, NULL);
    commit_put(call, call->collection, collection_get(call->collection, call_path(call)), object, answer_imported);
    ensure_surroundings(call, object);
}

static void on_imported(void *context, G_GNUC_UNUSED const Call *call, const char *failure)
{
    const Importer *importer = context;
    importer->on_done(importer->context, failure);
}

static void refuse_unstored(Call *call)
{
    call_refuse(call, REASON_BAD_REQUEST, "a %s is not an object that is stored", call->route.resource->kind);
}

void server_import(Server *server, const Resource *resource, const Value *object,
                   void (*on_done)(void *context, const char *failure), void *context)
{
    const char *namespace = value_text_at(object, "metadata.namespace");
    namespace = !resource->namespaced ? "" : *namespace ? namespace : "default";
    Call *call = call_new(server, resource, namespace, value_text_at(object, "metadata.name"));
    call->given = value_copy(&call->arena, object);
    call->on_done = on_imported;
    call->context = arena_copy(&call->arena, &(Importer){on_done, context}, sizeof(Importer));
    call_schedule(call, call->collection ? import_object : refuse_unstored);
}
