#include "agent/worker.h"

enum { ROUTINE_PODS_PER_SECOND = 20, ROUTINE_PODS_AT_ONCE = 300 };

Agency *agency_new(Client *client, Recorder *recorder, Backoff backoff)
{
    Agency *agency = g_new(Agency, 1);
    *agency = (Agency){client,
                       recorder,
                       kind_resource(KIND_POD),
                       backoff,
                       g_hash_table_new(NULL, NULL),
                       .routine = bucket_of(ROUTINE_PODS_PER_SECOND, ROUTINE_PODS_AT_ONCE)};
    return agency;
}

void agency_free(Agency *agency)
{
    report_cancel_all(agency);
    g_hash_table_unref(agency->workers);
    arena_clear(&agency->scratch);
    g_free(agency);
}

Agent *agent_new(Agency *agency, const char *node_name, Runtime *runtime)
{
    Agent *agent = g_new(Agent, 1);
    *agent = (Agent){agency, runtime, symbol_new(node_name)};
    return agent;
}

void agent_free(Agent *agent)
{
    agent_set_node(agent, NULL, NULL);
    while (agent->workers.head)
        worker_free(g_queue_peek_head(&agent->workers), false);
    symbol_unref(agent->name);
    g_free(agent);
}

bool agent_has_pods(const Agent *agent)
{
    return agent->workers.head;
}

static int compare_age(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return object_compare_age(&life_pod(((const Worker *)a)->life)->meta, &life_pod(((const Worker *)b)->life)->meta);
}

/* Where there is not room for all, the oldest pods are taken. */
static void wake_all(Agent *agent)
{
    g_queue_sort(&agent->workers, compare_age, NULL);
    for (const GList *link = agent->workers.head; link; link = link->next) {
        admission_judge(link->data);
        worker_wake(link->data);
    }
}

void agent_set_node(Agent *agent, const Node *node, const char *ip)
{
    const Node *old = agent->node;
    bool concerns_pods = node && (!old || node_is_ready(old) != node_is_ready(node));
    admission_forget_load(agent);
    agent->node = node ? (const Node *)object_ref(&node->meta) : NULL;
    object_unref((const Object *)old);
    symbol_unref(agent->ip);
    agent->ip = ip ? symbol_new(ip) : NULL;
    if (concerns_pods)
        wake_all(agent);
}

void agent_set_paused(Agent *agent, bool is_paused)
{
    bool resumes = agent->is_paused && !is_paused;
    agent->is_paused = is_paused;
    if (resumes)
        wake_all(agent);
}

void agent_set_pressures(Agent *agent, NodeConditions pressures)
{
    agent->pressures = pressures;
}

static Worker *find_worker(const Agency *agency, const char *uid)
{
    return g_hash_table_lookup(agency->workers, symbol_find(uid));
}

void agent_put_pod(Agent *agent, const Value *pod)
{
    Worker *worker = find_worker(agent->agency, value_text_at(pod, "metadata.uid"));
    if (worker && (!agent->node || worker->agent != agent || !worker_update(worker, pod))) {
        worker_free(worker, agent->node);
        worker = NULL;
    }
    worker = worker ?: worker_new(agent, pod);
    admission_judge(worker);
    worker_wake(worker);
}

Symbol agency_drop_pod(Agency *agency, const char *uid)
{
    Worker *worker = find_worker(agency, uid);
    if (!worker)
        return NULL;
    Symbol node_name = worker->agent->name;
    worker_free(worker, true);
    return node_name;
}

ActivePods agent_active_pods(const Agent *agent, Arena *arena)
{
    ActivePods pods = {0};
    for (const GList *link = agent->workers.head; link; link = link->next) {
        const Life *life = ((const Worker *)link->data)->life;
        if (!life_awaits_admission(life) && !life_is_over(life))
            span_append(arena, pods, life_pod(life));
    }
    return pods;
}

/* A pod that was deleted by force may have a newer namesake. */
const Pod *agent_find_pod(const Agent *agent, const char *namespace, const char *name, Arena *arena,
                          const Value **status)
{
    for (const GList *link = agent->workers.tail; link; link = link->prev) {
        const Worker *worker = link->data;
        const Pod *pod = life_pod(worker->life);
        if (g_str_equal(pod->meta.name, name) && g_str_equal(pod->meta.namespace, namespace)) {
            *status = status_patch(arena, worker->life, &worker->report.stored, (StatusNode){agent->ip}, loop_now());
            return pod;
        }
    }
    return NULL;
}

void agent_evict(Agent *agent, const char *uid, const NodeEviction *eviction)
{
    Worker *worker = find_worker(agent->agency, uid);
    if (!worker)
        return;
    g_auto(Arena) arena = {0};
    Turn turn = {&arena, loop_now()};
    life_evict(worker->life, eviction, &turn);
    worker_publish(worker, &turn);
    worker_wake(worker);
}
