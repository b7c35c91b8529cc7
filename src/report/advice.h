/* Fixes, for people and for programs. */
#pragma once
#include "doc/value.h"
#include "plan/fixes/fixes.h"
#include "report/story.h"

void advice_print(const Story *story, const Advice *advice, size_t indent);

/* Adds `fixes` and `fixSearch` to a map. */
void advice_record(Arena *arena, Value *map, const Advice *advice);
