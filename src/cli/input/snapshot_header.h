/* The first item of a snapshot. It gives the version of the format, and what could not be read. */
#pragma once
#include "cli/input/live_gaps.h"

Value *snapshot_header_new(Arena *arena, Gaps gaps, Instant now);

bool snapshot_header_is(const Value *object);

/* Repeats the warnings of its gaps. False after an error: it is of a format that this release does not know. */
bool snapshot_header_check(const Value *header, Arena *arena, Faults *faults);
