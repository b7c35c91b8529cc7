#include "control/timings.h"

static Duration or_seconds(Duration given, int64_t seconds)
{
    return given ? given : seconds * INSTANT_SECOND;
}

Timings timings_with_defaults(Timings given)
{
    given.node_monitor_grace_period = or_seconds(given.node_monitor_grace_period, 50);
    given.node_startup_grace_period = or_seconds(given.node_startup_grace_period, 60);
    given.missing_node_grace_period = or_seconds(given.missing_node_grace_period, 60);
    return given;
}
