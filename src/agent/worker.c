#include "agent/worker.h"

#include "agent/alarm.h"

/* Starting a pod takes one write, and telling of it three more. So a flood of pods that are well goes untold. */
static bool is_worth_telling(Agency *agency, const Turn *turn)
{
    SPAN_EACH (notice, turn->notices) {
        if (notice->is_warning)
            return true;
    }
    return turn->notices.n > 0 && bucket_take(&agency->routine, loop_uptime()) == 0;
}

void worker_publish(const Worker *worker, const Turn *turn)
{
    const Agent *agent = worker->agent;
    if (!is_worth_telling(agent->agency, turn))
        return;
    const Object *pod = &life_pod(worker->life)->meta;
    SPAN_EACH (notice, turn->notices) {
        Event event = {
            .regarding = {agent->agency->pods, pod->namespace, pod->name, pod->uid, notice->container},
            .source = "kubelet",
            .host = agent->name,
            .reason = notice->reason,
            .note = notice->note,
            .is_warning = notice->is_warning,
        };
        recorder_add(agent->agency->recorder, &event);
    }
}

/* News that comes at once is acted on at once, so a pod that starts with no delay is reported once, as Running. */
static void carry_out(Worker *worker, Turn *turn)
{
    worker->turn = turn;
    do {
        turn->orders = (Orders){0};
        life_decide(worker->life, turn);
        SPAN_EACH (order, turn->orders)
            worker->agent->runtime->ops->obey(worker->sandbox, order);
    } while (turn->orders.n > 0);
    worker->turn = NULL;
}

static void step(void *context)
{
    Worker *worker = context;
    Agent *agent = worker->agent;
    if (!agent_is_active(agent)) {
        g_clear_pointer(&worker->timer, timer_free);
        return;
    }
    Turn turn = {&agent->agency->scratch, loop_now()};
    bool was_over = life_is_over(worker->life);
    Instant judge_again = admission_judge_resize(worker, &turn);
    carry_out(worker, &turn);
    if (!was_over && life_is_over(worker->life))
        admission_forget_load(agent);
    worker_publish(worker, &turn);
    Instant report_again = report_consider(worker, turn.arena), again = MIN(judge_again, report_again);
    alarm_set(&worker->timer, client_loop(agent->agency->client), MIN(turn.wake, again), step, worker);
    arena_reset(turn.arena);
}

void worker_wake(Worker *worker)
{
    if (!agent_is_active(worker->agent))
        return;
    worker->timer = worker->timer ?: timer_new(client_loop(worker->agent->agency->client), step, worker);
    timer_soon(worker->timer);
}

static void on_news(void *context, const News *news)
{
    Worker *worker = context;
    if (worker->turn) {
        life_hear(worker->life, news, worker->turn);
        return;
    }
    g_auto(Arena) arena = {0};
    Turn turn = {&arena, loop_now()};
    life_hear(worker->life, news, &turn);
    if (agent_is_active(worker->agent))
        worker_publish(worker, &turn);
    worker_wake(worker);
}

Worker *worker_new(Agent *agent, const Value *pod)
{
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){agent, {.data = worker}, life_new(pod, &agent->agency->backoff, loop_now())};
    if (agent->runtime->ops->is_real) {
        life_await_recount(worker->life);
        fittings_begin(worker->life, pod);
    }
    g_auto(Arena) arena = {0};
    const Value *granted = fittings_as_granted(worker->life, pod, &arena);
    worker->sandbox = agent->runtime->ops->attach(agent->runtime, granted, life_recipe(worker->life), on_news, worker);
    g_queue_push_tail_link(&agent->workers, &worker->link);
    g_hash_table_insert(agent->agency->workers, (void *)life_pod(worker->life)->meta.uid, worker);
    if (!life_awaits_admission(worker->life))
        admission_forget_load(agent);
    report_observe(worker, pod);
    return worker;
}

void worker_free(Worker *worker, bool is_pod_gone)
{
    Agent *agent = worker->agent;
    report_forget(worker);
    if (worker->second_look)
        client_cancel(agent->agency->client, worker->second_look);
    if (!life_is_over(worker->life))
        admission_forget_load(agent);
    g_hash_table_remove(agent->agency->workers, life_pod(worker->life)->meta.uid);
    g_queue_unlink(&agent->workers, &worker->link);
    agent->runtime->ops->detach(worker->sandbox, is_pod_gone);
    timer_free(worker->timer);
    life_free(worker->life);
    g_free(worker);
}

bool worker_update(Worker *worker, const Value *pod)
{
    const Pod *before AUTO_UNREF = pod_ref(life_pod(worker->life));
    bool fits = life_update(worker->life, pod);
    if (life_pod(worker->life)->spec != before->spec)
        admission_forget_load(worker->agent);
    if (!fits)
        return false;
    g_auto(Arena) arena = {0};
    worker->agent->runtime->ops->update(worker->sandbox, fittings_as_granted(worker->life, pod, &arena),
                                        life_recipe(worker->life));
    report_observe(worker, pod);
    return true;
}
