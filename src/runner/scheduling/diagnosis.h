/* Says in one event's room why a pod fits nowhere, and what would get it placed.
 * Whoever may read the pod's namespace will read this, so it names no pod of another. */
#pragma once
#include "engine/engine.h"

enum { DIAGNOSIS_LONGEST = 1024 }; /* Bytes: the most that the API server takes for an event's note. */

typedef struct {
    Engine *engine; /* It follows catalog. Neither is changed. */
    const Catalog *catalog;
    const SchedulerConfig *config;
    const Pod *pod;
    size_t n_alike; /* The pods that wait as it does, itself too. */
} Patient;

/* NULL for a pod that fits or can preempt, and where there is no node. */
const char *diagnosis_write(const Patient *patient, Instant now, Arena *arena);
