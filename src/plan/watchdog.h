/* Notices, within one settling, the workloads that go round in circles.
 * One that loses the pods it makes, and gets no further for it, is first held until all else has settled, since that
 * may make room. If it loses another after that, it is stopped. */
#pragma once
#include "api/catalog.h"
#include "control/action.h"

typedef struct Watchdog Watchdog;

typedef struct {
    Key key;
    const char *message;
} Loop;

typedef SPAN(Loop) Loops;

Watchdog *watchdog_new(void);
Watchdog *watchdog_ref(Watchdog *watchdog);
void watchdog_unref(Watchdog *watchdog);

/* Call whenever pods have had a chance to start. */
void watchdog_next_round(Watchdog *watchdog);

void watchdog_see_creation(Watchdog *watchdog, const Pod *pod);

/* Call while pod is still in the catalog. */
void watchdog_see_loss(Watchdog *watchdog, const Catalog *catalog, const Pod *pod, Cause cause, const char *detail);

/* Counts the batch against its key, and tells whether it may be carried out. */
bool watchdog_allows(Watchdog *watchdog, const Catalog *catalog, const Batch *batch);
bool watchdog_has_stopped(const Watchdog *watchdog, Key key);

/* Lets one held key go on. False when there is none. */
bool watchdog_release(Watchdog *watchdog, Key *key);

/* Those stopped, in that order. */
Loops watchdog_loops(const Watchdog *watchdog);
