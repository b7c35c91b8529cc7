/* What only the store on SQLite does. The rest is in contract_test.c. */
#include "bench.h"

#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>

TEST(writes_in_one_commit_take_effect_in_order)
{
    Bench *bench = *state;
    put(bench, "a", "1", 0);
    put(bench, "a", "2", 0);
    put(bench, "a", NULL, 1);
    put(bench, "a", "3", 0);
    expect_heard(bench, "a=1@1 done conflict a=gone@2 done a=3@3 done");
}

TEST(a_failed_commit_leaves_no_trace)
{
    Bench *bench = *state;
    put(bench, "a", "1", 0);
    expect_heard(bench, "a=1@1 done");
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, usual.rlim_max});
    g_autofree char *large = g_strnfill(2 << 20, 'x');
    put(bench, "a", NULL, 1);
    put(bench, "a", "2", 1);
    put(bench, "b", large, 0);
    settle(bench);
    setrlimit(RLIMIT_FSIZE, &usual);
    expect_heard(bench, "failed failed failed");
    put(bench, "b", large, 0);
    put(bench, "a", "2", 1);
    expect_heard(bench, "b=xxxxxxxx@2 done a=2@3 done");
}

static void expect_refusal(const Bench *bench, const char *cause)
{
    g_autoptr(GError) error = NULL;
    assert_null(store_open_sqlite(bench->loop, bench->folder, &error));
    if (!strstr(error->message, cause))
        fail_msg("%s", error->message);
}

static void expect_refusal_untouched(Bench *bench, const char *sql, const char *cause)
{
    close_store(bench);
    sqlite3 *database;
    sqlite3_open(bench->path, &database);
    assert_int_equal(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
    g_autofree char *before = NULL, *after = NULL;
    size_t size_before = 0, size_after = 0;
    g_file_get_contents(bench->path, &before, &size_before, NULL);
    expect_refusal(bench, cause);
    g_file_get_contents(bench->path, &after, &size_after, NULL);
    assert_int_equal(size_before, size_after);
    assert_memory_equal(before, after, size_before);
}

TEST(refuses_a_second_user)
{
    expect_refusal(*state, "another berth is using");
}

TEST(refuses_a_newer_format)
{
    expect_refusal_untouched(*state, "PRAGMA user_version = 1000", "format 1000, from a newer berth");
}

TEST(refuses_the_file_of_another_program)
{
    expect_refusal_untouched(*state, "PRAGMA application_id = 0", "of another program");
}

TEST(refuses_a_history_with_a_gap)
{
    put(*state, "a", "1", 0);
    put(*state, "b", "1", 0);
    expect_refusal_untouched(*state, "DELETE FROM changes WHERE revision = 1", "is damaged: revision 2");
}

int main(void)
{
#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, set_up_on_sqlite, tear_down)
    const struct CMUnitTest tests[] = {
        ON_BENCH(writes_in_one_commit_take_effect_in_order),
        ON_BENCH(a_failed_commit_leaves_no_trace),
        ON_BENCH(refuses_a_second_user),
        ON_BENCH(refuses_a_newer_format),
        ON_BENCH(refuses_the_file_of_another_program),
        ON_BENCH(refuses_a_history_with_a_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
