#include "fuzz.h"

#include "doc/reader.h"
#include "doc/writer.h"
#include "plan/intake.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Not from the arena, where the sanitizer would miss a read past the end. */
    g_autofree char *text = g_malloc0(size + 1);
    memcpy(text, data, size);
    g_auto(Arena) arena = {0};
    fuzz(&arena, (Bytes){text, size});
    return 0;
}

void expect_result_or_error(const void *result, GError **error)
{
    g_assert(result ? !*error : *error && *(*error)->message);
    g_clear_error(error);
}

static void expect_reads_as(Arena *arena, const char *text, const GString *wanted)
{
    g_autoptr(GError) error = NULL;
    const Value *again = reader_parse(arena, text, &error);
    g_assert_no_error(error);
    g_autoptr(GString) found = g_string_new(NULL);
    writer_json(found, again, JSON_COMPACT);
    g_assert_cmpstr(found->str, ==, wanted->str);
}

void expect_round_trips(Arena *arena, const Value *value)
{
    g_autoptr(GString) json = g_string_new(NULL);
    g_autoptr(GString) yaml = g_string_new(NULL);
    writer_json(json, value, JSON_COMPACT);
    writer_yaml(yaml, value);
    expect_reads_as(arena, json->str, json);
    expect_reads_as(arena, yaml->str, json);
    g_assert(value_equal(packed_open(arena, packed_new(arena, value)), value));
}

typedef struct {
    Bytes rest;
    size_t piece;
} Pieces;

static ssize_t read_piece(void *context, char *buffer, size_t size, G_GNUC_UNUSED GError **error)
{
    Pieces *pieces = context;
    size = MIN(size, MIN(pieces->piece, pieces->rest.size));
    memcpy(buffer, pieces->rest.data, size);
    pieces->rest = (Bytes){pieces->rest.data + size, pieces->rest.size - size};
    return (ssize_t)size;
}

void read_as_file(Bytes text)
{
    g_auto(Faults) faults = {0};
    g_autoptr(Intake) intake = intake_new(&(IntakeOptions){.namespace = "default"}, &faults);
    Pieces pieces = {text, 1 + text.size * 7 % 300};
    bool is_whole = reader_read((ByteSource){read_piece, &pieces}, intake_add, intake, &faults);
    g_assert(is_whole || faults.errors.n > 0);
    catalog_free(intake_finish(intake));
}
