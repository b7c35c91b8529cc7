#include "support/test.h"

#include "doc/quantity.h"

static Quantity parsed(const char *text)
{
    Quantity quantity;
    assert_true(quantity_parse(text, &quantity));
    return quantity;
}

TEST(stores_what_the_server_stores)
{
    static const struct {
        const char *yaml, *stored;
    } cases[] = {
        {"'0.5'", "500m"},
        {"0.5", "500m"},
        {"1000", "1k"},
        {"'1000'", "1k"},
        {"1.5Gi", "1536Mi"},
        {"1024Mi", "1Gi"},
        {"1023Mi", "1023Mi"},
        {"0.5Ki", "512"},
        {"0.0001Ki", "102400u"},
        {"'1e3'", "1e3"},
        {"'1.5e3'", "1500"},
        {"'1e-10'", "1e-9"},
        {"'+1'", "+1"},
        {"'1.500'", "1.500"},
        {"' 1Gi '", "1Gi"},
        {"'-0'", "0"},
        {"0Gi", "0"},
        {"0.00001", "10u"},
        {"0.0000001", "100e-9"},
        {"-1500m", "-1500m"},
        {"'0.0000000001'", "1n"},
        {"100Ei", "9223372036854775807"},
        {"'1e30'", "1e30"},
    };
    g_auto(Arena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(quantity_stored_text(&arena, test_value(&arena, "%s", cases[i].yaml)), cases[i].stored);
}

/* A fraction rules out the short way. */
TEST(a_whole_number_reads_as_it_does_with_a_fraction)
{
    const char *const numbers[] = {"0", "1", "-250", "007", "999999999", "1000000000"};
    const char *const suffixes[] = {"", "n", "u", "m", "k", "M", "G", "T", "E", "Ki", "Mi", "Gi", "Ti", "Ei", "e2"};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(suffixes); j++) {
            g_auto(Arena) arena = {0};
            Quantity whole = parsed(arena_printf(&arena, "%s%s", numbers[i], suffixes[j]));
            Quantity with_fraction = parsed(arena_printf(&arena, "%s.0%s", numbers[i], suffixes[j]));
            assert_true(whole.nanos == with_fraction.nanos && whole.format == with_fraction.format);
        }
    }
}

TEST(refuses_other_text)
{
    static const char *const cases[] = {"",   " ",    "1K",    "1ki", "512MB", "1 Gi",
                                        "1e", "1e3m", "1.2.3", "--1", "1,5",   "x"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_false(quantity_parse(cases[i], &(Quantity){0}));
}

TEST(rounds_counts_up)
{
    assert_int_equal(quantity_millis(parsed("1n")), 1);
    assert_int_equal(quantity_millis(parsed("2.5")), 2500);
    assert_int_equal(quantity_units(parsed("1001m")), 2);
    assert_int_equal(quantity_units(parsed("1.0000000001Gi")), (1 << 30) + 1);
    assert_int_equal(quantity_units(parsed("129e6")), 129000000);
    assert_int_equal(quantity_units(quantity_of(NULL)), 0);
}

TEST(saturates_so_that_sums_cannot_overflow)
{
    Quantity huge = parsed("9e999999999999999999999"), sum = {0};
    for (int i = 0; i < 1000000; i++)
        sum.nanos += huge.nanos;
    assert_int_equal(quantity_millis(sum), INT64_MAX);
    assert_int_equal(quantity_units(parsed("-1e400")), -INT64_MAX);
    assert_true(parsed("0e999999999").nanos == 0);
    assert_true(parsed("1e-999999999").nanos == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stores_what_the_server_stores),
        cmocka_unit_test(a_whole_number_reads_as_it_does_with_a_fraction),
        cmocka_unit_test(refuses_other_text),
        cmocka_unit_test(rounds_counts_up),
        cmocka_unit_test(saturates_so_that_sums_cannot_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
