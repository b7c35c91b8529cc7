/* Sets of an Indexed Job's completion indexes, as intervals. A zeroed one is empty. */
#pragma once
#include "base/span.h"

typedef struct {
    int64_t first, last;
} Interval;

typedef SPAN(Interval) Indexes;

/* Each adds to the set, which then needs indexes_settle. text has the form of a Job's status: 1,3-5,7 */
void indexes_read(Arena *arena, Indexes *indexes, const char *text);
void indexes_add(Arena *arena, Indexes *indexes, int64_t index);

/* Puts them in order, and drops those from limit up. The functions below need that. */
void indexes_settle(Indexes *indexes, int64_t limit);

bool indexes_have(Indexes indexes, int64_t index);
int64_t indexes_count(Indexes indexes);
int64_t indexes_count_common(Indexes a, Indexes b);
const char *indexes_format(Arena *arena, Indexes indexes);

/* The lowest that is not in the set, from start up. */
int64_t indexes_first_free(Indexes indexes, int64_t start);
