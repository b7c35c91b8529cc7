/* A short-lived thread that is of use only if it runs beside its maker, on another core. */
#pragma once
#include <pthread.h>
#include <stdbool.h>

typedef struct {
    pthread_t id;
} SideThread;

/* Returns false, with nothing run, if the process has one core or no thread is to be had. */
bool side_thread_start(SideThread *thread, void *(*run)(void *context), void *context);

void side_thread_join(SideThread *thread);
