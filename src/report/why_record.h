/* `berth why` for programs. docs/commands.md has the fields, which are never renamed or removed. */
#pragma once
#include "plan/fixes/fixes.h"
#include "report/record.h"

/* Explains one pod at a time. Returns whether each has a feasible node. */
bool why_record_write(Record *record, World *world, const Question *question, Counsel counsel, uint64_t seed);
