#include "registry/deletion.h"

#include "api/policy.h"
#include "api/validation/rule.h"
#include "api/well_known.h"
#include "registry/traits.h"

/* A hundred years: any longer, and the deadline could not be written as a time. */
#define LONGEST_GRACE ((int64_t)100 * 365 * 24 * 3600)

void deletion_check_options(const Value *options, Faults *faults)
{
    g_auto(Arena) arena = {0};
    const Checker checker = {.arena = &arena, .faults = faults, .object = options};
    const Field *policy = FIELD(&(Field){.value = options}, "propagationPolicy");
    if (policy->value && value_get(options, "orphanDependents"))
        refuse(&checker, policy, "orphanDependents and deletionPropagation cannot be both set");
    check_rule(&checker, policy, &(Rule){CHOICES("Foreground", "Background", "Orphan")});
}

static bool is_namespace(const Resource *resource)
{
    return g_str_equal(resource->kind, "Namespace");
}

const char *deletion_refusal(const Resource *resource, const char *name)
{
    if (is_namespace(resource) && g_strv_contains(WORDS("default", "kube-system", "kube-public"), name))
        return "this namespace may not be deleted";
    if (g_str_equal(resource->kind, "PriorityClass") && priority_class_built_in(name))
        return "this is a system priority class and cannot be deleted";
    return NULL;
}

static Value *find_finalizer(const Value *metadata, const char *name)
{
    VALUE_EACH (finalizer, value_get(metadata, "finalizers")) {
        if (value_text_is(finalizer, name))
            return finalizer;
    }
    return NULL;
}

static void set_finalizer(Arena *arena, Value *metadata, const char *name, bool is_wanted)
{
    Value *present = find_finalizer(metadata, name);
    if (is_wanted && !present)
        value_append(value_ensure(arena, metadata, "finalizers", VALUE_LIST), value_new_text(arena, name));
    else if (present && !is_wanted)
        value_unlink(value_get(metadata, "finalizers"), present);
}

/* The request decides; failing that the object's own finalizers, and then its kind. */
static const char *propagation(const Resource *resource, const Value *metadata, const Value *options)
{
    const Value *orphans = value_get(options, "orphanDependents"), *policy = value_get(options, "propagationPolicy");
    if (orphans)
        return value_bool(orphans, false) ? "Orphan" : "Background";
    if (policy)
        return value_text(policy);
    if (find_finalizer(metadata, FINALIZER_FOREGROUND))
        return "Foreground";
    return find_finalizer(metadata, FINALIZER_ORPHAN) || kind_has_trait(resource->kind, TRAIT_DELETE_ORPHANS)
               ? "Orphan"
               : "Background";
}

static void instruct_collector(Arena *arena, const Resource *resource, Value *metadata, const Value *options)
{
    if (g_str_equal(resource->kind, "Event")) /* The garbage collector does not watch them. */
        return;
    const char *policy = propagation(resource, metadata, options);
    set_finalizer(arena, metadata, FINALIZER_ORPHAN, g_str_equal(policy, "Orphan"));
    set_finalizer(arena, metadata, FINALIZER_FOREGROUND, g_str_equal(policy, "Foreground"));
}

static void mark(Arena *arena, Value *metadata, Instant deadline, int64_t grace)
{
    int64_t generation = value_int(value_get(metadata, "generation"), 0);
    if (!value_get(metadata, "deletionTimestamp") && generation > 0 && generation < INT64_MAX)
        value_set_int(arena, metadata, "generation", generation + 1);
    value_set_text(arena, metadata, "deletionTimestamp", instant_format(arena, deadline));
    value_set_int(arena, metadata, "deletionGracePeriodSeconds", grace);
}

static int64_t sane_grace(int64_t seconds)
{
    return seconds < 0 ? 1 : MIN(seconds, LONGEST_GRACE);
}

/* A pod that runs nowhere has nothing to stop. */
static int64_t first_grace(const Value *pod, const Value *asked)
{
    const Value *phase = value_at(pod, "status.phase");
    if (!value_at(pod, "spec.nodeName") || value_text_is(phase, "Succeeded") || value_text_is(phase, "Failed"))
        return 0;
    return sane_grace(value_int(asked, value_int(value_at(pod, "spec.terminationGracePeriodSeconds"), 0)));
}

/* The shorter grace counts from the first request. Only an explicit 0 ends it without the node's word. */
static void shorten_grace(const Request *request, Value *metadata, int64_t grace, int64_t shorter)
{
    Instant deadline = value_instant(value_get(metadata, "deletionTimestamp")) - (grace - shorter) * INSTANT_SECOND;
    bool is_over = deadline < request->now;
    mark(request->arena, metadata, is_over ? request->now : deadline, is_over ? MIN(shorter, 1) : shorter);
}

static int64_t grace_of(const Value *metadata)
{
    return sane_grace(value_int(value_get(metadata, "deletionGracePeriodSeconds"), 0));
}

static bool has_finalizers(const Value *holder)
{
    return value_first(value_get(holder, "finalizers"));
}

static Deletion begin_gracefully(const Request *request, const Resource *resource, Value *pod, const Value *options)
{
    Value *metadata = value_get(pod, "metadata");
    const Value *asked = value_get(options, "gracePeriodSeconds");
    if (value_get(metadata, "deletionTimestamp")) {
        int64_t grace = grace_of(metadata), shorter = sane_grace(value_int(asked, grace));
        if (shorter >= grace)
            return DELETION_MARKS;
        shorten_grace(request, metadata, grace, shorter);
    } else {
        int64_t grace = first_grace(pod, asked);
        mark(request->arena, metadata, instant_after(request->now, grace), grace);
    }
    instruct_collector(request->arena, resource, metadata, options);
    return deletion_is_due(resource, pod) ? DELETION_MARKS_REMOVES : DELETION_MARKS;
}

static void terminate_namespace(const Request *request, Value *namespace)
{
    Arena *arena = request->arena;
    value_set_text(arena, value_get(namespace, "metadata"), "deletionTimestamp", instant_format(arena, request->now));
    value_set_text(arena, value_ensure(arena, namespace, "status", VALUE_MAP), "phase", "Terminating");
}

Deletion deletion_begin(const Request *request, const Resource *resource, Value *object, const Value *options)
{
    Value *metadata = value_get(object, "metadata");
    Instant deleted = value_instant(value_get(metadata, "deletionTimestamp"));
    if (g_str_equal(resource->kind, "Pod") && (!deleted || grace_of(metadata) > 0))
        return begin_gracefully(request, resource, object, options);
    instruct_collector(request->arena, resource, metadata, options);
    if (is_namespace(resource)) {
        if (!deleted)
            terminate_namespace(request, object);
        return deletion_is_due(resource, object) ? DELETION_MARKS_REMOVES : DELETION_MARKS;
    }
    if (!has_finalizers(metadata))
        return DELETION_REMOVES;
    mark(request->arena, metadata, deleted ? MIN(deleted, request->now) : request->now, 0);
    return DELETION_MARKS;
}

bool deletion_is_due(const Resource *resource, const Value *object)
{
    const Value *metadata = value_get(object, "metadata");
    return value_get(metadata, "deletionTimestamp") && grace_of(metadata) == 0 && !has_finalizers(metadata) &&
           !(is_namespace(resource) && has_finalizers(value_get(object, "spec")));
}
