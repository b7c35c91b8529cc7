/* Keeps a node from running out of memory, disk and process ids: watches their levels, removes unused images, and
 * evicts pods one at a time. It also holds pods to their own limits on disk. */
#pragma once
#include "agent/machine/checkup.h"
#include "agent/machine/image_sweeper.h"
#include "agent/machine/metering.h"
#include "agent/machine/pressure.h"

typedef struct Evictor Evictor;

/* What it points at is borrowed. */
typedef struct {
    MeteringSite site;
    Agent *agent;
    const Checkup *checkup;
    Recorder *recorder;
    const char *pod_cgroup;
    PressureRules pressure;
    ImageRules images;
    Duration housekeeping;
    Callback *on_change; /* Of the conditions. */
    void *context;
} EvictorOptions;

/* It knows the conditions at once, and keeps the agent told of them. */
Evictor *evictor_new(const EvictorOptions *options);
void evictor_free(Evictor *evictor); /* Accepts NULL. */

/* Lets it evict and remove. Call it once the agent has all its pods. */
void evictor_begin(Evictor *evictor);

NodeConditions evictor_conditions(const Evictor *evictor);
