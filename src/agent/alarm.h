/* A timer that exists only while there is something to wait for, so that a pod at rest costs none. */
#pragma once
#include "net/loop.h"

/* *timer starts out NULL, and is NULL again after INSTANT_NEVER. */
static inline void alarm_set(Timer **timer, Loop *loop, Instant moment, Callback *on_fire, void *context)
{
    if (moment == INSTANT_NEVER) {
        g_clear_pointer(timer, timer_free);
        return;
    }
    *timer = *timer ?: timer_new(loop, on_fire, context);
    timer_start_at(*timer, moment);
}
