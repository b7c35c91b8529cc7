/* Holds read_ahead, on a source that can start again, to reader_read on one that cannot. */
#pragma once
#include <stdbool.h>

#include "base/bytes.h"

typedef struct {
    Bytes text;
    size_t piece;        /* The most that one read gives; 0 for no limit. */
    size_t most_objects; /* The sink stops the reading there; 0 for never. */
    bool wants_thread;
} Reading;

/* Aborts unless both give the same objects, lines, faults and result, in the same order, and each Likeness is true.
 * Returns how many objects had one. */
size_t reading_compare(const Reading *reading);
