/* When a container's probes run, and what their results do. Each ticks once a period, counted from the start. */
#include "agent/life/state.h"

/* The first tick after now that is not within the initial delay. */
static Instant next_tick(const Probe *probe, Instant started, Instant now)
{
    Duration passed = MAX(MAX(now - started, probe->delay - 1), 0);
    return started + (passed / probe->period + 1) * probe->period;
}

/* The kubelet does not make a container that could be ready wait for a tick. */
static void schedule_all(const Life *life, Container *container, Instant now)
{
    const Probe *probes = container_recipe(life, container)->probes;
    for (ProbeKind kind = 0; kind < PROBE_KINDS; kind++)
        container->probers[kind].next = next_tick(&probes[kind], container->run.started, now);
    if (container->run.started + probes[PROBE_READINESS].delay <= now)
        container->probers[PROBE_READINESS].next = now;
}

void probes_begin(const Life *life, Container *container, Instant now)
{
    const Probe *probes = container_recipe(life, container)->probes;
    for (ProbeKind kind = 0; kind < PROBE_KINDS; kind++)
        container->probers[kind] = (Prober){.is_passing = kind == PROBE_LIVENESS || !probes[kind].spec};
    schedule_all(life, container, now);
}

void probes_rouse(const Life *life, Container *container, Instant now)
{
    const Probe *probes = container_recipe(life, container)->probes;
    for (ProbeKind kind = 0; kind < PROBE_KINDS; kind++) {
        Prober *prober = &container->probers[kind];
        if (prober->is_resting)
            prober->next = next_tick(&probes[kind], container->run.started, now);
        prober->is_resting = false;
    }
}

/* The others wait for the startup probe. Only readiness still matters in a container that has to stop. */
static bool matters(const Life *life, const Container *container, ProbeKind kind)
{
    if ((kind == PROBE_STARTUP) == container->probers[PROBE_STARTUP].is_passing)
        return false;
    return kind == PROBE_READINESS || (container->stage == STAGE_RUNNING && !life->kill_at);
}

void probes_decide(const Life *life, Container *container, Turn *turn)
{
    const Probe *probes = container_recipe(life, container)->probes;
    for (ProbeKind kind = 0; kind < PROBE_KINDS; kind++) {
        Prober *prober = &container->probers[kind];
        if (!probes[kind].spec || prober->is_asking || prober->is_resting || !matters(life, container, kind) ||
            !turn_has_reached(turn, prober->next))
            continue;
        prober->is_asking = true;
        prober->next = next_tick(&probes[kind], container->run.started, turn->now);
        life_order(life, container, turn, (Order){ORDER_PROBE, .probe = kind});
    }
}

static void condemn(Life *life, Container *container, ProbeKind kind, Turn *turn)
{
    StopCause cause = kind == PROBE_STARTUP ? STOP_STARTUP_FAILED : STOP_LIVENESS_FAILED;
    container_stop(life, container, cause, turn->now + container_recipe(life, container)->probes[kind].grace, turn);
}

/* The kubelet's first readiness probes come one and two seconds after a start, whatever the period. Here the first
 * comes at once and may find a server not yet listening, so more follow at growing gaps. True if it is too soon to
 * tell. */
static bool hurry(Prober *prober, Duration age, Instant now)
{
    if (age < 2 * INSTANT_SECOND)
        prober->next = MIN(prober->next, now + MAX(age, INSTANT_SECOND / 8));
    return age < INSTANT_SECOND;
}

void probes_hear(Life *life, Container *container, const News *news, Turn *turn)
{
    ProbeKind kind = news->probe;
    const Probe *probe = &container_recipe(life, container)->probes[kind];
    Prober *prober = &container->probers[kind];
    prober->is_asking = false;
    if (!matters(life, container, kind))
        return;
    if (news->result == RESULT_UNKNOWN) {
        life_notice(life, container, turn, true, "Unhealthy", "%s probe errored and resulted in %s state: %s",
                    probe_name(kind), news->reason ?: "unknown", news->message);
        return;
    }
    bool has_passed = news->result != RESULT_FAILURE;
    if (!has_passed && kind == PROBE_READINESS && !prober->is_passing &&
        hurry(prober, turn->now - container->run.started, turn->now)) {
        prober->streak = 0;
        return;
    }
    if (has_passed && news->reason)
        life_notice(life, container, turn, true, news->reason, "%s probe warning: %s", probe_name(kind), news->message);
    if (!has_passed)
        life_notice(life, container, turn, true, "Unhealthy", "%s probe failed: %s", probe_name(kind), news->message);

    /* A startup probe is undecided until it passes, so either result counts. */
    prober->streak = has_passed != prober->is_passing || kind == PROBE_STARTUP ? prober->streak + 1 : 0;
    if (prober->streak > 0 && prober->streak >= (has_passed ? probe->successes : probe->failures)) {
        prober->streak = 0;
        prober->is_passing = has_passed;
        if (!has_passed && kind != PROBE_READINESS)
            condemn(life, container, kind, turn);
        else if (kind == PROBE_STARTUP)
            schedule_all(life, container, turn->now);
    }
    prober->is_resting = prober->is_passing && news->result == RESULT_STEADY;
}
