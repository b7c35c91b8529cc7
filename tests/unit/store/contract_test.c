/* What store.h and dump.h promise, on both stores. */
#include "bench.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "store/dump.h"

static struct {
    char *folder;
    const char *socket;
    GPid process;
    int n_prefixes;
    Arena arena;
} etcd;

static void end_with_parent(G_GNUC_UNUSED void *context)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* It listens on sockets in its folder, so no port can be taken by another. */
static int start_etcd(G_GNUC_UNUSED void **state)
{
    g_auto(GStrv) argv =
        g_strsplit("etcd --data-dir=data --listen-client-urls=unix://client:0 --advertise-client-urls=unix://client:0"
                   " --listen-peer-urls=unix://peer:0 --initial-advertise-peer-urls=unix://peer:0"
                   " --initial-cluster=default=unix://peer:0 --heartbeat-interval=20 --election-timeout=100",
                   " ", -1);
    etcd.folder = g_dir_make_tmp("etcd-XXXXXX", NULL);
    etcd.socket = arena_printf(&etcd.arena, "%s/client:0", etcd.folder);
    g_autoptr(GError) error = NULL;
    if (!g_spawn_async(etcd.folder, argv, NULL,
                       G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL, end_with_parent,
                       NULL, &etcd.process, &error))
        fail_msg("%s: see docs/testing.md", error->message);
    return 0;
}

static void remove_tree(const char *path)
{
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        remove_tree(arena_printf(&etcd.arena, "%s/%s", path, name));
    g_remove(path);
}

static int stop_etcd(G_GNUC_UNUSED void **state)
{
    if (etcd.process > 0 && kill(etcd.process, SIGKILL) == 0)
        waitpid(etcd.process, NULL, 0);
    remove_tree(etcd.folder);
    g_free(etcd.folder);
    arena_clear(&etcd.arena);
    return 0;
}

/* The patience is such that no load makes it fail over, which would cost a revision. */
static int set_up_on_etcd(void **state)
{
    const char *prefix = arena_printf(&etcd.arena, "/case-%d", ++etcd.n_prefixes);
    while (!g_file_test(etcd.socket, G_FILE_TEST_EXISTS) && waitpid(etcd.process, NULL, WNOHANG) == 0)
        g_usleep(10000);
    *state = bench_new((EtcdOptions){{&etcd.socket, 1}, .prefix = prefix, .patience = 60 * INSTANT_SECOND});
    return 0;
}

static void expect_put(Bench *bench, const char *name, const char *value, int64_t expected, const char *words)
{
    put(bench, name, value, expected);
    expect_heard(bench, words);
}

static size_t count_heard(const Bench *bench, const char *word)
{
    size_t n = 0;
    for (const char *at = bench->heard->str; (at = strstr(at, word)); at++)
        n++;
    return n;
}

static void on_synced(void *context, const char *failure)
{
    assert_null(failure);
    g_string_append(((Bench *)context)->heard, "synced ");
    count_answer(context);
}

static void ask_sync(Bench *bench)
{
    bench->awaited++;
    bench->store->sync(bench->store, on_synced, bench);
}

TEST(swaps_only_the_expected_revision)
{
    Bench *bench = *state;
    expect_put(bench, "a", "1", 0, "a=1@1 done");
    expect_put(bench, "a", "2", 0, "conflict");
    expect_put(bench, "a", "", 1, "a=@2 done");
    expect_put(bench, "a", NULL, 1, "conflict");
    expect_put(bench, "b", NULL, 0, "conflict");
    expect_put(bench, "a", NULL, 2, "a=gone@3 done");
    expect_put(bench, "a", "3", 3, "conflict");
    expect_put(bench, "a", "4", 0, "a=4@4 done");
    reopen(bench);
    expect_heard(bench, "reset@0 a=1@1 a=@2 a=gone@3 a=4@4");
}

TEST(of_equal_writes_one_is_done)
{
    Bench *bench = *state;
    for (int i = 0; i < 10; i++)
        put(bench, "a", "1", 0);
    settle(bench);
    assert_true(g_str_has_prefix(bench->heard->str, "a=1@1 "));
    assert_int_equal(count_heard(bench, "done"), 1);
    assert_int_equal(count_heard(bench, "conflict"), 9);
}

TEST(guarded_writes_of_one_process_do_not_conflict)
{
    Bench *bench = *state;
    put_with(bench, "a", bytes_of_text("1"), 0, true);
    put_with(bench, "b", bytes_of_text("1"), 0, true);
    expect_heard(bench, "a=1@1 done b=1@2 done");
}

TEST(no_callback_is_made_within_a_call)
{
    Bench *bench = *state;
    put(bench, "absent", NULL, 0);
    assert_string_equal(bench->heard->str, "");
    expect_heard(bench, "conflict");
    ask_sync(bench);
    assert_string_equal(bench->heard->str, "");
    expect_heard(bench, "synced");
}

/* Nothing says when a compaction is over, so it is asked for until it shows. */
static void compact_and_reopen(Bench *bench, int64_t revision, const char *start)
{
    do {
        bench->store->compact(bench->store, bench->base + revision);
        put(bench, "absent", "", 1);
        settle(bench);
        g_string_truncate(bench->heard, 0);
        reopen(bench);
        settle(bench);
    } while (!g_str_has_prefix(bench->heard->str, start));
}

