/* A count that may be given as a percentage, such as maxSurge or minAvailable. */
#pragma once
#include "doc/value.h"

typedef struct {
    int32_t value;
    bool is_percent, given;
} Portion;

/* From 3 or "25%". Zero, and not given, for NULL. */
Portion portion_read(const Value *value);

int64_t portion_rounded_up(Portion portion, int64_t total);
int64_t portion_rounded_down(Portion portion, int64_t total);
