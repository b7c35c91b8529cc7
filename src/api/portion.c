#include "api/portion.h"

Portion portion_read(const Value *value)
{
    bool is_percent = value_is(value, VALUE_STRING);
    int64_t number = is_percent ? g_ascii_strtoll(value->text, NULL, 10) : value_int(value, 0);
    return (Portion){(int32_t)CLAMP(number, 0, INT32_MAX), is_percent, value != NULL};
}

int64_t portion_rounded_up(Portion portion, int64_t total)
{
    return portion.is_percent ? (portion.value * total + 99) / 100 : portion.value;
}

int64_t portion_rounded_down(Portion portion, int64_t total)
{
    return portion.is_percent ? portion.value * total / 100 : portion.value;
}
