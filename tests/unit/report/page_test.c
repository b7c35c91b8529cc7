#include "report/grid.h"
#include "support/test.h"

TEST(a_long_line_hangs_at_its_indent)
{
    g_auto(Page) page = page_new(-1, (PageStyle){.width = 20});
    page_begin(&page, 2, 4);
    page_print(&page, TONE_PLAIN, "one two three: ");
    page_print(&page, TONE_PLAIN, "four abcdefghijklmnopqrstuvwxyz");
    page_end(&page);
    assert_string_equal(page.text->str, "  one two three:\n    four\n    abcdefghijklmnop\n    qrstuvwxyz\n");
}

TEST(a_command_is_never_broken)
{
    g_auto(Page) page = page_new(-1, (PageStyle){.width = 20});
    page_begin(&page, 0, 0);
    page_put(&page, TONE_COMMAND, "berth why sts/zk -f nodes.yaml");
    page_end(&page);
    assert_string_equal(page.text->str, "berth why sts/zk -f nodes.yaml\n");
}

TEST(gaps_stand_only_between_lines)
{
    g_auto(Page) page = page_new(-1, (PageStyle){0});
    page_gap(&page);
    page_line(&page, 0, TONE_BAD, "a");
    page_gap(&page);
    page_gap(&page);
    page_line(&page, 0, TONE_BAD, "b");
    page_gap(&page);
    assert_string_equal(page.text->str, "a\n\nb\n");
}

TEST(only_the_page_writes_escapes)
{
    g_auto(Page) page = page_new(-1, (PageStyle){.color = true});
    page_line(&page, 0, TONE_BAD, "%s", "\033[0m");
    assert_string_equal(page.text->str, "\033[31m\\x1b[0m\033[0m\n");
}

TEST(a_limit_never_hides_just_one)
{
    g_auto(Page) page = page_new(-1, (PageStyle){0});
    assert_int_equal(page_limit(&page, 4, 3), 4);
    assert_int_equal(page_limit(&page, 5, 3), 3);
    page.wide = true;
    assert_int_equal(page_limit(&page, 5, 3), 5);
}

static void print_grid(Page *page, ColumnKind last)
{
    Grid grid = {.page = page};
    grid_column(&grid, "NAME", COLUMN_TEXT);
    grid_column(&grid, "UNUSED", COLUMN_TEXT);
    grid_column(&grid, "N", COLUMN_NUMBER);
    grid_column(&grid, "NOTE", last);
    const char *cells[] = {"日本", "", "7", "", "web", "", "120", "a remark of several words"};
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        grid_cell(&grid, TONE_PLAIN, cells[i]);
    grid_print(&grid);
}

TEST(a_grid_aligns_and_drops_empty_columns)
{
    g_auto(Page) page = page_new(-1, (PageStyle){.unicode = true});
    print_grid(&page, COLUMN_TEXT);
    assert_string_equal(page.text->str, "NAME    N  NOTE\n"
                                        "日本    7\n"
                                        "web   120  a remark of several words\n");
}

TEST(a_grid_wraps_its_widest_column)
{
    g_auto(Page) page = page_new(-1, (PageStyle){.unicode = true, .width = 25});
    print_grid(&page, COLUMN_TEXT);
    assert_string_equal(page.text->str, "NAME    N  NOTE\n"
                                        "日本    7\n"
                                        "web   120  a remark of\n"
                                        "           several words\n");
}

TEST(a_grid_drops_an_extra_column_that_cannot_fit)
{
    g_auto(Page) page = page_new(-1, (PageStyle){.unicode = true, .width = 20});
    print_grid(&page, COLUMN_EXTRA);
    assert_string_equal(page.text->str, "NAME    N\n日本    7\nweb   120\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_line_hangs_at_its_indent),
        cmocka_unit_test(a_command_is_never_broken),
        cmocka_unit_test(gaps_stand_only_between_lines),
        cmocka_unit_test(only_the_page_writes_escapes),
        cmocka_unit_test(a_limit_never_hides_just_one),
        cmocka_unit_test(a_grid_aligns_and_drops_empty_columns),
        cmocka_unit_test(a_grid_wraps_its_widest_column),
        cmocka_unit_test(a_grid_drops_an_extra_column_that_cannot_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
