/* A pod's sandbox: its start, and its replacement when it dies. */
#include "agent/life/state.h"

void life_set_ip(Life *life, const char *ip)
{
    life->has_moved |= life->ip && g_strcmp0(life->ip, ip) != 0;
    text_keep(&life->ip, ip);
}

/* What a volume lacks comes with news. The runtime's own troubles pass without any, so it is asked again sooner. */
static Duration next_wait(const Life *life, const char *reason)
{
    if (g_str_equal(reason, "FailedMount"))
        return life_next_backoff(life, life->sandbox_retries);
    return MIN(MAX(2 * life->sandbox_retries, INSTANT_SECOND), life->backoff->first);
}

void sandbox_hear(Life *life, const News *news, Turn *turn)
{
    if (life->sandbox != (news->kind == NEWS_SANDBOX ? SANDBOX_STARTING : SANDBOX_READY))
        return;
    if (news->kind == NEWS_SANDBOX_LOST) {
        life->sandbox = SANDBOX_LOST;
    } else if (news->result == RESULT_SUCCESS) {
        life->sandbox = SANDBOX_READY;
        life->sandbox_retries = 0;
        life_set_ip(life, news->id);
        for (size_t i = 0; i < life->recipe->containers.n; i++)
            container_retry_now(&life->containers[i]);
    } else {
        life->sandbox = SANDBOX_NONE;
        life->sandbox_retries = next_wait(life, news->reason);
        life->sandbox_due = turn->now + life->sandbox_retries;
        life_notice(life, NULL, turn, true, news->reason, "%s", news->message);
    }
}

bool sandbox_is_beyond_repair(const Life *life)
{
    bool is_lost = life->sandbox == SANDBOX_LOST || life->sandbox == SANDBOX_EMPTYING;
    return is_lost && life->recipe->restart == RESTART_NEVER && life_has_run_from(life, 0);
}

/* True once nothing is left in it. */
static bool empty(Life *life, Turn *turn)
{
    bool is_empty = true;
    for (size_t i = 0; i < life->recipe->containers.n; i++) {
        Container *container = &life->containers[i];
        if (container_runs(container)) {
            container_stop(life, container, STOP_SANDBOX_LOST, turn->now + life->recipe->grace, turn);
            container_decide(life, container, turn);
        }
        is_empty &= container->stage < STAGE_STARTING;
    }
    return is_empty;
}

/* What the init containers did to the old sandbox has to be done to the new one. */
static void initialize_again(Life *life)
{
    for (size_t i = 0; i < life->recipe->n_init; i++) {
        Container *container = &life->containers[i];
        container->must_restart = true;
        container->due = container->crashes = 0;
    }
    life->n_initialized = 0;
}

void sandbox_decide(Life *life, Turn *turn)
{
    if (life->sandbox == SANDBOX_LOST) {
        life_notice(life, NULL, turn, false, "SandboxChanged",
                    "Pod sandbox changed, it will be killed and re-created.");
        life->sandbox = SANDBOX_EMPTYING;
    }
    if (life->sandbox == SANDBOX_EMPTYING && empty(life, turn)) {
        initialize_again(life);
        life->sandbox = SANDBOX_NONE;
    }
    if (life->sandbox == SANDBOX_NONE && turn_has_reached(turn, life->sandbox_due)) {
        life->sandbox = SANDBOX_STARTING;
        life_order(life, NULL, turn, (Order){ORDER_RUN_SANDBOX});
    }
}
