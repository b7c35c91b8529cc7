/* kubectl delete */
#include "api/storage.h"
#include "control/documents.h"
#include "control/storage/claim_protection.h"
#include "plan/steps/verb.h"
#include "registry/deletion.h"

static bool parse_delete(const Parse *parse, Words arguments)
{
    if (parse->step->options[OPTION_FORCE] && flags_number(parse->step, OPTION_GRACE_PERIOD, 0) > 0)
        return parse_fail(parse, "--force and --grace-period greater than 0 cannot be specified together");
    return selection_parse(parse, arguments, NEEDS_NAMES);
}

static void patch_metadata(const Run *run, const Object *object, const char *key, Value *value)
{
    Value *patch = value_new(run->arena, VALUE_MAP);
    value_set(document_map(run->arena, patch, "metadata"), key, value);
    requests_patch(run->world, object, patch);
}

static void orphan_dependents(const Run *run, const Object *owner)
{
    for (Kind kind = 0; kind < KIND_OTHER; kind++) {
        Objects dependents = catalog_by_arrival(catalog_owned_by(run->world->catalog, kind, owner), run->arena);
        SPAN_EACH (dependent, dependents) {
            patch_metadata(run, *dependent, "ownerReferences", value_new(run->arena, VALUE_NULL));
            arena_reset(&run->world->scratch);
        }
    }
}

static void delete_pod(const Run *run, const Pod *pod)
{
    if (pod->is_mirror)
        run_remark(run, "%s stands for a static pod, which goes on running", lookup_name(run->arena, &pod->meta));
    else if (run->step->options[OPTION_FORCE])
        departure_force(run->world, pod, CAUSE_DELETION, "");
    else
        departure_remove(run->world, pod, CAUSE_DELETION, "");
}

static void delete_namespace(const Run *run, const Object *namespace)
{
    World *world = run->world;
    for (Kind kind = 0; kind < KIND_OTHER; kind++) {
        Objects objects = catalog_by_arrival(catalog_in_namespace(world->catalog, kind, namespace->name), run->arena);
        SPAN_EACH (object, objects) {
            if (kind == KIND_POD)
                departure_remove(world, (const Pod *)*object, CAUSE_OWNER_DELETED, "with its namespace");
            else
                world_remove(world, *object);
            arena_reset(&world->scratch);
        }
    }
    world_remove(world, namespace);
}

static bool is_protected(const Catalog *catalog, const Object *object, Arena *arena)
{
    if (object->kind == KIND_CLAIM)
        return claim_is_in_use(catalog, object, arena);
    const Volume *volume = object->kind == KIND_VOLUME ? (const Volume *)object : NULL;
    return volume && catalog_get(catalog, KIND_CLAIM, volume->claim_namespace, volume->claim_name);
}

static bool delete_object(const Run *run, const Object *object)
{
    const char *cascade = run->step->options[OPTION_CASCADE];
    const char *refusal = deletion_refusal(kind_resource(object->kind), object->name);
    if (refusal)
        return run_fail(run, "%s: %s", lookup_name(run->arena, object), refusal);
    if (cascade && (g_str_equal(cascade, "orphan") || g_str_equal(cascade, "false")))
        orphan_dependents(run, object);
    if (object->kind == KIND_NAMESPACE) {
        delete_namespace(run, object);
    } else if (object->kind == KIND_POD) {
        delete_pod(run, (const Pod *)object);
    } else if (is_protected(run->world->catalog, object, run->arena)) {
        patch_metadata(run, object, "deletionTimestamp",
                       value_new_text(run->arena, instant_format(run->arena, run->world->now)));
        run_remark(run, "%s stays Terminating while it is in use", lookup_name(run->arena, object));
    } else {
        world_remove(run->world, object);
    }
    return true;
}

static bool delete_each(const Run *run, Objects objects, bool pods)
{
    SPAN_EACH (listed, objects) {
        const Object *object = catalog_get(run->world->catalog, (*listed)->kind, (*listed)->namespace, (*listed)->name);
        if (object && (object->kind == KIND_POD) == pods && !delete_object(run, object))
            return false;
        arena_reset(&run->world->scratch);
    }
    return true;
}

/* Pods go first: once its owner is gone, a pod would be taken for one whose owner the input lacks, and be replaced. */
static bool run_delete(const Run *run)
{
    Objects objects;
    return lookup_selected(run, &objects) && delete_each(run, objects, true) && delete_each(run, objects, false);
}

const StepVerb delete_verb = {
    "delete",
    "TYPE NAME..., or TYPE with -l SELECTOR or --all",
    TAKES(SELECTOR) | TAKES(FIELD_SELECTOR) | TAKES(ALL) | TAKES(ALL_NAMESPACES) | TAKES_FILES | TAKES(CASCADE) |
        TAKES(FORCE) | TAKES(GRACE_PERIOD) | TAKES(IGNORE_NOT_FOUND),
    parse_delete,
    run_delete,
};
