/* Points in time. Nothing here reads a clock: time comes in as an argument. */
#pragma once
#include "base/arena.h"

typedef int64_t Instant;  /* Microseconds since 1970, UTC. */
typedef int64_t Duration; /* Microseconds. */

#define INSTANT_UNSET ((Instant)0)
#define INSTANT_NEVER ((Instant)INT64_MAX)
#define INSTANT_SECOND ((Instant)1000000)

/* RFC 3339. Returns false, and leaves *instant alone, for any other text. */
bool instant_parse(const char *text, Instant *instant);

/* As the API prints a Time: 2025-01-02T03:04:05Z. */
const char *instant_format(Arena *arena, Instant instant);

/* A negative delay counts as none; one too long to hold gives INSTANT_NEVER. */
Instant instant_after(Instant start, int64_t seconds);

/* As the API prints a MicroTime: 2025-01-02T03:04:05.000120Z. */
const char *instant_format_micro(Arena *arena, Instant instant);

/* As Go reads one: 90s, 1h30m, -1.5ms, 0. Returns false for any other text. */
bool duration_parse(const char *text, Duration *duration);

/* As Go prints one that is not negative, to the millisecond: 0s, 250ms, 1m20s, 1h0m0.5s. */
const char *duration_format(Arena *arena, Duration duration);
