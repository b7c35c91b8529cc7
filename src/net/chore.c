#include "net/chore.h"

#include <event2/event.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Counted, since the thread may still be at work on one that was abandoned. */
struct Chore {
    ChoreWork *work;
    Callback *on_done;
    void *job;
    GDestroyNotify free_job;
    atomic_bool must_stop;
    GThread *thread;
    int done_fd;
    struct event *done;
};

static void clear(void *data)
{
    const Chore *chore = data;
    if (chore->done_fd >= 0)
        close(chore->done_fd);
    if (chore->free_job)
        chore->free_job(chore->job);
}

static void *run(void *data)
{
    Chore *chore = data;
    chore->work(chore->job, &chore->must_stop);
    if (chore->done_fd >= 0)
        eventfd_write(chore->done_fd, 1);
    g_atomic_rc_box_release_full(chore, clear);
    return NULL;
}

static void join(Chore *chore)
{
    if (chore->thread)
        g_thread_join(g_steal_pointer(&chore->thread));
}

static void on_over(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *data)
{
    Chore *chore = data;
    join(chore);
    chore->on_done(chore->job);
}

Chore *chore_start(Loop *loop, ChoreWork *work, Callback *on_done, void *job)
{
    Chore *chore = g_atomic_rc_box_new(Chore);
    *chore = (Chore){work, on_done, job, .done_fd = eventfd(0, EFD_CLOEXEC)};
    Chore *for_run = g_atomic_rc_box_acquire(chore);
    chore->thread = chore->done_fd >= 0 ? g_thread_try_new("chore", run, for_run, NULL) : NULL;
    if (!chore->thread)
        run(for_run);
    chore->done = event_new(loop_base(loop), chore->done_fd, EV_READ, on_over, chore);
    event_add(chore->done, chore->thread ? NULL : &(struct timeval){0});
    return chore;
}

void chore_abandon(Chore *chore, GDestroyNotify free_job)
{
    chore->free_job = free_job;
    event_free(chore->done);
    g_clear_pointer(&chore->thread, g_thread_unref);
    g_atomic_rc_box_release_full(chore, clear);
}

void chore_free(Chore *chore)
{
    if (!chore)
        return;
    chore->must_stop = true;
    join(chore);
    chore_abandon(chore, NULL);
}
