/* What the runtime reads and removes of a container's log files. */
#include <glib/gstdio.h>

#include "agent/cri/state.h"
#include "support/test.h"

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, begin, end)
#define ENTRY "2025-01-02T03:04:05.000000006Z stdout "

static Arena arena;
static char *folder;

static const char *path_of(const char *name)
{
    return arena_printf(&arena, "%s/%s", folder, name);
}

static const char *put(const char *name, const char *text)
{
    assert_true(g_file_set_contents_full(path_of(name), text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path_of(name);
}

static int begin(G_GNUC_UNUSED void **state)
{
    folder = g_dir_make_tmp(NULL, NULL);
    return !folder;
}

static int end(G_GNUC_UNUSED void **state)
{
    cri_logs_remove(path_of("0.log"), INT32_MAX);
    int failure = g_rmdir(folder);
    g_free(folder);
    arena_clear(&arena);
    return failure;
}

TEST(an_ending_joins_parts_and_skips_what_is_no_entry)
{
    const char *path = put("0.log", ENTRY "P one \n" ENTRY "F line\nrubbish\n" ENTRY "F \n" ENTRY "F cut sho");
    assert_string_equal(cri_log_ending(path, &arena), "one line\n\n");
    assert_string_equal(cri_log_ending(put("1.log", ""), &arena), "");
    assert_string_equal(cri_log_ending(path_of("2.log"), &arena), "");
}

TEST(the_ending_of_a_long_log_has_2048_bytes)
{
    g_autoptr(GString) log = g_string_new(NULL);
    for (int i = 0; i < 20; i++)
        g_string_append_printf(log, ENTRY "F %016384d\n", i);
    assert_string_equal(cri_log_ending(put("0.log", log->str), &arena), arena_printf(&arena, "%02047d\n", 19));
}

TEST(old_logs_go_with_their_rotated_parts)
{
    static const char *const names[] = {"2.log", "9.log", "9.log.20250102-030405", "10.log", "10.log.1", "notes"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        put(names[i], "");
    cri_logs_remove(path_of("11.log"), 10);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_int_equal(g_file_test(path_of(names[i]), G_FILE_TEST_EXISTS), i >= 3);
    g_unlink(path_of("notes"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(an_ending_joins_parts_and_skips_what_is_no_entry),
        IN_FOLDER(the_ending_of_a_long_log_has_2048_bytes),
        IN_FOLDER(old_logs_go_with_their_rotated_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
