#include "registry/registry.h"

#include "api/defaults/defaults.h"
#include "api/names.h"
#include "api/validation/validation.h"
#include "registry/admission.h"
#include "registry/prepare.h"
#include "registry/traits.h"

const char *registry_generate_name(const Request *request, Kind kind, const char *namespace, const char *prefix)
{
    return names_generate(request->arena, request->catalog, kind, namespace, prefix, request->rng);
}

static char hex_digit(uint8_t nibble)
{
    return (char)(nibble + (nibble < 10 ? '0' : 'a' - 10));
}

const char *registry_generate_uid(const Request *request)
{
    static const char form[] = "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx";
    uint64_t high = rng_next(request->rng), low = rng_next(request->rng);
    const uint64_t words[] = {GUINT64_TO_LE(low), GUINT64_TO_LE(high)};
    uint8_t bytes[sizeof words];
    memcpy(bytes, words, sizeof words);
    char digits[2 * sizeof words];
    for (size_t i = 0; i < sizeof words; i++) { /* With no table, so that the compiler makes all at once. */
        digits[2 * i] = hex_digit(bytes[i] & 15);
        digits[2 * i + 1] = hex_digit(bytes[i] >> 4);
    }
    char *uid = memcpy(arena_take(request->arena, sizeof form), form, sizeof form);
    memcpy(uid, digits, 8);
    memcpy(uid + 9, digits + 8, 4);
    memcpy(uid + 15, digits + 12, 3);
    memcpy(uid + 20, digits + 15, 3);
    memcpy(uid + 24, digits + 18, 12);
    return uid;
}

void registry_stamp(const Request *request, Value *metadata)
{
    Arena *arena = request->arena;
    if (!value_get(metadata, "uid"))
        value_set_text(arena, metadata, "uid", registry_generate_uid(request));
    if (!value_get(metadata, "creationTimestamp"))
        value_set_text(arena, metadata, "creationTimestamp", instant_format(arena, request->now));
}

static size_t count_errors(const Request *request)
{
    return request->faults->errors.n + (request->refusals ? request->refusals->errors.n : 0);
}

Symbol request_symbol(const Request *request, const char *text)
{
    return request->names ? g_hash_table_lookup(request->names, text) : symbol_find(text);
}

Request request_for_admission(const Request *request)
{
    Request admission = *request;
    if (request->refusals)
        admission.faults = request->refusals;
    return admission;
}

static void forget_history(Kind kind, Value *object, Value *metadata)
{
    static const char *const stamps[] = {"uid", "creationTimestamp", "generation", "deletionTimestamp",
                                         "deletionGracePeriodSeconds"};
    for (size_t i = 0; i < G_N_ELEMENTS(stamps); i++)
        value_remove(metadata, stamps[i]);
    if (kind != KIND_NODE)
        value_remove(object, "status");
}

static void stamp_new(const Request *request, Kind kind, const char *kind_name, Value *object)
{
    Arena *arena = request->arena;
    Value *metadata = value_ensure(arena, object, "metadata", VALUE_MAP);
    if (!request->keeps_status)
        forget_history(kind, object, metadata);
    const Value *prefix = value_get(metadata, "name") ? NULL : value_get(metadata, "generateName");
    if (prefix)
        value_set_text(arena, metadata, "name",
                       registry_generate_name(request, kind, value_text_at(metadata, "namespace"), value_text(prefix)));
    registry_stamp(request, metadata);
    if (kind == KIND_LIMIT_RANGE && !value_get(metadata, "name")) /* The one kind that needs no name. */
        value_set_text(arena, metadata, "name", registry_generate_uid(request));
    if (!value_get(metadata, "generation") && kind_has_trait(kind_name, TRAIT_COUNTS_GENERATIONS))
        value_set_int(arena, metadata, "generation", 1);
}

bool registry_create(const Request *request, const Resource *resource, Value *object)
{
    size_t errors = count_errors(request);
    const Request admission = request_for_admission(request);
    Kind kind = kind_named(resource->kind);
    stamp_new(request, kind, resource->kind, object);
    defaults_apply_resource(request->arena, resource, object);
    if (kind == KIND_POD)
        admission_complete_pod(&admission, object);
    else if (kind == KIND_CLAIM)
        admission_complete_claim(&admission, object);
    prepare_create(request, kind, object);
    validation_check_new(request->arena, resource, object, request->faults);
    if (count_errors(request) == errors)
        admission_check(&admission, kind, object, NULL);
    /* The store applies defaults once more, so a pod's own requests take in what a LimitRange gave its containers. */
    if (kind == KIND_POD && value_at(object, "spec.resources"))
        defaults_apply(request->arena, kind, object);
    return count_errors(request) == errors;
}

