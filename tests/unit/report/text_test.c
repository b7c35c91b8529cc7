#include "report/text.h"
#include "support/test.h"

static void assert_harmless(const char *text, bool ascii_only, const char *expected)
{
    g_autoptr(GString) out = g_string_new(NULL);
    text_append_harmless(out, text, ascii_only);
    assert_string_equal(out->str, expected);
}

TEST(whatever_could_steer_a_terminal_is_spelled_out)
{
    assert_harmless("a\033[2J\r\n\t\177b", false, "a\\x1b[2J\\x0d\\x0a\\x09\\x7fb");
    assert_harmless("\302\233\342\200\213\342\200\250", false, "\\u009b\\u200b\\u2028");
    assert_harmless("\233 \303", false, "\\x9b \\xc3");
    assert_harmless("größe 日本", false, "größe 日本");
    assert_harmless("ö😀", true, "\\u00f6\\U0001f600");
}

TEST(width_counts_columns)
{
    assert_int_equal(text_width("größe"), 5);
    assert_int_equal(text_width("日本"), 4);
    assert_int_equal(text_width("e\314\201"), 1);
}

TEST(a_line_takes_whole_words_where_it_can)
{
    assert_int_equal(text_fit("one two three", 7), 7);
    assert_int_equal(text_fit("one two three", 6), 3);
    assert_int_equal(text_fit("one two", 80), 7);
    assert_int_equal(text_fit("deploy/web-server", 14), strlen("deploy/web-"));
    assert_int_equal(text_fit("unbreakable", 4), 4);
    assert_int_equal(text_fit("日本", 3), strlen("日"));
    assert_int_equal(text_fit("日本", 0), strlen("日"));
}

TEST(figures_read_well)
{
    g_auto(Arena) arena = {0};
    assert_string_equal(text_number(&arena, 999), "999");
    assert_string_equal(text_number(&arena, -1002003), "-1,002,003");
    assert_string_equal(text_number(&arena, INT64_MIN), "-9,223,372,036,854,775,808");
    assert_string_equal(text_count(&arena, 1, "node"), "1 node");
    assert_string_equal(text_count(&arena, 5000, "node"), "5,000 nodes");
    assert_string_equal(text_duration(&arena, 0), "0s");
    assert_string_equal(text_duration(&arena, 300), "5m");
    assert_string_equal(text_duration(&arena, 90061), "1d1h1m1s");
}

TEST(a_list_owns_up_to_what_it_leaves_out)
{
    g_auto(Arena) arena = {0};
    const char *items[] = {"a", "b", "c", "d"};
    assert_string_equal(text_list(&arena, (Texts){items, 0}, 2), "");
    assert_string_equal(text_list(&arena, (Texts){items, 1}, 2), "a");
    assert_string_equal(text_list(&arena, (Texts){items, 3}, 3), "a, b and c");
    assert_string_equal(text_list(&arena, (Texts){items, 4}, 2), "a, b and 2 more");
}

TEST(a_shell_word_is_quoted_when_it_must_be)
{
    g_auto(Arena) arena = {0};
    assert_string_equal(text_shell_word(&arena, "dir/a-1.yaml"), "dir/a-1.yaml");
    assert_string_equal(text_shell_word(&arena, "it's $x"), "'it'\\''s $x'");
    assert_string_equal(text_shell_word(&arena, ""), "''");
}

TEST(numbers_in_names_sort_by_value)
{
    const char *sorted[] = {"", "1", "a", "node-2", "node-2a", "node-10", "node-10-1", "node-11", "node-b"};
    for (size_t i = 0; i < G_N_ELEMENTS(sorted); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(sorted); j++) {
            int order = text_compare_naturally(sorted[i], sorted[j]);
            assert_int_equal((order > 0) - (order < 0), (i > j) - (i < j));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_could_steer_a_terminal_is_spelled_out),
        cmocka_unit_test(width_counts_columns),
        cmocka_unit_test(a_line_takes_whole_words_where_it_can),
        cmocka_unit_test(figures_read_well),
        cmocka_unit_test(a_list_owns_up_to_what_it_leaves_out),
        cmocka_unit_test(a_shell_word_is_quoted_when_it_must_be),
        cmocka_unit_test(numbers_in_names_sort_by_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
