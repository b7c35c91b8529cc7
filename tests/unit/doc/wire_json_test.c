#include "doc/wire_json.h"

#include "support/test.h"

static const char sample[] = " {\"a\": [1, -20, 1.5e3, 0.25, 9223372036854775807, true, false, null, [], {}],\n"
                             "\t\"\\u00e9\\n\": \"é \\\"\\\\\\/ \\ud83d\\ude00 \\u0000.\", \"\": \"\"}\r\n";

static Value *parse(Arena *arena, const char *text)
{
    return wire_json_read(arena, bytes_of_text(text), WIRE_SKIP_MANAGED_FIELDS, NULL);
}

TEST(it_agrees_with_the_reader_of_files)
{
    g_auto(Arena) arena = {0};
    assert_true(value_equal(parse(&arena, sample), test_value(&arena, "%s", sample)));
}

TEST(text_is_always_utf8)
{
    g_auto(Arena) arena = {0};
    assert_string_equal(value_text(parse(&arena, "\"a\xff\"")), "a\uFFFD");
    assert_string_equal(value_text(parse(&arena, "\"\\ud83dx\\ude00\"")), "\uFFFDx\uFFFD");
}

TEST(broken_text_is_refused)
{
    static const char *const texts[] = {
        "",        "{]",        "[1,]",     "{\"a\":1,}", "{\"a\" 1}",
        "{a:1}",   "-",         "1e",       "1e999",      "tru",
        "\"\\x\"", "\"\\u12\"", "\"a\nb\"", "1 2",        "{\"managedFields\":[\"\\",
    };
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_null(parse(&arena, texts[i]));
    for (size_t size = 0; size < strlen(sample) - 2; size++)
        assert_null(wire_json_read(&arena, (Bytes){sample, size}, WIRE_WHOLE, NULL));
    assert_null(wire_json_read(&arena, (Bytes){"{}\0x", 4}, WIRE_WHOLE, NULL));
    g_autofree char *deep = g_strnfill(100000, '[');
    assert_null(parse(&arena, deep));
}

static void gather(void *context, Value *item, G_GNUC_UNUSED Arena *arena)
{
    g_string_append_printf(context, "%s:%zu ", value_text_at(item, "name"), value_count(item));
}

TEST(a_list_hands_over_its_own_items_only)
{
    g_auto(Arena) arena = {0};
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) text =
        g_string_new("{\"items\": [{\"name\": \"a\", \"items\": [{}]}, "
                     "{\"managedFields\": [{\"k\\\"]\": []}], \"name\": \"b\"}], \"kind\": \"L\"}");
    const Value *rest = wire_json_read_list(&arena, text, gather, names, NULL);
    assert_string_equal(names->str, "a:2 b:1 ");
    assert_true(value_equal(rest, test_value(&arena, "{kind: L}")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_the_reader_of_files),
        cmocka_unit_test(text_is_always_utf8),
        cmocka_unit_test(broken_text_is_refused),
        cmocka_unit_test(a_list_hands_over_its_own_items_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
