#include "agent/life/status.h"

#include "agent/life/state.h"
#include "api/condition.h"
#include "base/hash.h"

#define REASON_GATES "ReadinessGatesNotReady"

static const char *const condition_types[] = {"PodReadyToStartContainers", "Initialized",  "Ready",
                                              "ContainersReady",           "PodScheduled", "PodResizePending",
                                              "PodResizeInProgress"};

static uint64_t digest_text(uint64_t digest, const Value *map, const char *key)
{
    const char *text = value_text(value_get(map, key));
    return hash_mix(digest, hash_bytes(text, strlen(text)));
}

static uint64_t digest_containers(uint64_t digest, const Value *statuses)
{
    VALUE_EACH (status, statuses) {
        const Value *state = value_first(value_get(status, "state"));
        bool is_ready = value_bool(value_get(status, "ready"), false);
        digest = hash_mix(digest, state && state->key ? *state->key : 0);
        digest = digest_text(digest_text(digest, state, "reason"), state, "message");
        digest = hash_mix(digest, value_int(value_get(status, "restartCount"), 0));
        digest = hash_mix(digest, 2 * is_ready + (is_ready || value_bool(value_get(status, "started"), false)));
    }
    return digest;
}

/* A server may give the amounts back in another order. */
static uint64_t digest_amounts(uint64_t digest, const Value *amounts)
{
    uint64_t sum = 0;
    VALUE_EACH (amount, value_is(amounts, VALUE_MAP) ? amounts : NULL)
        sum += digest_text(hash_bytes(amount->key, strlen(amount->key)), amounts, amount->key);
    return hash_mix(digest, sum);
}

static uint64_t digest_sizes(uint64_t digest, const Value *statuses)
{
    VALUE_EACH (status, statuses) {
        const Value *resources = value_get(status, "resources");
        if (value_first(resources))
            digest = digest_amounts(digest_amounts(digest, value_get(resources, "limits")),
                                    value_get(resources, "requests"));
    }
    return digest;
}

/* What older kubelets leave out does not count, or a copy of their cluster would be written all over again. */
StatusSummary status_summarize(const Value *status)
{
    const Value *phase = value_get(status, "phase");
    StatusSummary summary = {.is_final = value_text_is(phase, "Succeeded") || value_text_is(phase, "Failed")};
    uint64_t digest = digest_text(0, status, "phase");
    digest = digest_text(digest, status, "podIP");
    digest = hash_mix(digest, value_int(value_get(status, "observedGeneration"), 0) ?: 1);
    for (ConditionKind kind = 0; kind < CONDITION_KINDS; kind++) {
        const Value *condition = condition_find(status, condition_types[kind]);
        bool is_true = condition_is_true(condition);
        summary.truths[kind] = !condition ? TRUTH_UNSTATED : is_true ? TRUTH_TRUE : TRUTH_FALSE;
        if (kind == CONDITION_INITIALIZED || kind == CONDITION_CONTAINERS_READY)
            digest = hash_mix(digest, summary.truths[kind]);
        if (kind >= CONDITION_RESIZE_PENDING && is_true)
            summary.sizes = digest_text(digest_text(summary.sizes + kind, condition, "reason"), condition, "message");
        if (value_text_is(value_get(condition, "reason"), REASON_GATES))
            digest = digest_text(digest, condition, "message");
    }
    digest = digest_containers(digest, value_get(status, "initContainerStatuses"));
    summary.digest = digest_containers(digest, value_get(status, "containerStatuses"));
    summary.sizes = digest_sizes(summary.sizes, value_get(status, "initContainerStatuses"));
    summary.sizes = digest_sizes(summary.sizes, value_get(status, "containerStatuses"));
    return summary;
}

typedef struct {
    Arena *arena;
    const Life *life;
    const StatusSummary *stored;
    Instant now;
    Value *status;
} Draft;

static void put_text(const Draft *draft, Value *map, const char *key, const char *text)
{
    if (text)
        value_add(map, key, value_new_text(draft->arena, text));
}

static void put_instant(const Draft *draft, Value *map, const char *key, Instant instant)
{
    put_text(draft, map, key, instant ? instant_format(draft->arena, instant) : NULL);
}

static Value *put_map(const Draft *draft, Value *map, const char *key)
{
    return value_add(map, key, value_new(draft->arena, VALUE_MAP));
}

static Value *append_map(const Draft *draft, const char *list)
{
    return value_append(value_ensure(draft->arena, draft->status, list, VALUE_LIST),
                        value_new(draft->arena, VALUE_MAP));
}

/* Containers. */

static bool is_ready(const Life *life, const Container *container)
{
    if (container_recipe(life, container)->role == ROLE_INIT)
        return container_has_succeeded(container);
    return container_has_started(container) && container->probers[PROBE_READINESS].is_passing;
}

