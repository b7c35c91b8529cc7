#include "plan/capacity/growth.h"

#include "control/documents.h"
#include "plan/outcome_parts.h"

static const CatalogList *neighbours(const Growth *growth)
{
    return catalog_in_namespace(growth->world->catalog, KIND_POD, growth->key.namespace);
}

Growth growth_start(World *world, Key key, const Pod *model)
{
    Growth growth = {world, key, model};
    CATALOG_EACH (Object, pod, neighbours(&growth))
        growth.last_given = MAX(growth.last_given, pod->serial);
    return growth;
}

void growth_clear(Growth *growth)
{
    while (growth->marks > 0)
        growth_take_back(growth);
    arena_clear(&growth->arena);
}

static bool is_replica(const Growth *growth, const Pod *pod)
{
    const Pod *model = growth->model;
    if (!model)
        return key_equal(outcome_top_owner(growth->world->catalog, key_of_owner(&pod->meta)), growth->key);
    return pod->spec == model->spec && pod->meta.labels == model->meta.labels &&
           pod->meta.owner.name == model->meta.owner.name;
}

Pods growth_running(const Growth *growth, Arena *arena)
{
    Pods running = {0};
    CATALOG_EACH (Pod, pod, neighbours(growth)) {
        if (pod->meta.serial > growth->last_given && pod->ready && pod_is_active(pod) && is_replica(growth, pod))
            span_append(arena, running, pod);
    }
    return running;
}

const Pod *growth_waiting(const Growth *growth)
{
    const Pod *newest = NULL;
    CATALOG_EACH (Pod, pod, catalog_on_node(growth->world->catalog, KIND_POD, SYMBOL_EMPTY)) {
        if (pod->meta.namespace == growth->key.namespace && pod_is_active(pod) && is_replica(growth, pod) &&
            (!newest || pod->meta.serial > newest->meta.serial))
            newest = pod;
    }
    return newest;
}

static void scale_up(Growth *growth, int64_t count)
{
    Key key = growth->key;
    const Workload *workload = catalog_get(growth->world->catalog, key.kind, key.namespace, key.name);
    if (!workload)
        return;
    Value *patch = value_new(&growth->arena, VALUE_MAP);
    value_set_int(&growth->arena, document_map(&growth->arena, patch, "spec"), "replicas", workload->replicas + count);
    requests_patch(growth->world, &workload->meta, patch);
}

static void add_copies(Growth *growth, int64_t count)
{
    const char *prefix = arena_printf(&growth->arena, "%s-", growth->key.name);
    for (int64_t i = 0; i < count && !growth->refusal; i++) {
        arena_reset(&growth->world->scratch);
        const char *refusal = requests_create_replica(growth->world, growth->model, prefix, false);
        growth->refusal = refusal ? arena_printf(&growth->arena, "cannot create a pod: %s", refusal) : NULL;
    }
}

void growth_try(Growth *growth, int64_t count)
{
    arena_reset(&growth->arena);
    growth->refusal = NULL;
    growth->marks++;
    world_mark(growth->world);
    (growth->model ? add_copies : scale_up)(growth, count);
    world_settle(growth->world);
}

void growth_take_back(Growth *growth)
{
    growth->marks--;
    world_undo(growth->world);
}

/* How many of count more come to run. They stay only if all do. */
static int64_t add(Growth *growth, int64_t count)
{
    growth_try(growth, count);
    int64_t fitted = (int64_t)growth_running(growth, &growth->arena).n - growth->added;
    /* A Deployment that is stuck in a rollout grows by pods of its old template too, which prove nothing. */
    if (growth->key.kind == KIND_DEPLOYMENT && growth_waiting(growth))
        fitted = MIN(fitted, count - 1);
    if (fitted < count) {
        growth_take_back(growth);
        return MAX(fitted, 0);
    }
    growth->added += count;
    return count;
}

/* The step doubles, so the work follows the answer and not the bound. A step that fails tells how many fit, but they
 * need not be the first ones, as a StatefulSet's replicas differ: so that many are tried anew, and then halves. */
bool growth_fill(Growth *growth, int64_t most)
{
    bool has_failed = false;
    for (int64_t step = 1; growth->added < most;) {
        step = MIN(step, most - growth->added);
        int64_t fitted = add(growth, step);
        bool fits = fitted == step;
        if (fits)
            step = has_failed ? 1 : 2 * step;
        else if (step == 1)
            return false;
        else
            step = MAX(has_failed ? MIN(fitted, step / 2) : fitted, 1);
        has_failed = !fits;
    }
    return true;
}
