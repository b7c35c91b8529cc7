#include "agent/life/recipe.h"

#include "api/container.h"
#include "api/well_known.h"
#include "base/table.h"

/* Every pod mounts it, and a controller gives one to every namespace. */

static const struct {
    const char *name, *field;
} probe_kinds[] = {
    [PROBE_STARTUP] = {"Startup", "startupProbe"},
    [PROBE_LIVENESS] = {"Liveness", "livenessProbe"},
    [PROBE_READINESS] = {"Readiness", "readinessProbe"},
};

static const char *const pod_fields[] = {"restartPolicy", "hostNetwork", "terminationGracePeriodSeconds",
                                         "activeDeadlineSeconds", NULL};
static const char *const container_fields[] = {"name",
                                               "image",
                                               "imagePullPolicy",
                                               "restartPolicy",
                                               "lifecycle",
                                               "startupProbe",
                                               "livenessProbe",
                                               "readinessProbe",
                                               "ports",
                                               "resizePolicy",
                                               "terminationMessagePolicy",
                                               NULL};

static Table interned;

const char *probe_name(ProbeKind kind)
{
    return probe_kinds[kind].name;
}

Duration recipe_seconds(const Value *seconds, int64_t fallback)
{
    const int64_t century = 100L * 366 * 24 * 3600, count = value_int(seconds, fallback);
    return CLAMP(count, 0, century) * INSTANT_SECOND;
}

const Value *recipe_status_of(const ContainerRecipe *container, const Value *status)
{
    const char *list = container->role == ROLE_MAIN ? "containerStatuses" : "initContainerStatuses";
    return value_find(value_get(status, list), "name", container->name);
}

static Value *pick(Arena *arena, const Value *map, const char *const *fields)
{
    Value *picked = value_new(arena, VALUE_MAP);
    for (; *fields; fields++) {
        const Value *member = value_get(map, *fields);
        if (member)
            value_add(picked, *fields, value_alias(arena, member));
    }
    return picked;
}

static void note_key(Arena *arena, Value *owner, Need need)
{
    Value *noted = value_append(value_ensure(arena, owner, "needs", VALUE_LIST), value_new(arena, VALUE_MAP));
    value_set_bool(arena, noted, "secret", need.is_secret);
    value_set_text(arena, noted, "name", need.name);
    value_set_text(arena, noted, "key", need.key);
    value_set_text(arena, noted, "volume", need.volume);
}

static void note_reference(Arena *arena, Value *owner, const Value *reference, bool is_secret, const char *volume)
{
    const char *name = value_text(value_get(reference, "secretName") ?: value_get(reference, "name"));
    if (!*name || value_bool(value_get(reference, "optional"), false) || g_str_equal(name, ROOT_CA_CONFIG_MAP))
        return;
    note_key(arena, owner, (Need){is_secret, name, value_text_at(reference, "key"), volume});
    VALUE_EACH (item, value_get(reference, "items"))
        note_key(arena, owner, (Need){is_secret, name, value_text_at(item, "key"), volume});
}

static void note_source(Arena *arena, Value *owner, const Value *source, const char *volume)
{
    VALUE_EACH (reference, value_is(source, VALUE_MAP) ? source : NULL) {
        bool is_secret = g_str_has_prefix(reference->key, "secret");
        if (is_secret || g_str_has_prefix(reference->key, "configMap"))
            note_reference(arena, owner, reference, is_secret, volume);
    }
}

static bool probes_name_variables(const Value *container)
{
    for (ProbeKind kind = 0; kind < PROBE_KINDS; kind++) {
        VALUE_EACH (word, value_at(value_get(container, probe_kinds[kind].field), "exec.command")) {
            if (strstr(value_text(word), "$("))
                return true;
        }
    }
    return false;
}

static void distil_containers(Arena *arena, Value *essence, const Value *spec, const char *list)
{
    VALUE_EACH (container, value_get(spec, list)) {
        Value *kept = pick(arena, container, container_fields);
        value_append(value_ensure(arena, essence, list, VALUE_LIST), kept);
        if (value_get(container, "env") && probes_name_variables(container))
            value_add(kept, "env", value_alias(arena, value_get(container, "env")));
        VALUE_EACH (source, value_get(container, "envFrom"))
            note_source(arena, kept, source, "");
        VALUE_EACH (variable, value_get(container, "env"))
            note_source(arena, kept, value_get(variable, "valueFrom"), "");
    }
}

/* Leaves out all that differs between replicas, such as the name of the volume that holds their token. */
static Value *distil(Arena *arena, const Value *spec)
{
    Value *essence = pick(arena, spec, pod_fields);
    distil_containers(arena, essence, spec, "initContainers");
    distil_containers(arena, essence, spec, "containers");
    VALUE_EACH (volume, value_get(spec, "volumes")) {
        const char *name = value_text_at(volume, "name");
        note_source(arena, essence, volume, name);
        VALUE_EACH (source, value_at(volume, "projected.sources"))
            note_source(arena, essence, source, name);
    }
    return essence;
}

