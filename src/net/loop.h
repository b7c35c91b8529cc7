/* The one event loop, its clocks and its timers. Every callback runs on its thread, and none may block. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#include "base/instant.h"

typedef struct Loop Loop;
typedef struct Timer Timer;
typedef void Callback(void *context);

/* Also ignores SIGPIPE, which a peer that leaves would raise. */
Loop *loop_new(void);
void loop_free(Loop *loop); /* Accepts NULL. Free its timers first. */

/* Runs until a callback sets *is_done. */
void loop_run(Loop *loop, const bool *is_done);

/* Calls on_stop at the first SIGTERM, SIGINT or SIGHUP (but for nohup). A second one ends the process at once. */
void loop_on_stop_signal(Loop *loop, Callback *on_stop, void *context);

/* For the files that put sockets on the loop. */
struct event_base *loop_base(Loop *loop);

/* The wall clock, for what is written into objects. It may jump. */
Instant loop_now(void);

/* For deadlines. It never jumps back, and counts on while the process is frozen or the machine sleeps. */
Duration loop_uptime(void);

/* From the system's generator: for seeds, jitter and identities. */
uint64_t loop_random(void);

/* A timer fires once for each start. Its callback may start it again, or free it. */
Timer *timer_new(Loop *loop, Callback *on_fire, void *context);
void timer_free(Timer *timer);                     /* Accepts NULL. */
void timer_start(Timer *timer, Duration delay);    /* Replaces an earlier start. */
void timer_start_at(Timer *timer, Instant moment); /* By the wall clock; INSTANT_NEVER stops it. */
void timer_stop(Timer *timer);
bool timer_is_started(const Timer *timer);

/* Fires on the loop's next turn, once the sockets have had theirs. Cheap to repeat. */
void timer_soon(Timer *timer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Loop, loop_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timer, timer_free)
