#include "agent/life/fittings.h"

#include "agent/life/state.h"

/* Each is a packed value. held is the very same as granted, unless a resize is under way. */
typedef struct {
    GBytes *mounts, *granted, *held;
    GBytes *ordered; /* While the runtime is at it. */
    Instant retry_at;
} Fitting;

struct Fittings {
    GBytes *request;
    Symbol objection, objection_message; /* To the request. */
    Symbol failure;                      /* Of the runtime, to follow what was granted. */
    Fitting containers[];
};

static GBytes *pack(const Value *value)
{
    g_auto(Arena) arena = {0};
    Packed packed = packed_new(&arena, value);
    return g_bytes_new(packed.bytes, packed.size);
}

static Value *unpack(Arena *arena, GBytes *bytes)
{
    Packed packed = {0};
    packed.bytes = g_bytes_get_data(bytes, &packed.size);
    return packed_open(arena, packed_copy(arena, packed));
}

/* Takes bytes, which may be NULL. */
static void replace(GBytes **place, GBytes *bytes)
{
    g_bytes_unref(*place);
    *place = bytes;
}

static Fitting *fitting_of(const Life *life, const Container *container)
{
    return life->fittings ? &life->fittings->containers[container - life->containers] : NULL;
}

static Value *spec_of(const Life *life, size_t i, const Value *pod)
{
    const ContainerRecipe *recipe = &life->recipe->containers.items[i];
    const char *list = recipe->role == ROLE_MAIN ? "spec.containers" : "spec.initContainers";
    return value_find(value_at(pod, list), "name", recipe->name);
}

static const Value *resources_in(Arena *arena, const Value *owner)
{
    return value_get(owner, "resources") ?: value_new(arena, VALUE_MAP);
}

static bool is_granted(const Life *life, size_t i, const Value *pod)
{
    g_auto(Arena) arena = {0};
    return value_equal(resources_in(&arena, spec_of(life, i, pod)),
                       unpack(&arena, life->fittings->containers[i].granted));
}

static void grant(Life *life, const Value *pod)
{
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < life->recipe->containers.n; i++) {
        if (!is_granted(life, i, pod))
            replace(&life->fittings->containers[i].granted, pack(resources_in(&arena, spec_of(life, i, pod))));
    }
}

void fittings_update(Life *life, const Value *pod)
{
    Fittings *fittings = life->fittings;
    if (!fittings)
        return;
    if (life_awaits_admission(life))
        grant(life, pod);
    bool is_content = true;
    for (size_t i = 0; i < life->recipe->containers.n; i++)
        is_content &= is_granted(life, i, pod);
    if (is_content) {
        replace(&fittings->request, NULL);
        text_keep(&fittings->objection, NULL);
        return;
    }
    g_auto(Arena) arena = {0};
    Value *request = value_copy(&arena, pod);
    value_remove(request, "status");
    replace(&fittings->request, pack(request));
}

static Value *describe_mounts(Arena *arena, const Value *container)
{
    Value *mounts = value_new(arena, VALUE_LIST);
    VALUE_EACH (wanted, value_get(container, "volumeMounts")) {
        Value *mount = value_append(mounts, value_new(arena, VALUE_MAP));
        value_set_text(arena, mount, "name", value_text_at(wanted, "name"));
        value_set_text(arena, mount, "mountPath", value_text_at(wanted, "mountPath"));
        if (value_bool(value_get(wanted, "readOnly"), false)) {
            bool is_recursive = value_text_is(value_get(wanted, "recursiveReadOnly"), "Enabled");
            value_set_bool(arena, mount, "readOnly", true);
            value_set_text(arena, mount, "recursiveReadOnly", is_recursive ? "Enabled" : "Disabled");
        }
    }
    return mounts;
}

void fittings_begin(Life *life, const Value *pod)
{
    g_auto(Arena) arena = {0};
    life->fittings = g_malloc0(sizeof(Fittings) + life->recipe->containers.n * sizeof(Fitting));
    for (size_t i = 0; i < life->recipe->containers.n; i++) {
        const Value *spec = spec_of(life, i, pod);
        const Value *status = recipe_status_of(&life->recipe->containers.items[i], value_get(pod, "status"));
        GBytes *held = pack(value_get(status, "resources") ?: resources_in(&arena, spec));
        life->fittings->containers[i] = (Fitting){pack(describe_mounts(&arena, spec)), g_bytes_ref(held), held};
    }
    fittings_update(life, pod);
}

void fittings_free(Life *life)
{
    Fittings *fittings = life->fittings;
    if (!fittings)
        return;
    for (size_t i = 0; i < life->recipe->containers.n; i++) {
        const Fitting *fitting = &fittings->containers[i];
        GBytes *parts[] = {fitting->mounts, fitting->granted, fitting->held, fitting->ordered};
        for (size_t j = 0; j < G_N_ELEMENTS(parts); j++)
            g_bytes_unref(parts[j]);
    }
    g_bytes_unref(fittings->request);
    symbol_unref(fittings->objection);
    symbol_unref(fittings->objection_message);
    symbol_unref(fittings->failure);
    g_free(fittings);
}