TEST(compaction_keeps_the_keys_and_the_revision)
{
    Bench *bench = *state;
    expect_put(bench, "b", "1", 0, "b=1@1 done");
    expect_put(bench, "a", "1", 0, "a=1@2 done");
    expect_put(bench, "b", "2", 1, "b=2@3 done");
    expect_put(bench, "a", NULL, 2, "a=gone@4 done");
    compact_and_reopen(bench, 3, "reset@3");
    expect_heard(bench, "reset@3 key:a=1@2 key:b=2@3 a=gone@4");
    expect_put(bench, "b", NULL, 3, "b=gone@5 done");
    compact_and_reopen(bench, 99, "reset@5");
    expect_put(bench, "b", "3", 0, "reset@5 b=3@6 done");
}

TEST(closing_finishes_the_writes_under_way)
{
    Bench *bench = *state;
    put(bench, "a", "1", 0);
    reopen(bench);
    expect_heard(bench, "a=1@1 done reset@0 a=1@1");
}

static void take_dump(Bench *bench, Dump *dump)
{
    assert_true(bench->etcd.members.n > 0 ? dump_from_etcd(dump, bench->loop, &bench->etcd, NULL)
                                          : dump_from_sqlite(dump, bench->folder, NULL));
}

static void restore(Bench *bench, const Dump *dump)
{
    close_store(bench);
    g_autoptr(Database) database = bench->etcd.members.n > 0 ? NULL : database_open(bench->folder, NULL);
    assert_true(database ? dump_into_sqlite(dump, database, NULL)
                         : dump_into_etcd(dump, bench->loop, &bench->etcd, true, NULL));
}

/* There are more keys than fit one page, or one transaction. */
TEST(a_dump_replaces_all_and_revisions_only_rise)
{
    enum { N_KEYS = 1100 };
    Bench *bench = *state;
    g_auto(Dump) dump = {0}, again = {0};
    for (int i = 0; i < N_KEYS; i++)
        span_append(&dump.arena, dump.keys,
                    (StoreChange){arena_printf(&dump.arena, STORE_ROOT "%04d é\n", i), {"\0\xff\n", i % 4}});
    expect_put(bench, "replaced", "1", 0, "replaced=1@1 done");
    restore(bench, &dump);
    int64_t old_base = bench->base;
    bench->base = -1;
    reopen(bench);
    settle(bench);
    assert_true(bench->base > old_base + 1000000000);
    assert_int_equal(count_heard(bench, "key:"), N_KEYS);
    assert_int_equal(count_heard(bench, "="), N_KEYS);
    g_string_truncate(bench->heard, 0);
    expect_put(bench, "replaced", "2", 0, "replaced=2@1 done");
    expect_put(bench, "replaced", NULL, 1, "replaced=gone@2 done");

    take_dump(bench, &again);
    assert_int_equal(again.revision, bench->base + 2);
    assert_int_equal(again.keys.n, N_KEYS);
    for (int i = 0; i < N_KEYS; i++) {
        assert_string_equal(again.keys.items[i].key, dump.keys.items[i].key);
        assert_int_equal(again.keys.items[i].value.size, i % 4);
        assert_memory_equal(again.keys.items[i].value.data, "\0\xff\n", i % 4);
    }
}

/* Each has a loop of its own, so one hears nothing while the other runs. */
TEST(a_second_process_is_synced_with_and_guarded_against)
{
    Bench *one = *state, *other = bench_new(one->etcd);
    expect_put(one, "a", "1", 0, "a=1@1 done");
    ask_sync(other);
    expect_heard(other, "a=1@1 synced");

    expect_put(one, "a", "2", 1, "a=2@2 done");
    expect_put(other, "a", "2", 1, "a=2@2 conflict");

    put_with(one, "b", bytes_of_text("1"), 0, true);
    expect_heard(one, "b=1@3 done");
    put_with(other, "c", bytes_of_text("1"), 0, true);
    expect_heard(other, "b=1@3 conflict");
    put_with(other, "c", bytes_of_text("1"), 0, true);
    expect_heard(other, "c=1@4 done");
    tear_down(&(void *){other});
}

#define CONTRACT(set_up) \
    cmocka_unit_test_setup_teardown(swaps_only_the_expected_revision, set_up, tear_down), \
        cmocka_unit_test_setup_teardown(of_equal_writes_one_is_done, set_up, tear_down), \
        cmocka_unit_test_setup_teardown(guarded_writes_of_one_process_do_not_conflict, set_up, tear_down), \
        cmocka_unit_test_setup_teardown(no_callback_is_made_within_a_call, set_up, tear_down), \
        cmocka_unit_test_setup_teardown(compaction_keeps_the_keys_and_the_revision, set_up, tear_down), \
        cmocka_unit_test_setup_teardown(closing_finishes_the_writes_under_way, set_up, tear_down), \
        cmocka_unit_test_setup_teardown(a_dump_replaces_all_and_revisions_only_rise, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest on_sqlite[] = {CONTRACT(set_up_on_sqlite)};
    const struct CMUnitTest on_etcd[] = {
        CONTRACT(set_up_on_etcd),
        cmocka_unit_test_setup_teardown(a_second_process_is_synced_with_and_guarded_against, set_up_on_etcd, tear_down),
    };
    return cmocka_run_group_tests(on_sqlite, NULL, NULL) + cmocka_run_group_tests(on_etcd, start_etcd, stop_etcd);
}
