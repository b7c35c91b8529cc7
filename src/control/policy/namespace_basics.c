/* Gives each namespace what its pods need: the ServiceAccount default, and the cluster's root certificate. */
#include "api/well_known.h"
#include "control/controller.h"
#include "control/documents.h"

static void reconcile_account(Pass *pass, const Object *namespace)
{
    if (!namespace || namespace->deleted ||
        catalog_find(pass->catalog, KIND_SERVICE_ACCOUNT, namespace->name, DEFAULT_ACCOUNT))
        return;
    pass_create(pass, KIND_SERVICE_ACCOUNT,
                document_new(pass->arena, KIND_SERVICE_ACCOUNT, namespace->name, DEFAULT_ACCOUNT, NULL), 1);
}

static void reconcile_root_ca(Pass *pass, const Object *namespace)
{
    if (!namespace || namespace->deleted)
        return;
    Arena *arena = pass->arena;
    Value *data = value_new(arena, VALUE_MAP);
    value_set_text(arena, data, "ca.crt", pass->control->timings.root_ca);
    const Object *map = catalog_find(pass->catalog, KIND_CONFIG_MAP, namespace->name, ROOT_CA_CONFIG_MAP);
    if (map) {
        Value *changes = document_map_patch(arena, value_get(object_document(arena, map), "data"), data);
        /* With no certificate to give, it must not wipe out one that is there. */
        if (changes->first && *pass->control->timings.root_ca)
            value_set(pass_patch(pass, map), "data", changes);
        return;
    }
    Value *document = document_new(arena, KIND_CONFIG_MAP, namespace->name, ROOT_CA_CONFIG_MAP, NULL);
    document_annotate(arena, document, "kubernetes.io/description",
                      "The certificates by which pods verify this cluster's API server.");
    value_set(document, "data", data);
    pass_create(pass, KIND_CONFIG_MAP, document, 1);
}

static void mark_namespace(Control *control, const Object *object, Duty duty)
{
    Symbol name = object->kind == KIND_NAMESPACE ? object->name : object->namespace;
    agenda_mark(control->agenda, (Key){KIND_NAMESPACE, SYMBOL_EMPTY, name, duty});
}

static void observe_for_account(Control *control, const Object *before, const Object *after)
{
    mark_namespace(control, after ? after : before, DUTY_MAIN);
}

static void observe_for_root_ca(Control *control, const Object *before, const Object *after)
{
    mark_namespace(control, after ? after : before, DUTY_ROOT_CA);
}

const Controller account_controller = {KIND_NAMESPACE, reconcile_account, observe_for_account,
                                       WATCH(KIND_NAMESPACE) | WATCH(KIND_SERVICE_ACCOUNT)};
const Controller root_ca_controller = {KIND_NAMESPACE, reconcile_root_ca, observe_for_root_ca,
                                       WATCH(KIND_NAMESPACE) | WATCH(KIND_CONFIG_MAP), DUTY_ROOT_CA};
