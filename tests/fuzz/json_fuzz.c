/* The readers of JSON: that of files and request bodies, its stencils, and the one of a server's answers. */
#include "doc/reader.h"
#include "doc/wire_json.h"
#include "fuzz.h"
#include "support/reading.h"

static void take_item(G_GNUC_UNUSED void *context, Value *item, Arena *arena)
{
    g_assert(value_copy(arena, item));
}

/* The first line cuts a stencil, if it is an object, for the rest to be tried on. */
static void read_by_stencil(Bytes text)
{
    Bytes model = {text.data, strcspn(text.data, "\n")};
    g_autoptr(GString) list = g_string_new("{\"kind\":\"List\",\"items\":[{}");
    for (int i = 0; i < 3; i++)
        g_string_append_len(g_string_append_c(list, ','), model.data, (gssize)model.size);
    if (model.size < text.size)
        g_string_append_len(g_string_append_c(list, ','), text.data + model.size, (gssize)(text.size - model.size));
    g_string_append(list, "]}");
    reading_compare(&(Reading){bytes_of_string(list)});
}

void fuzz(Arena *arena, Bytes text)
{
    read_as_file(text);
    read_by_stencil(text);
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
