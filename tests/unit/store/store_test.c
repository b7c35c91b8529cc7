#include "support/test.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>

#include "store/store.h"

/* A store in a new folder, and a line of words for all that it has told. */
typedef struct {
    Loop *loop;
    char *folder, *path;
    Store *store;
    GString *heard;
    size_t awaited;
    bool is_done;
} Bench;

static void count_answer(Bench *bench)
{
    bench->is_done = --bench->awaited == 0;
}

static void on_reset(void *context, int64_t revision)
{
    g_string_append_printf(((Bench *)context)->heard, "reset@%" PRId64 " ", revision);
}

static void on_change(void *context, const StoreChange *change)
{
    const char *value = change->value.data ? change->value.data : "gone";
    g_string_append_printf(((Bench *)context)->heard, "%s=%.*s@%" PRId64 " ", change->key,
                           change->value.data ? (int)MIN(change->value.size, 8) : 4, value, change->revision);
}

static void on_key(void *context, const StoreChange *key)
{
    g_string_append(((Bench *)context)->heard, "key:");
    on_change(context, key);
}

static void on_current(void *context)
{
    count_answer(context);
}

static void on_written(void *context, StoreResult result, G_GNUC_UNUSED int64_t revision, const char *failure)
{
    static const char *const names[] = {"done ", "conflict ", "failed "};
    assert_true((result == STORE_FAILED) == (failure != NULL));
    g_string_append(((Bench *)context)->heard, names[result]);
    count_answer(context);
}

static void put(Bench *bench, const char *key, const char *value, int64_t expected)
{
    bench->awaited++;
    bench->store->write(bench->store, &(StoreWrite){key, value ? bytes_of_text(value) : (Bytes){0}, expected},
                        on_written, bench);
}

static void settle(Bench *bench)
{
    bench->is_done = bench->awaited == 0;
    loop_run(bench->loop, &bench->is_done);
}

static void expect_heard(Bench *bench, const char *words)
{
    settle(bench);
    assert_string_equal(g_strchomp(bench->heard->str), words);
    g_string_truncate(bench->heard, 0);
}

static void close_store(Bench *bench)
{
    if (bench->store)
        bench->store->close(bench->store);
    bench->store = NULL;
}

static void reopen(Bench *bench)
{
    close_store(bench);
    bench->store = store_open_sqlite(bench->loop, bench->folder, NULL);
    assert_non_null(bench->store);
    bench->awaited++;
    bench->store->follow(bench->store, (StoreFollower){on_reset, on_key, on_change, on_current, bench});
}

static int set_up(void **state)
{
    Bench *bench = *state = g_new0(Bench, 1);
    *bench = (Bench){loop_new(), g_dir_make_tmp("store %41?-XXXXXX", NULL), .heard = g_string_new(NULL)};
    bench->path = g_build_filename(bench->folder, "state.db", NULL);
    reopen(bench);
    expect_heard(bench, "reset@0");
    return 0;
}

/* The folder can be removed only if nothing was left beside the file. */
static int tear_down(void **state)
{
    g_autofree Bench *bench = *state;
    close_store(bench);
    int status = g_unlink(bench->path) | g_rmdir(bench->folder);
    loop_free(bench->loop);
    g_string_free(bench->heard, true);
    g_free(bench->path);
    g_free(bench->folder);
    return status;
}

TEST(swaps_only_the_expected_revision)
{
    Bench *bench = *state;
    put(bench, "a", "1", 0);
    put(bench, "a", "2", 0);
    put(bench, "a", "", 1);
    put(bench, "a", NULL, 1);
    put(bench, "b", NULL, 0);
    expect_heard(bench, "a=1@1 done conflict a=@2 done conflict conflict");
    put(bench, "a", NULL, 2);
    put(bench, "a", "3", 3);
    put(bench, "a", "4", 0);
    expect_heard(bench, "a=gone@3 done conflict a=4@4 done");
    reopen(bench);
    expect_heard(bench, "reset@0 a=1@1 a=@2 a=gone@3 a=4@4");
}

TEST(compaction_keeps_the_keys_and_the_revision)
{
    Bench *bench = *state;
    put(bench, "a", "1", 0);
    put(bench, "b", "1", 0);
    put(bench, "a", "2", 1);
    put(bench, "b", NULL, 2);
    bench->store->compact(bench->store, 3);
    settle(bench);
    g_string_truncate(bench->heard, 0);
    reopen(bench);
    expect_heard(bench, "reset@3 key:b=1@2 key:a=2@3 b=gone@4");
    put(bench, "a", NULL, 3);
    bench->store->compact(bench->store, 99);
    expect_heard(bench, "a=gone@5 done");
    reopen(bench);
    put(bench, "a", "3", 0);
    expect_heard(bench, "reset@5 a=3@6 done");
}

TEST(closing_finishes_the_writes_under_way)
{
    Bench *bench = *state;
    put(bench, "a", "1", 0);
    reopen(bench);
    expect_heard(bench, "a=1@1 done reset@0 a=1@1");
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
#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        ON_BENCH(swaps_only_the_expected_revision),
        ON_BENCH(compaction_keeps_the_keys_and_the_revision),
        ON_BENCH(closing_finishes_the_writes_under_way),
        ON_BENCH(a_failed_commit_leaves_no_trace),
        ON_BENCH(refuses_a_second_user),
        ON_BENCH(refuses_a_newer_format),
        ON_BENCH(refuses_the_file_of_another_program),
        ON_BENCH(refuses_a_history_with_a_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
