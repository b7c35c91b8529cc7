/* `berth capacity`, for people and for programs. docs/reference/output.md has the fields, which keep their names.
 */
#pragma once
#include "plan/capacity/capacity.h"
#include "report/record.h"
#include "report/story.h"

void capacity_print(const Story *story, const Capacity *capacity);
void capacity_write(Record *record, const Capacity *capacity);