static void put_exit(const Draft *draft, Value *state, const Run *run)
{
    Value *terminated = put_map(draft, state, "terminated");
    value_set_int(draft->arena, terminated, "exitCode", run->exit_code);
    put_text(draft, terminated, "reason", run->reason);
    put_text(draft, terminated, "message", run->message);
    put_instant(draft, terminated, "startedAt", run->started);
    put_instant(draft, terminated, "finishedAt", run->finished);
    put_text(draft, terminated, "containerID", run->id);
}

static void put_waiting(const Draft *draft, Value *state, const Container *container)
{
    Value *waiting = put_map(draft, state, "waiting");
    const char *usual = draft->life->recipe->n_init ? "PodInitializing" : "ContainerCreating";
    put_text(draft, waiting, "reason", container->wait_reason ?: usual);
    put_text(draft, waiting, "message", container->wait_message);
}

/* kube-apiserver refuses every status in which a container leaves a final exit. So one that the node starts again all
 * the same must never show that exit as its state, */
static bool hides_exit(const Life *life, const Container *container)
{
    return !life_is_ending(life) && container->must_restart && run_is_final(life, container, &container->run);
}

/* and an init container that has shown it keeps it while it runs once more, in a new sandbox. NULL for any other. */
static const Run *standing_exit(const Life *life, const Container *container)
{
    const Run *run = container_runs(container) ? &container->previous : &container->run;
    return container_recipe(life, container)->role == ROLE_INIT && run_is_final(life, container, run) ? run : NULL;
}

/* Returns the run that goes before the state. */
static const Run *put_state(const Draft *draft, Value *state, const Container *container)
{
    static const Run never_run = {.exit_code = 137,
                                  .reason = "ContainerStatusUnknown",
                                  .message = "The container could not be located when the pod was terminated"};
    const Life *life = draft->life;
    const Run *standing = standing_exit(life, container);
    if (standing) {
        put_exit(draft, state, standing);
    } else if (container->stage == STAGE_POST_START) {
        put_waiting(draft, state, container);
    } else if (container_runs(container)) {
        put_instant(draft, put_map(draft, state, "running"), "startedAt", container->run.started);
    } else if (container->run.started && (!container->wait_reason || life->kill_at) && !hides_exit(life, container)) {
        put_exit(draft, state, &container->run);
    } else if (life_is_over(life) && life_was_initialized(life)) {
        put_exit(draft, state, &never_run);
    } else {
        put_waiting(draft, state, container);
        return &container->run;
    }
    return &container->previous;
}

static void put_container(const Draft *draft, const Container *container)
{
    const ContainerRecipe *recipe = container_recipe(draft->life, container);
    Value *status = append_map(draft, recipe->role == ROLE_MAIN ? "containerStatuses" : "initContainerStatuses");
    put_text(draft, status, "name", recipe->name);
    const Run *last = put_state(draft, put_map(draft, status, "state"), container);
    if (last->started)
        put_exit(draft, put_map(draft, status, "lastState"), last);
    value_set_bool(draft->arena, status, "ready", is_ready(draft->life, container));
    value_set_int(draft->arena, status, "restartCount", container->restarts);
    put_text(draft, status, "image", container->run.image ?: container->image);
    put_text(draft, status, "imageID", container->run.started ? container->image_id ?: "" : "");
    put_text(draft, status, "containerID", container->run.id);
    value_set_bool(draft->arena, status, "started", container_has_started(container));
    fittings_describe(draft->life, container, draft->arena, status);
}

/* Conditions. */

static void put_condition(const Draft *draft, ConditionKind kind, Verdict verdict)
{
    Arena *arena = draft->arena;
    Truth truth = verdict.is_true ? TRUTH_TRUE : TRUTH_FALSE;
    Value *condition = append_map(draft, "conditions");
    put_text(draft, condition, "type", condition_types[kind]);
    put_text(draft, condition, "status", truth_name(truth));
    value_set_int(arena, condition, "observedGeneration", draft->life->pod->meta.generation);
    if (draft->stored->truths[kind] != truth)
        put_instant(draft, condition, "lastTransitionTime", draft->now);
    put_text(draft, condition, "reason", verdict.reason);
    put_text(draft, condition, "message", verdict.message);
    if (!verdict.reason)
        value_add(condition, "reason", value_new(arena, VALUE_NULL));
    if (!verdict.message)
        value_add(condition, "message", value_new(arena, VALUE_NULL));
}

static const char *append_name(const Draft *draft, const char *names, size_t container)
{
    const char *name = draft->life->recipe->containers.items[container].name;
    return names ? arena_printf(draft->arena, "%s %s", names, name) : name;
}

