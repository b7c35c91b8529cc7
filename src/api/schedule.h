/* The schedule of a CronJob: five cron fields, or a word such as @daily. */
#pragma once
#include "base/instant.h"

typedef enum { CRON_MINUTE, CRON_HOUR, CRON_DAY, CRON_MONTH, CRON_WEEKDAY, CRON_FIELDS } CronField;

typedef struct {
    uint64_t fields[CRON_FIELDS]; /* A bit for each value. */
    Duration every;               /* Of @every, in place of the fields; else 0. */
    GTimeZone *zone;              /* Borrowed. NULL for UTC. */
} Schedule;

/* Returns what is wrong with text, or NULL. The zone is left NULL. */
const char *schedule_parse(const char *text, Schedule *schedule);

/* The first start after a moment, or INSTANT_NEVER. A time of day that the zone skips does not come, and one that it
 * repeats comes twice. @every counts from that moment. */
Instant schedule_next(const Schedule *schedule, Instant after);

/* The last start after since that is not after now, or INSTANT_UNSET. */
Instant schedule_latest(const Schedule *schedule, Instant since, Instant now);

/* RFC 3339, in the schedule's zone. */
const char *schedule_format(Arena *arena, const Schedule *schedule, Instant instant);
