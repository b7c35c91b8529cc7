/* Whether a node takes a pod that was bound to it. */
#include "agent/worker.h"

void admission_forget_load(Agent *agent)
{
    arena_clear(&agent->load_arena);
    agent->load = (NodeLoad){0};
}

static NodeLoad add_up(Arena *arena, const Agent *agent, const Node *node)
{
    NodeLoad load = node_load_new(arena, node);
    for (const GList *link = agent->workers.head; link; link = link->next) {
        const Life *life = ((const Worker *)link->data)->life;
        if (!life_awaits_admission(life) && !life_is_over(life))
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
    NodeLoad load = add_up(&arena, agent, (const Node *)fetched ?: agent->node);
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
        agent->load = add_up(&agent->load_arena, agent, agent->node);
    const Pod *pod = life_pod(worker->life);
    if (!node_admission_check(&agent->load, pod).reason) {
        life_admit(worker->life, loop_now());
        node_load_add(&agent->load, pod);
        return;
    }
    Call call = {"GET", kind_resource(KIND_NODE), .name = agent->name};
    worker->second_look = client_call(agent->agency->client, &call, on_second_look, worker);
}
