#include "net/loop.h"

#include <event2/event.h>
#include <signal.h>
#include <sys/random.h>
#include <time.h>

static const int stop_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct Loop {
    struct event_base *base;
    struct event *stop_events[G_N_ELEMENTS(stop_signals)];
    Callback *on_stop;
    void *stop_context;
};

struct Timer {
    struct event *event;
    Callback *on_fire;
    void *context;
    bool is_soon;
};

Loop *loop_new(void)
{
    signal(SIGPIPE, SIG_IGN);
    Loop *loop = g_new0(Loop, 1);
    struct event_config *config = event_config_new();
    /* The coarse clock would round a short delay up to several milliseconds. */
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_PRECISE_TIMER);
    loop->base = event_base_new_with_config(config);
    event_config_free(config);
    if (!loop->base)
        g_error("cannot make an event loop: out of memory or file descriptors");
    return loop;
}

/* This puts the signals' earlier handling back. */
static void forget_stop_signals(Loop *loop)
{
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        g_clear_pointer(&loop->stop_events[i], event_free);
}

void loop_free(Loop *loop)
{
    if (!loop)
        return;
    forget_stop_signals(loop);
    event_base_free(loop->base);
    g_free(loop);
}

void loop_run(Loop *loop, const bool *is_done)
{
    while (!*is_done) {
        if (event_base_loop(loop->base, EVLOOP_ONCE) != 0)
            g_error("the event loop has nothing left to wait for");
    }
}

static void on_stop_signal(G_GNUC_UNUSED int signal_number, G_GNUC_UNUSED short what, void *context)
{
    Loop *loop = context;
    forget_stop_signals(loop);
    loop->on_stop(loop->stop_context);
}

static bool is_under_nohup(void)
{
    struct sigaction action;
    return sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void loop_on_stop_signal(Loop *loop, Callback *on_stop, void *context)
{
    forget_stop_signals(loop);
    loop->on_stop = on_stop;
    loop->stop_context = context;
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++) {
        if (stop_signals[i] == SIGHUP && is_under_nohup())
            continue;
        loop->stop_events[i] = evsignal_new(loop->base, stop_signals[i], on_stop_signal, loop);
        evsignal_add(loop->stop_events[i], NULL);
    }
}

struct event_base *loop_base(Loop *loop)
{
    return loop->base;
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INSTANT_SECOND + time.tv_nsec / 1000;
}

Instant loop_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

Duration loop_uptime(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

uint64_t loop_random(void)
{
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, 0) != sizeof bits)
        g_error("the system gives no random numbers");
    return bits;
}

static void on_timer(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *context)
{
    Timer *timer = context;
    timer->is_soon = false;
    timer->on_fire(timer->context);
}

Timer *timer_new(Loop *loop, Callback *on_fire, void *context)
{
    Timer *timer = g_new(Timer, 1);
    *timer = (Timer){evtimer_new(loop->base, on_timer, timer), on_fire, context};
    return timer;
}

void timer_free(Timer *timer)
{
    if (!timer)
        return;
    event_free(timer->event);
    g_free(timer);
}

void timer_start(Timer *timer, Duration delay)
{
    /* libevent adds the delay to the present, which must not overflow. */
    const Duration century = 100 * 366 * 24 * 3600L * INSTANT_SECOND;
    delay = CLAMP(delay, 0, century);
    timer->is_soon = delay == 0;
    evtimer_add(timer->event, (&(struct timeval){delay / INSTANT_SECOND, delay % INSTANT_SECOND}));
}

void timer_start_at(Timer *timer, Instant moment)
{
    if (moment == INSTANT_NEVER)
        timer_stop(timer);
    else
        timer_start(timer, moment - loop_now());
}

void timer_soon(Timer *timer)
{
    if (!timer->is_soon)
        timer_start(timer, 0);
}

void timer_stop(Timer *timer)
{
    timer->is_soon = false;
    evtimer_del(timer->event);
}

bool timer_is_started(const Timer *timer)
{
    return evtimer_pending(timer->event, NULL);
}
