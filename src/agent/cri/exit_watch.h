/* Says when to ask the runtime whether a process has ended. containerd 1.6 has no events for that, so the process is
 * watched through a pidfd. Its status changes a little later, and is asked for at growing gaps until it has. */
#pragma once
#include "agent/cri/cri.pb-c.h"
#include "net/loop.h"

typedef struct {
    Loop *loop;
    Callback *ask;
    void *context;
    bool has_pid; /* Until then, ask for a verbose status. */
    struct event *pidfd;
    Timer *timer;
    Duration gap;
} ExitWatch;

/* Reads the pid from a verbose status. */
void exit_watch_learn(ExitWatch *watch, Runtime__V1__KeyValue *const *info, size_t n_info);

/* For as long as the status does not say that it has ended. */
void exit_watch_continue(ExitWatch *watch);

void exit_watch_ask_after(ExitWatch *watch, Duration delay);

/* It is then ready for another process. */
void exit_watch_end(ExitWatch *watch);
