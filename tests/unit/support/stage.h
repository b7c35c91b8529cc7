/* A scheduler before an API server that the test plays: nothing reaches a watch, and no write is answered, until the
 * test says so. Events alone are taken at once. */
#pragma once
#include "runner/scheduler.h"
#include "support/test.h"

typedef struct Stage Stage;

/* A write that awaits its answer. */
typedef struct {
    const char *line; /* "POST pods/web/binding" */
    const Value *body;
} Asked;

/* Synced on an empty cluster, and not yet leading. Its back-off is short; the test may change config further. */
Stage *stage_new(void);
void stage_free(Stage *stage);
Scheduler *stage_scheduler(const Stage *stage);
SchedulerConfig *stage_config(const Stage *stage);

/* Sends an object down its watch, with the next version; and if it has none, with a uid and the namespace default. */
void stage_put(Stage *stage, const char *format, ...) G_GNUC_PRINTF(2, 3);
void stage_remove(Stage *stage, const char *kind, const char *name);
int64_t stage_version(const Stage *stage); /* The last that was given. */

/* Runs the loop until the oldest such write has come. */
const Asked *stage_expect(Stage *stage, const char *line);
void stage_answer(Stage *stage, const Asked *asked, int status); /* 0 breaks the connection. */
void stage_answer_with(const Asked *asked, int status, const char *json);

/* Runs the loop until the scheduler has had its turns, and counts the unanswered writes whose line holds text. */
size_t stage_count(Stage *stage, const char *text);

/* Runs the loop until there is such an event, and returns the note of the last. */
const char *stage_expect_event(Stage *stage, const char *pod, const char *reason);
size_t stage_count_events(Stage *stage, const char *reason);

/* Runs the loop until the metrics have this line. */
void stage_expect_metric(Stage *stage, const char *line);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stage, stage_free)
