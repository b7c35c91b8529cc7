#include "agent/machine/pressure.h"

static const struct {
    const char *name;
    NodeCondition condition;
    Scarcity scarcity;
} signals[SIGNAL_COUNT] = {
    [SIGNAL_MEMORY] = {"memory.available", NODE_MEMORY_PRESSURE, SCARCE_MEMORY},
    [SIGNAL_POD_MEMORY] = {NULL, NODE_MEMORY_PRESSURE, SCARCE_MEMORY},
    [SIGNAL_NODE_BYTES] = {"nodefs.available", NODE_DISK_PRESSURE, SCARCE_BYTES},
    [SIGNAL_NODE_INODES] = {"nodefs.inodesFree", NODE_DISK_PRESSURE, SCARCE_INODES},
    [SIGNAL_IMAGE_BYTES] = {"imagefs.available", NODE_DISK_PRESSURE, SCARCE_BYTES},
    [SIGNAL_IMAGE_INODES] = {"imagefs.inodesFree", NODE_DISK_PRESSURE, SCARCE_INODES},
    [SIGNAL_PIDS] = {"pid.available", NODE_PID_PRESSURE, SCARCE_PIDS},
};

Signal signal_named(const char *name)
{
    Signal signal = 0;
    while (signal < SIGNAL_COUNT && g_strcmp0(signals[signal].name, name) != 0)
        signal++;
    return signal;
}

const char *scarcity_name(Scarcity scarcity)
{
    static const char *const names[] = {"memory", "ephemeral-storage", "inodes", "pids"};
    return names[scarcity];
}

bool threshold_parse(const char *text, Threshold *threshold)
{
    *threshold = (Threshold){0};
    if (!g_str_has_suffix(text, "%"))
        return quantity_parse(text, &threshold->quantity) && threshold->quantity.nanos >= 0;
    char *end;
    double percent = g_ascii_strtod(text, &end);
    if (end == text || !g_str_equal(end, "%") || !(percent >= 0 && percent <= 100))
        return false;
    /* A float, as the kubelet's is, so that both take the same number of bytes off what is allocatable. */
    threshold->share = g_str_equal(text, "100%") ? 0 : (float)percent / 100;
    return true;
}

Quantity threshold_at(Threshold threshold, int64_t capacity)
{
    if (threshold.quantity.nanos)
        return threshold.quantity;
    return (Quantity){(Nanos)((double)capacity * threshold.share) * NANOS_PER_UNIT, QUANTITY_BINARY};
}

static bool meets(Level level, Threshold threshold, Threshold reclaim, bool is_reclaiming)
{
    Nanos least = threshold_at(threshold, level.capacity).nanos;
    if (is_reclaiming)
        least += threshold_at(reclaim, level.capacity).nanos;
    return level.capacity > 0 && threshold_is_set(threshold) && level.available * NANOS_PER_UNIT < least;
}

static Shortage shortage_of(Signal signal, Level level, Threshold threshold, bool is_hard)
{
    Scarcity scarcity = signals[signal].scarcity;
    bool counts_bytes = scarcity == SCARCE_MEMORY || scarcity == SCARCE_BYTES;
    Quantity available = {level.available * NANOS_PER_UNIT, counts_bytes ? QUANTITY_BINARY : QUANTITY_DECIMAL};
    return (Shortage){true, is_hard, signal, scarcity, threshold_at(threshold, level.capacity), available};
}

static void update_conditions(Pressure *pressure, NodeConditions met, Duration transition, Duration now)
{
    for (NodeCondition kind = 0; kind < NODE_KUBELET_CONDITIONS; kind++) {
        if (met & NODE_CONDITION_BIT(kind))
            pressure->last_met[kind] = now;
        else if (now - pressure->last_met[kind] >= transition)
            pressure->conditions &= ~NODE_CONDITION_BIT(kind);
    }
    pressure->conditions |= met;
}

Shortage pressure_observe(Pressure *pressure, const PressureRules *rules, const Levels *levels, Duration now)
{
    Shortage first = {0};
    NodeConditions met = 0;
    for (Signal signal = 0; signal < SIGNAL_COUNT; signal++) {
        const SignalRules *rule = &rules->of[signal == SIGNAL_POD_MEMORY ? SIGNAL_MEMORY : signal];
        __auto_type state = &pressure->of[signal];
        Level level = levels->of[signal];
        bool was_soft_due = state->meets_soft && now - state->soft_since >= rule->grace;
        if (!state->meets_soft)
            state->soft_since = now;
        state->meets_hard = meets(level, rule->hard, rule->reclaim, state->meets_hard);
        state->meets_soft = meets(level, rule->soft, rule->reclaim, was_soft_due);
        /* A soft threshold sets its condition at once. Only the eviction waits. */
        if (state->meets_hard || state->meets_soft)
            met |= NODE_CONDITION_BIT(signals[signal].condition);
        bool is_soft_due = state->meets_soft && now - state->soft_since >= rule->grace;
        if (!first.exists && (state->meets_hard || is_soft_due))
            first = shortage_of(signal, level, state->meets_hard ? rule->hard : rule->soft, state->meets_hard);
    }
    update_conditions(pressure, met, rules->transition, now);
    return first;
}