static Needs read_needs(Arena *arena, const Value *owner)
{
    Needs needs = {0};
    VALUE_EACH (need, value_get(owner, "needs"))
        span_append(arena, needs,
                    (Need){value_bool(value_get(need, "secret"), false), value_text_at(need, "name"),
                           value_text_at(need, "key"), value_text_at(need, "volume")});
    return needs;
}

static Probe read_probe(const Value *spec, Duration grace)
{
    return (Probe){
        .spec = spec,
        .delay = recipe_seconds(value_get(spec, "initialDelaySeconds"), 0),
        .period = recipe_seconds(value_get(spec, "periodSeconds"), 0) ?: 10 * INSTANT_SECOND,
        .timeout = recipe_seconds(value_get(spec, "timeoutSeconds"), 0) ?: INSTANT_SECOND,
        .grace = recipe_seconds(value_get(spec, "terminationGracePeriodSeconds"), 0) ?: grace,
        .successes = (int32_t)value_int(value_get(spec, "successThreshold"), 1),
        .failures = (int32_t)value_int(value_get(spec, "failureThreshold"), 3),
    };
}

static Hook read_hook(const Value *handler)
{
    const Value *sleep = value_get(handler, "sleep");
    return (Hook){sleep ? NULL : handler, recipe_seconds(value_get(sleep, "seconds"), 0)};
}

static void read_container(Recipe *recipe, const Value *spec, Role role)
{
    const Value *pull = value_get(spec, "imagePullPolicy");
    ContainerRecipe container = {
        .name = value_text_at(spec, "name"),
        .image = symbol_in(&recipe->arena, value_text_at(spec, "image")),
        .role = role,
        .pull = value_text_is(pull, "Always")  ? PULL_ALWAYS
                : value_text_is(pull, "Never") ? PULL_NEVER
                                               : PULL_IF_ABSENT,
        .spec = spec,
        .hooks = {read_hook(value_at(spec, "lifecycle.postStart")), read_hook(value_at(spec, "lifecycle.preStop"))},
        .needs = read_needs(&recipe->arena, spec),
    };
    for (ProbeKind kind = 0; kind < PROBE_KINDS; kind++)
        container.probes[kind] = read_probe(value_get(spec, probe_kinds[kind].field), recipe->grace);
    span_append(&recipe->arena, recipe->containers, container);
}

static void read_recipe(Recipe *recipe, const Value *essence)
{
    const Value *restart = value_get(essence, "restartPolicy");
    recipe->restart = value_text_is(restart, "Never")       ? RESTART_NEVER
                      : value_text_is(restart, "OnFailure") ? RESTART_ON_FAILURE
                                                            : RESTART_ALWAYS;
    recipe->has_host_network = value_bool(value_get(essence, "hostNetwork"), false);
    recipe->grace = recipe_seconds(value_get(essence, "terminationGracePeriodSeconds"), 30);
    recipe->deadline = recipe_seconds(value_get(essence, "activeDeadlineSeconds"), 0);
    recipe->needs = read_needs(&recipe->arena, essence);
    VALUE_EACH (spec, value_get(essence, "initContainers"))
        read_container(recipe, spec, container_is_sidecar(spec) ? ROLE_SIDECAR : ROLE_INIT);
    recipe->n_init = recipe->containers.n;
    VALUE_EACH (spec, value_get(essence, "containers"))
        read_container(recipe, spec, ROLE_MAIN);
}

static bool has_essence(const void *recipe, const void *essence)
{
    return packed_equal(((const Recipe *)recipe)->essence, *(const Packed *)essence);
}

const Recipe *recipe_new(const Value *spec)
{
    g_auto(Arena) scratch = {0};
    Packed essence = packed_new(&scratch, distil(&scratch, spec));
    uint64_t hash = packed_hash(essence);
    const Recipe *known = table_find(&interned, hash, has_essence, &essence);
    if (known)
        return recipe_ref(known);

    Recipe *recipe = g_new0(Recipe, 1);
    recipe->refs = 1;
    recipe->essence = packed_copy(&recipe->arena, essence);
    read_recipe(recipe, packed_open(&recipe->arena, recipe->essence));
    table_add(&interned, hash, recipe);
    return recipe;
}

const Recipe *recipe_ref(const Recipe *recipe)
{
    ((Recipe *)recipe)->refs++;
    return recipe;
}

void recipe_unref(const Recipe *recipe)
{
    Recipe *last = (Recipe *)recipe;
    if (!last || --last->refs > 0)
        return;
    table_remove(&interned, packed_hash(last->essence), last);
    arena_clear(&last->arena);
    g_free(last);
}
