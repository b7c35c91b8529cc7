#include "doc/quantity.h"
#include "fuzz.h"

void fuzz(Arena *arena, Bytes text)
{
    Quantity quantity, again;
    const char *stored = quantity_stored_text(arena, value_new_text(arena, text.data));
    if (!quantity_parse(text.data, &quantity))
        return;
    g_assert(stored && quantity_parse(stored, &again));
    const char *canonical = quantity_format(arena, quantity);
    g_assert(quantity_parse(canonical, &again));
    g_assert(again.nanos == quantity.nanos);
    g_assert((quantity_millis(quantity) > 0) == (quantity_units(quantity) > 0));
}
