#include "api/condition.h"

Value *condition_set(Arena *arena, Value *status, const char *type, const char *truth, Instant now)
{
    Value *condition = condition_find(status, type);
    if (!condition) {
        condition = value_append(value_ensure(arena, status, "conditions", VALUE_LIST), value_new(arena, VALUE_MAP));
        value_set_text(arena, condition, "type", type);
    }
    if (!value_text_is(value_get(condition, "status"), truth)) {
        value_set_text(arena, condition, "status", truth);
        value_set_text(arena, condition, "lastTransitionTime", instant_format(arena, now));
    }
    return condition;
}
