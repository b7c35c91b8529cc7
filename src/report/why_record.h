/* `berth why` for programs. docs/reference/output.md has the fields, which keep their names. */
#pragma once
#include "plan/fixes/fixes.h"
#include "report/record.h"

/* Explains one pod at a time. Returns whether each has a feasible node. */
bool why_record_write(Record *record, World *world, const Question *question, Counsel counsel, uint64_t seed);
