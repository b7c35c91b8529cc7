#include "doc/decode.h"
#include "doc/protobuf.h"
#include "doc/reader.h"
#include "doc/writer.h"
#include "fuzz.h"

void fuzz(Arena *arena, Bytes text)
{
    for (Bytes rest = text, part; protobuf_next_part(&rest, &part) > 0;)
        g_assert(part.data >= text.data && part.data + part.size <= text.data + text.size);

    g_autoptr(GError) error = NULL;
    expect_result_or_error(protobuf_read(arena, text, PROTOBUF_SKIP_MANAGED_FIELDS, &error), &error);
    Value *object = protobuf_read(arena, text, PROTOBUF_WHOLE, &error);
    expect_result_or_error(object, &error);
    if (!object)
        return;
    /* The server decodes it and stores its JSON, which it must be able to read again. */
    const Message *message = schema_message_of_kind(value_text_at(object, "apiVersion"), value_text_at(object, "kind"));
    g_auto(Faults) faults = {0};
    if (!message || !decode_object(arena, message, object, DECODE_DROP_UNKNOWN, &faults))
        return;
    g_autoptr(GString) json = g_string_new(NULL);
    writer_json(json, object, JSON_COMPACT);
    reader_parse_body(arena, json->str, true, &(Keys){0}, &error);
    g_assert_no_error(error);
}
