/* `berth plan` for programs. docs/reference/output.md has the fields, which keep their names. */
#pragma once
#include "plan/rehearsal.h"
#include "report/record.h"

/* rehearsal is NULL when there were no steps. */
void plan_record_write(Record *record, const Outcome *outcome, const Rehearsal *rehearsal);

/* The entries that `berth why` has too. */
Value *plan_record_workload(Arena *arena, const WorkloadOutcome *workload);
Value *plan_record_placement(Arena *arena, const Pod *pod);
Value *plan_record_note(Arena *arena, const Note *note);
