#include "support/test.h"

#include "cli/flags/timing.h"

TEST(a_command_s_own_default_yields_only_to_the_flag)
{
    Timings timings = {.namespace_deletion_delay = 1};
    assert_true(timing_settings_read((Settings){0}, &timings, NULL));
    assert_int_equal(timings.namespace_deletion_delay, 1);

    GivenSetting given = {&(Setting){"namespace-deletion-delay"}, "2s", 2 * INSTANT_SECOND};
    assert_true(timing_settings_read((Settings){&given, 1}, &timings, NULL));
    assert_int_equal(timings.namespace_deletion_delay, 2 * INSTANT_SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_command_s_own_default_yields_only_to_the_flag)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
