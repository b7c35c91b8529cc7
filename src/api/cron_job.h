#pragma once
#include "api/object.h"
#include "api/schedule.h"

typedef struct {
    Object meta;
    GTimeZone *zone; /* Of its schedule. NULL for one that is unknown; the local one if it names none. */
} CronJob;

/* Loading a zone reads a file, so that is the caller's work. Takes zone, which may be NULL. object must not be shared
 * yet. */
static inline void cron_job_set_zone(const Object *object, GTimeZone *zone)
{
    CronJob *own = (CronJob *)object;
    own->zone = zone;
    if (zone)
        arena_defer(&own->meta.arena, (GDestroyNotify)g_time_zone_unref, zone);
}
