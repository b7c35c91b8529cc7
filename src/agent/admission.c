/* Whether a node takes a pod that was bound to it. */
#include "agent/worker.h"

/* How often a resize for which there is no room is judged again. */
static const Duration resize_period = 2 * INSTANT_SECOND;

void admission_forget_load(Agent *agent)
{
    arena_clear(&agent->load_arena);
    agent->load = (NodeLoad){0};
}

static NodeLoad add_up(Arena *arena, const Agent *agent, const Node *node, const Life *left_out)
{
    NodeLoad load = node_load_new(arena, node);
    for (const GList *link = agent->workers.head; link; link = link->next) {
        const Life *life = ((const Worker *)link->data)->life;
        if (life != left_out && !life_awaits_admission(life) && !life_is_over(life))
            node_load_add(&load, life_pod(life));
    }
    return load;
}

static void on_second_look(void *context, const Answer *answer)
{
    Worker *worker = context;
    Agent *agent = worker->agent;
    worker->second_look = NULL;
    if (!agent_is_active(agent) || !life_awaits_admission(worker->life))
        return;
    const Object *fetched AUTO_UNREF = answer_is_ok(answer) ? object_new(KIND_NODE, answer->object) : NULL;
    g_auto(Arena) arena = {0};
    NodeLoad load = add_up(&arena, agent, (const Node *)fetched ?: agent->node, NULL);
    NodeRefusal refusal = node_admission_check(&load, life_pod(worker->life));
    Turn turn = {&arena, loop_now()};
    if (refusal.reason)
        life_refuse(worker->life, refusal.reason, refusal.kubelet_message, &turn);
    else
        life_admit(worker->life, turn.now);
    admission_forget_load(agent);
    worker_publish(worker, &turn);
    worker_wake(worker);
}

/* The node knows its runtime and its pressure first-hand, so those take no second look. */
static bool refuse_outright(Worker *worker)
{
    const RuntimeOps *ops = worker->agent->runtime->ops;
    g_auto(Arena) arena = {0};
    NodeRefusal refusal = {0};
    refusal.kubelet_message = ops->refusal ? ops->refusal(worker->sandbox, &refusal.reason) : NULL;
    if (!refusal.kubelet_message)
        refusal = node_admission_check_pressure(worker->agent->pressures, life_pod(worker->life), &arena);
    if (!refusal.reason)
        return false;
    Turn turn = {&arena, loop_now()};
    life_refuse(worker->life, refusal.reason, refusal.kubelet_message, &turn);
    worker_publish(worker, &turn);
    return true;
}

/* A refusal is final, and the scheduler may have seen a change to the node that the agent's watch has yet to bring.
 * So a pod is refused only by a node that was read after the pod came. */
void admission_judge(Worker *worker)
{
    Agent *agent = worker->agent;
    if (!agent_is_active(agent) || !life_awaits_admission(worker->life) || worker->second_look ||
        refuse_outright(worker))
        return;
    if (!agent->load.node)
        agent->load = add_up(&agent->load_arena, agent, agent->node, NULL);
    const Pod *pod = life_pod(worker->life);
    if (!node_admission_check(&agent->load, pod).reason) {
        life_admit(worker->life, loop_now());
        node_load_add(&agent->load, pod);
        return;
    }
    Call call = {"GET", kind_resource(KIND_NODE), .name = agent->name};
    worker->second_look = client_call(agent->agency->client, &call, on_second_look, worker);
}

/* NULL if there is room. Labels and taints no longer count against a pod that the node has taken. */
static const char *shortage(const NodeLoad *load, const Object *pod)
{
    NodeRefusal refusal = node_admission_check(load, (const Pod *)pod);
    return refusal.reason && g_str_has_prefix(refusal.reason, "OutOf") ? refusal.kubelet_message : NULL;
}

Instant admission_judge_resize(Worker *worker, Turn *turn)
{
    Agent *agent = worker->agent;
    const Value *request = fittings_request(worker->life, turn->arena);
    if (!request)
        return INSTANT_NEVER;
    const Object *pod AUTO_UNREF = object_new(KIND_POD, request);
    NodeLoad none = node_load_new(turn->arena, agent->node),
             others = add_up(turn->arena, agent, agent->node, worker->life);
    const char *for_good = shortage(&none, pod), *message = for_good ?: shortage(&others, pod);
    if (message) {
        fittings_withhold(worker->life, for_good, message, turn);
        return for_good ? INSTANT_NEVER : turn->now + resize_period;
    }
    fittings_grant(worker->life, request, turn);
    agent->runtime->ops->update(worker->sandbox, request, life_recipe(worker->life));
    return INSTANT_NEVER;
}