/* The node's part. */

const Value *fittings_request(const Life *life, Arena *arena)
{
    bool asks = life->fittings && life->fittings->request && !life_is_undecided(life) && !life_is_ending(life);
    return asks ? unpack(arena, life->fittings->request) : NULL;
}

void fittings_grant(Life *life, const Value *request, Turn *turn)
{
    grant(life, request);
    fittings_update(life, request);
    life_notice(life, NULL, turn, false, "ResizeStarted", "Pod resize started");
}

void fittings_withhold(Life *life, bool is_for_good, const char *message, Turn *turn)
{
    const char *objection = is_for_good ? "Infeasible" : "Deferred";
    if (g_strcmp0(life->fittings->objection, objection) != 0)
        life_notice(life, NULL, turn, true, is_for_good ? "ResizeInfeasible" : "ResizeDeferred", "Pod resize %s: %s",
                    objection, message);
    text_keep(&life->fittings->objection, objection);
    text_keep(&life->fittings->objection_message, message);
}

const Value *fittings_as_granted(const Life *life, const Value *pod, Arena *arena)
{
    if (!life->fittings || !life->fittings->request)
        return pod;
    Value *copy = value_copy(arena, pod);
    for (size_t i = 0; i < life->recipe->containers.n; i++)
        value_set(spec_of(life, i, copy), "resources", unpack(arena, life->fittings->containers[i].granted));
    return copy;
}

/* The containers' part. */

void fittings_start(const Life *life, const Container *container)
{
    Fitting *fitting = fitting_of(life, container);
    if (!fitting)
        return;
    replace(&fitting->held, g_bytes_ref(fitting->granted));
    replace(&fitting->ordered, NULL);
}

static bool needs_restart(const ContainerRecipe *recipe, const Fitting *fitting, Arena *arena)
{
    const Value *held = unpack(arena, fitting->held), *granted = unpack(arena, fitting->granted);
    VALUE_EACH (policy, value_get(recipe->spec, "resizePolicy")) {
        const char *name = value_text_at(policy, "resourceName");
        const char *limit = arena_printf(arena, "limits.%s", name), *request = arena_printf(arena, "requests.%s", name);
        bool is_same = g_str_equal(value_text_at(held, limit), value_text_at(granted, limit)) &&
                       g_str_equal(value_text_at(held, request), value_text_at(granted, request));
        if (!is_same && value_text_is(value_get(policy, "restartPolicy"), "RestartContainer"))
            return true;
    }
    return false;
}

void fittings_decide(Life *life, Container *container, Turn *turn)
{
    Fitting *fitting = fitting_of(life, container);
    if (!fitting || fitting->held == fitting->granted || fitting->ordered || !turn_has_reached(turn, fitting->retry_at))
        return;
    if (needs_restart(container_recipe(life, container), fitting, turn->arena)) {
        container_stop(life, container, STOP_RESIZED, turn->now + life->recipe->grace, turn);
        return;
    }
    fitting->ordered = g_bytes_ref(fitting->granted);
    life_order(life, container, turn, (Order){ORDER_RESIZE_CONTAINER});
}

static bool is_resizing(const Life *life)
{
    for (size_t i = 0; i < life->recipe->containers.n; i++) {
        const Fitting *fitting = &life->fittings->containers[i];
        if (container_runs(&life->containers[i]) && fitting->held != fitting->granted)
            return true;
    }
    return false;
}

void fittings_hear(Life *life, const Container *container, const News *news, Turn *turn)
{
    Fitting *fitting = fitting_of(life, container);
    if (!fitting->ordered)
        return;
    text_keep(&life->fittings->failure, news->message);
    if (news->result == RESULT_SUCCESS) {
        replace(&fitting->held, g_steal_pointer(&fitting->ordered));
        if (!is_resizing(life))
            life_notice(life, NULL, turn, false, "ResizeCompleted", "Pod resize completed");
        return;
    }
    replace(&fitting->ordered, NULL);
    fitting->retry_at = turn->now + life->backoff->first;
    life_notice(life, container, turn, true, "ResizeError", "Pod resize error: %s", news->message);
}

/* The status. */

void fittings_describe(const Life *life, const Container *container, Arena *arena, Value *status)
{
    const Fitting *fitting = fitting_of(life, container);
    if (!fitting)
        return;
    Value *mounts = unpack(arena, fitting->mounts), *granted = unpack(arena, fitting->granted);
    if (value_first(mounts))
        value_add(status, "volumeMounts", mounts);
    if (!container->run.started)
        return;
    if (value_get(granted, "requests"))
        value_add(status, "allocatedResources", value_alias(arena, value_get(granted, "requests")));
    value_add(status, "resources", container_runs(container) ? unpack(arena, fitting->held) : granted);
}

Verdict fittings_judge(const Life *life, ConditionKind kind)
{
    const Fittings *fittings = life->fittings;
    if (kind == CONDITION_RESIZE_PENDING)
        return (Verdict){fittings->objection && !life_is_over(life), fittings->objection, fittings->objection_message};
    return (Verdict){is_resizing(life), fittings->failure ? "Error" : NULL, fittings->failure};
}
