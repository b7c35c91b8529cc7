#include "base/side_thread.h"

#include <sched.h>

/* Linux tends to leave a new thread on its maker's core for longer than these live, so it is born on another. From
 * there it may move, in case that one is busy. */
bool side_thread_start(SideThread *thread, void *(*run)(void *context), void *context)
{
    cpu_set_t allowed;
    int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return false;
    cpu_set_t others = allowed;
    CPU_CLR(here, &others);
    pthread_attr_t attributes;
    if (CPU_COUNT(&others) == 0 || pthread_attr_init(&attributes) != 0)
        return false;
    bool has_started = pthread_attr_setaffinity_np(&attributes, sizeof others, &others) == 0 &&
                       pthread_create(&thread->id, &attributes, run, context) == 0;
    pthread_attr_destroy(&attributes);
    if (has_started)
        pthread_setaffinity_np(thread->id, sizeof allowed, &allowed);
    return has_started;
}

void side_thread_join(SideThread *thread)
{
    pthread_join(thread->id, NULL);
}