static Verdict judge_initialization(const Draft *draft)
{
    const Life *life = draft->life;
    const char *names = NULL;
    for (size_t i = 0; i < life->recipe->n_init; i++) {
        bool is_sidecar = life->recipe->containers.items[i].role == ROLE_SIDECAR;
        if (i >= life->n_initialized || (is_sidecar && !container_has_started(&life->containers[i])))
            names = append_name(draft, names, i);
    }
    if (life_was_initialized(life))
        return (Verdict){true, life->end == PHASE_SUCCEEDED ? "PodCompleted" : NULL};
    return (Verdict){false, "ContainersNotInitialized",
                     arena_printf(draft->arena, "containers with incomplete status: [%s]", names)};
}

static Verdict judge_containers(const Draft *draft)
{
    const Life *life = draft->life;
    if (life_is_over(life))
        return (Verdict){false, life->end == PHASE_SUCCEEDED ? "PodCompleted" : "PodFailed"};
    const char *names = NULL;
    for (size_t i = 0; i < life->recipe->containers.n; i++) {
        if (life->recipe->containers.items[i].role != ROLE_INIT && !is_ready(life, &life->containers[i]))
            names = append_name(draft, names, i);
    }
    if (!names)
        return (Verdict){true};
    return (Verdict){false, "ContainersNotReady",
                     arena_printf(draft->arena, "containers with unready status: [%s]", names)};
}

static void put_passing_condition(const Draft *draft, ConditionKind kind, Verdict verdict)
{
    if (verdict.is_true) {
        put_condition(draft, kind, verdict);
    } else if (draft->stored->truths[kind] != TRUTH_UNSTATED) {
        Value *condition = append_map(draft, "conditions");
        put_text(draft, condition, "type", condition_types[kind]);
        put_text(draft, condition, "$patch", "delete");
    }
}

static void put_conditions(const Draft *draft, bool is_node_ready)
{
    const Life *life = draft->life;
    Verdict containers = judge_containers(draft);
    Verdict ready =
        containers.is_true && life->closed_gates ? (Verdict){false, REASON_GATES, life->closed_gates} : containers;
    ready.is_true &= is_node_ready || draft->stored->truths[CONDITION_READY] != TRUTH_FALSE;
    put_condition(draft, CONDITION_SANDBOX, (Verdict){life->sandbox == SANDBOX_READY});
    put_condition(draft, CONDITION_INITIALIZED, judge_initialization(draft));
    put_condition(draft, CONDITION_READY, ready);
    put_condition(draft, CONDITION_CONTAINERS_READY, containers);
    put_condition(draft, CONDITION_SCHEDULED, (Verdict){true});
    for (ConditionKind kind = CONDITION_RESIZE_PENDING; life->fittings && kind < CONDITION_KINDS; kind++)
        put_passing_condition(draft, kind, fittings_judge(life, kind));
}

static void put_disruption(const Draft *draft)
{
    Value *condition = append_map(draft, "conditions");
    put_text(draft, condition, "type", "DisruptionTarget");
    put_text(draft, condition, "status", truth_name(TRUTH_TRUE));
    value_set_int(draft->arena, condition, "observedGeneration", draft->life->pod->meta.generation);
    put_instant(draft, condition, "lastTransitionTime", draft->now);
    put_text(draft, condition, "reason", "TerminationByKubelet");
    put_text(draft, condition, "message", draft->life->message);
}

static void put_address(const Draft *draft, const char *key, const char *list, const char *ip)
{
    put_text(draft, draft->status, key, ip);
    if (ip)
        put_text(draft, append_map(draft, list), "ip", ip);
}

Value *status_patch(Arena *arena, const Life *life, const StatusSummary *stored, StatusNode node, Instant now)
{
    Value *status = value_new(arena, VALUE_MAP);
    const Draft *draft = &(Draft){arena, life, stored, now, status};
    value_set_int(arena, status, "observedGeneration", life->pod->meta.generation);
    put_text(draft, status, "phase", pod_phase_name(life_phase(life)));
    put_text(draft, status, "reason", life->reason);
    put_text(draft, status, "message", life->message);
    put_instant(draft, status, "startTime", life->started ?: now);
    if (!life->started)
        return status;

    const char *host_ip = life->host_ip ?: node.ip;
    put_conditions(draft, node.is_ready);
    if (life->is_disrupted && life_is_over(life))
        put_disruption(draft);
    put_address(draft, "hostIP", "hostIPs", host_ip);
    put_address(draft, "podIP", "podIPs", life->recipe->has_host_network ? host_ip : life->ip);
    if (life->has_moved && life->ip) /* Else the list would be merged with the one that has the old address. */
        put_text(draft, append_map(draft, "podIPs"), "$patch", "replace");
    for (size_t i = 0; i < life->recipe->containers.n; i++)
        put_container(draft, &life->containers[i]);
    return status;
}
