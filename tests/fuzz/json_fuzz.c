/* Both readers of JSON: that of files and request bodies, and the faster one of a server's answers. */
#include "doc/reader.h"
#include "doc/wire_json.h"
#include "fuzz.h"

static void take_item(G_GNUC_UNUSED void *context, Value *item, Arena *arena)
{
    g_assert(value_copy(arena, item));
}

void fuzz(Arena *arena, Bytes text)
{
    read_as_file(text);
    g_autoptr(GError) error = NULL;
    Keys repeated = {0};
    const Value *body = reader_parse_body(arena, text.data, true, &repeated, &error);
    expect_result_or_error(body, &error);
    if (body)
        expect_round_trips(arena, body);

    expect_result_or_error(wire_json_read(arena, text, WIRE_WHOLE, &error), &error);
    expect_result_or_error(wire_json_read(arena, text, WIRE_SKIP_MANAGED_FIELDS, &error), &error);
    g_autoptr(GString) list = g_string_new_len(text.data, (gssize)text.size);
    expect_result_or_error(wire_json_read_list(arena, list, take_item, NULL, &error), &error);
}
