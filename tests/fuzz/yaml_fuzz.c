#include "doc/reader.h"
#include "fuzz.h"

void fuzz(Arena *arena, Bytes text)
{
    read_as_file(text);
    g_autoptr(GError) error = NULL;
    const Value *value = reader_parse(arena, text.data, &error);
    expect_result_or_error(value, &error);
    if (value)
        expect_round_trips(arena, value);
}
