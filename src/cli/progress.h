/* One line on a terminal that shows how far a long read or audit has come. A short one, or a log, shows nothing. */
#pragma once
#include "report/page.h"

typedef struct {
    Page *page;
    int64_t due; /* Of the next drawing, on the monotonic clock. */
    bool is_shown;
} Progress;

Progress progress_start(Page *page);

/* A FileProgress, whose context is the Progress. */
void progress_update(void *context, const char *file, uint64_t bytes_read, uint64_t total);

/* For AuditOptions, whose context is the Progress. */
void progress_count_scenarios(void *context, size_t done, size_t total);

void progress_count_objects(Progress *progress, const char *server, size_t objects, size_t pods);

void progress_erase(Progress *progress);
