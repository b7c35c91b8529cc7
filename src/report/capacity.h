/* `berth capacity`, for people and for programs. docs/commands.md has the fields, which are never renamed or removed.
 */
#pragma once
#include "plan/capacity/capacity.h"
#include "report/record.h"
#include "report/story.h"

void capacity_print(const Story *story, const Capacity *capacity);
void capacity_write(Record *record, const Capacity *capacity);
