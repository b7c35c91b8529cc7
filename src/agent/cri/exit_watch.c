#include "agent/cri/exit_watch.h"

#include <event2/event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "doc/wire_json.h"

static const Duration first_gap = INSTANT_SECOND / 100, longest_gap = INSTANT_SECOND / 2;

static void close_pidfd(ExitWatch *watch)
{
    if (!watch->pidfd)
        return;
    int fd = event_get_fd(watch->pidfd);
    g_clear_pointer(&watch->pidfd, event_free);
    close(fd);
}

static void on_process_ended(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short events, void *watch)
{
    close_pidfd(watch);
    exit_watch_continue(watch);
}

static pid_t read_pid(Runtime__V1__KeyValue *const *info, size_t n_info)
{
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < n_info; i++) {
        Bytes json = {info[i]->value, strlen(info[i]->value)};
        if (g_str_equal(info[i]->key, "info"))
            return (pid_t)value_int(value_get(wire_json_read(&arena, json, WIRE_WHOLE, NULL), "pid"), 0);
    }
    return 0;
}

/* Where there is no pidfd, as in another PID namespace than the runtime's, the gaps take over. */
void exit_watch_learn(ExitWatch *watch, Runtime__V1__KeyValue *const *info, size_t n_info)
{
    if (watch->has_pid)
        return;
    watch->has_pid = true;
    int fd = (int)syscall(SYS_pidfd_open, read_pid(info, n_info), 0);
    if (fd < 0)
        return;
    watch->pidfd = event_new(loop_base(watch->loop), fd, EV_READ, on_process_ended, watch);
    event_add(watch->pidfd, NULL);
}

void exit_watch_ask_after(ExitWatch *watch, Duration delay)
{
    watch->timer = watch->timer ?: timer_new(watch->loop, watch->ask, watch->context);
    timer_start(watch->timer, delay);
}

void exit_watch_continue(ExitWatch *watch)
{
    if (watch->pidfd)
        return;
    watch->gap = CLAMP(watch->gap + watch->gap / 4, first_gap, longest_gap);
    exit_watch_ask_after(watch, watch->gap);
}

void exit_watch_end(ExitWatch *watch)
{
    close_pidfd(watch);
    timer_free(watch->timer);
    *watch = (ExitWatch){watch->loop, watch->ask, watch->context};
}
