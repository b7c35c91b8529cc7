/* Two ways to hold back: a rate limit, and a delay that grows with each failure. */
#pragma once
#include "net/loop.h"

/* A token bucket, kept as the time at which it is next full. A zeroed one sets no limit. */
typedef struct {
    Duration interval, depth, full_at;
} Bucket;

static inline Bucket bucket_of(double rate, int burst)
{
    Duration interval = rate > 0 ? (Duration)MIN(INSTANT_SECOND / rate, (double)G_MAXUINT32) : 0;
    return (Bucket){.interval = interval, .depth = interval * CLAMP(burst, 1, 1 << 24)};
}

/* Takes a token and returns 0, or returns how long it is until there is one. */
static inline Duration bucket_take(Bucket *bucket, Duration now)
{
    Duration full_at = MAX(bucket->full_at, now) + bucket->interval, wait = full_at - now - bucket->depth;
    if (wait > 0)
        return wait;
    bucket->full_at = full_at;
    return 0;
}

/* At least delay, and at most share of it more: so that many clients do not come back in step. */
static inline Duration jittered(Duration delay, double share)
{
    return delay + (Duration)(loop_random() % ((uint64_t)((double)delay * share) + 1));
}

/* The wait after one more failure: a tenth of a second, doubling up to 8 seconds, with as much again of jitter. */
static inline Duration back_off(Duration *last)
{
    *last = CLAMP(2 * *last, INSTANT_SECOND / 10, 8 * INSTANT_SECOND);
    return jittered(*last, 1);
}
