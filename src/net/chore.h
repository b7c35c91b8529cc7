/* Work that would block the loop. It gets a thread of its own, and the loop hears when it is over. */
#pragma once
#include <stdatomic.h>

#include "net/loop.h"

typedef struct Chore Chore;

/* Runs in the thread, which alone may touch job until the chore is over. It should give up once *must_stop is set. */
typedef void ChoreWork(void *job, const atomic_bool *must_stop);

/* on_done(job) is called once, on a later turn of the loop, and may free the chore. Where no thread is to be had, as on
 * a node that is out of process ids, the work is done before this returns. */
Chore *chore_start(Loop *loop, ChoreWork *work, Callback *on_done, void *job);

/* Asks the work to stop, and waits until it has. Accepts NULL. */
void chore_free(Chore *chore);

/* For work that cannot be stopped. Does not wait: free_job is called once the work is over, in either thread. */
void chore_abandon(Chore *chore, GDestroyNotify free_job);