const Object *registry_create_replica(const Request *request, const Object *model, ReplicaIdentity *identity)
{
    if (!validation_accepts_replica(model, identity))
        return NULL;
    identity->uid = symbol_new(registry_generate_uid(request));
    const Object *replica = replica_new(model, identity);
    symbol_unref(identity->uid);
    return replica;
}

static void inherit(Arena *arena, Value *map, const Value *old, const char *key, bool may_be_given)
{
    const Value *before = value_get(old, key);
    if (may_be_given && value_get(map, key))
        return;
    if (before)
        value_set(map, key, value_copy(arena, before));
    else
        value_remove(map, key);
}

static void inherit_history(const Request *request, Value *object, const Value *old)
{
    Arena *arena = request->arena;
    Value *metadata = value_ensure(arena, object, "metadata", VALUE_MAP);
    const Value *old_metadata = value_get(old, "metadata");
    inherit(arena, metadata, old_metadata, "uid", false);
    inherit(arena, metadata, old_metadata, "creationTimestamp", false);
    inherit(arena, metadata, old_metadata, "generation", false);
    inherit(arena, metadata, old_metadata, "deletionTimestamp", request->keeps_status);
    inherit(arena, metadata, old_metadata, "deletionGracePeriodSeconds", request->keeps_status);
    inherit(arena, object, old, "status", request->keeps_status);
}

void registry_count_generation(Arena *arena, const Resource *resource, Value *object, const Value *old)
{
    static const char *const wishes[] = {"spec", "template", "webhooks", "endpoints", "ports"};
    /* A Deployment hands its annotations on to its ReplicaSets, and a slice's labels say whose it is. */
    const char *counted = g_str_equal(resource->kind, "Deployment")      ? "metadata.annotations"
                          : g_str_equal(resource->kind, "EndpointSlice") ? "metadata.labels"
                                                                         : NULL;
    bool changed = counted && !value_equal(value_at(object, counted), value_at(old, counted));
    for (size_t i = 0; i < G_N_ELEMENTS(wishes); i++)
        changed = changed || !value_equal(value_get(object, wishes[i]), value_get(old, wishes[i]));
    int64_t generation = value_int(value_at(old, "metadata.generation"), 0);
    if (changed && kind_has_trait(resource->kind, TRAIT_COUNTS_GENERATIONS) && generation < INT64_MAX)
        value_set_int(arena, value_get(object, "metadata"), "generation", generation + 1);
}

/* Another server may have stored it. It is completed as the new version is, so that only real changes differ. */
static const Value *complete_old(const Request *request, const Resource *resource, const Value *stored)
{
    Value *old = value_copy(request->arena, stored);
    defaults_apply_resource(request->arena, resource, old);
    if (kind_named(resource->kind) == KIND_POD)
        admission_complete_pod_update(request, old, stored);
    return old;
}

bool registry_update(const Request *request, const Resource *resource, Value *object, const Value *old)
{
    size_t errors = count_errors(request);
    const Request admission = request_for_admission(request);
    Kind kind = kind_named(resource->kind);
    old = complete_old(request, resource, old);
    inherit_history(request, object, old);
    if (g_str_equal(resource->kind, "CertificateSigningRequest")) /* What was asked for stays what is approved. */
        inherit(request->arena, object, old, "spec", false);
    defaults_apply_resource(request->arena, resource, object);
    if (kind == KIND_POD)
        admission_complete_pod_update(request, object, old);
    prepare_update(request, kind, object, old);
    registry_count_generation(request->arena, resource, object, old);
    validation_check_update(request->arena, resource, object, old, request->faults);
    if (count_errors(request) == errors)
        admission_check(&admission, kind, object, old);
    return count_errors(request) == errors;
}

void registry_taint_new_node(Arena *arena, Value *node)
{
    Value *taints = value_ensure(arena, value_ensure(arena, node, "spec", VALUE_MAP), "taints", VALUE_LIST);
    VALUE_EACH (taint, taints) {
        if (value_text_is(value_get(taint, "key"), TAINT_NOT_READY) &&
            value_text_is(value_get(taint, "effect"), "NoSchedule"))
            return;
    }
    Value *taint = value_append(taints, value_new(arena, VALUE_MAP));
    value_set_text(arena, taint, "key", TAINT_NOT_READY);
    value_set_text(arena, taint, "effect", "NoSchedule");
}
