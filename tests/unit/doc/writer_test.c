#include "support/test.h"

#include "base/rng.h"
#include "doc/writer.h"

static const char sample[] = "{a: 1, b: [x, {c: null, d: []}, [true, -2.5]], e: {f: {}, g: \"one\\n\\ntwo\\n\"}}";

static void assert_json(const Value *value, JsonLayout layout, const char *expected)
{
    g_autoptr(GString) out = g_string_new("");
    writer_json(out, value, layout);
    assert_string_equal(out->str, expected);
}

static void assert_yaml(const Value *value, const char *expected)
{
    g_autoptr(GString) out = g_string_new("");
    writer_yaml(out, value);
    assert_string_equal(out->str, expected);
}

static void assert_reads_back(const Value *value)
{
    g_auto(Arena) arena = {0};
    g_autoptr(GString) yaml = g_string_new("");
    g_autoptr(GString) json = g_string_new("");
    writer_yaml(yaml, value);
    writer_json(json, value, JSON_INDENTED);
    if (!value_equal(value, test_value(&arena, "%s", yaml->str)))
        fail_msg("%s\nwas written as:\n%s", json->str, yaml->str);
    assert_true(value_equal(value, test_value(&arena, "%s", json->str)));
}

TEST(layouts)
{
    g_auto(Arena) arena = {0};
    assert_json(test_value(&arena, sample), JSON_COMPACT,
                "{\"a\":1,\"b\":[\"x\",{\"c\":null,\"d\":[]},[true,-2.5]],\"e\":{\"f\":{},\"g\":\"one\\n\\ntwo\\n\"}}");
    assert_json(test_value(&arena, "{a: [1, {}], b: 2}"), JSON_INDENTED,
                "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"b\": 2\n}");
    assert_yaml(test_value(&arena, sample),
                "a: 1\nb:\n- x\n- c: null\n  d: []\n- - true\n  - -2.5\ne:\n  f: {}\n  g: |\n    one\n\n    two\n");
    assert_json(value_new_int(&arena, INT64_MIN), JSON_COMPACT, "-9223372036854775808");
    assert_yaml(NULL, "null\n");
}

TEST(controls_and_bad_bytes_are_escaped)
{
    g_auto(Arena) arena = {0};
    const Value *text = value_new_text(&arena, "\"\\\033[1m\177\xC2\x9B\u00E9\u2028\xFF\xE2\x82");
    assert_json(text, JSON_COMPACT, "\"\\\"\\\\\\u001b[1m\\u007f\\u009b\u00E9\\u2028\\ufffd\\ufffd\\ufffd\"");
    assert_yaml(text, "\"\\\"\\\\\\u001B[1m\\u007F\\u009B\u00E9\\u2028\\uFFFD\\uFFFD\\uFFFD\"\n");
}

TEST(yaml_quotes_only_what_needs_it)
{
    g_auto(Arena) arena = {0};
    static const char *const plain[] = {"web", "100m", "nginx:1.27", "a b", "10.0.0.1", "kubernetes.io/os"};
    static const char *const quoted[] = {"", "no", "0755", "1e3", "~", "<<", "a: b", "- a", "1:30", "2024-01-02", "="};
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++)
        assert_yaml(value_new_text(&arena, plain[i]), arena_printf(&arena, "%s\n", plain[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(quoted); i++)
        assert_yaml(value_new_text(&arena, quoted[i]), arena_printf(&arena, "\"%s\"\n", quoted[i]));
}

TEST(any_text_reads_back)
{
    static const char *const parts[] = {
        "a",  "n",  "0",  "1",  "x", "e",  "_",  ".",    "-",      "---",      "...",    ":",      " ",
        "\n", "\n", "\t", "\r", "#", "'",  "\"", "\\",   "/",      "[",        "}",      ",",      "?",
        "*",  "&",  "!",  "|",  "%", "<<", "~",  "null", "\u00A0", "\xC2\x85", "\u2028", "\uFEFF", "\U0001F600",
    };
    Rng rng = {1};
    for (int round = 0; round < 5000; round++) {
        g_auto(Arena) arena = {0};
        const char *text = "";
        for (size_t n = rng_below(&rng, 6); n > 0; n--)
            text = arena_printf(&arena, "%s%s", text, parts[rng_below(&rng, G_N_ELEMENTS(parts))]);
        Value *map = value_new(&arena, VALUE_MAP);
        value_set_text(&arena, map, text, text);
        value_append(value_ensure(&arena, map, "list", VALUE_LIST), value_new_text(&arena, text));
        assert_reads_back(map);
    }
}

TEST(long_keys_and_text_read_back)
{
    g_auto(Arena) arena = {0};
    g_autofree char *text = g_strnfill(10000, 'k');
    Value *map = test_value(&arena, "{a: {}, nul: \"a\\0b\", numbers: [1e-7, 1e300, 0.1]}");
    value_set_text(&arena, value_get(map, "a"), text, text);
    assert_reads_back(map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layouts),
        cmocka_unit_test(controls_and_bad_bytes_are_escaped),
        cmocka_unit_test(yaml_quotes_only_what_needs_it),
        cmocka_unit_test(any_text_reads_back),
        cmocka_unit_test(long_keys_and_text_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
