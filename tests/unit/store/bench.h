/* A store of either kind, and a line of words for all that it has told. */
#pragma once
#include "support/test.h"

#include <glib/gstdio.h>
#include <inttypes.h>

#include "store/etcd.h"

typedef struct {
    Loop *loop;
    char *folder, *path;
    EtcdOptions etcd; /* With no members, the store is in folder. */
    Store *store;
    int64_t base; /* Revisions are told and given as the number of changes since this one. */
    GString *heard;
    size_t awaited;
    bool is_done;
} Bench;

static inline void count_answer(Bench *bench)
{
    bench->is_done = --bench->awaited == 0;
}

static inline void on_reset(void *context, int64_t revision)
{
    Bench *bench = context;
    bench->base = bench->base < 0 ? revision : bench->base;
    g_string_append_printf(bench->heard, "reset@%" PRId64 " ", revision - bench->base);
}

static inline void on_change(void *context, const StoreChange *change)
{
    Bench *bench = context;
    Bytes value = change->value.data ? change->value : bytes_of_text("gone");
    g_string_append_printf(bench->heard, "%s=%.*s@%" PRId64 " ", change->key + strlen(STORE_ROOT),
                           (int)MIN(value.size, 8), value.data, change->revision - bench->base);
}

static inline void on_key(void *context, const StoreChange *key)
{
    g_string_append(((Bench *)context)->heard, "key:");
    on_change(context, key);
}

static inline void on_current(void *context)
{
    count_answer(context);
}

static inline void on_written(void *context, StoreResult result, G_GNUC_UNUSED int64_t revision, const char *failure)
{
    static const char *const names[] = {"done ", "conflict ", "failed ", "unknown "};
    assert_true((result == STORE_FAILED || result == STORE_UNKNOWN) == (failure != NULL));
    g_string_append(((Bench *)context)->heard, names[result]);
    count_answer(context);
}

static inline void put_with(Bench *bench, const char *name, Bytes value, int64_t expected, bool is_guarded)
{
    g_autofree char *key = g_strconcat(STORE_ROOT, name, NULL);
    StoreWrite write = {key, value, expected ? bench->base + expected : 0, is_guarded};
    bench->awaited++;
    bench->store->write(bench->store, &write, on_written, bench);
}

static inline void put(Bench *bench, const char *name, const char *value, int64_t expected)
{
    put_with(bench, name, value ? bytes_of_text(value) : (Bytes){0}, expected, false);
}

static inline void settle(Bench *bench)
{
    bench->is_done = bench->awaited == 0;
    loop_run(bench->loop, &bench->is_done);
}

static inline void expect_heard(Bench *bench, const char *words)
{
    settle(bench);
    assert_string_equal(g_strchomp(bench->heard->str), words);
    g_string_truncate(bench->heard, 0);
}

static inline void close_store(Bench *bench)
{
    if (bench->store)
        bench->store->close(bench->store);
    bench->store = NULL;
}

static inline void reopen(Bench *bench)
{
    close_store(bench);
    g_autoptr(GError) error = NULL;
    bench->store = bench->etcd.members.n > 0 ? store_open_etcd(bench->loop, &bench->etcd, &error)
                                             : store_open_sqlite(bench->loop, bench->folder, &error);
    if (error)
        fail_msg("%s", error->message);
    bench->awaited++;
    bench->store->follow(bench->store, (StoreFollower){on_reset, on_key, on_change, on_current, bench});
}

static inline Bench *bench_new(EtcdOptions etcd)
{
    Bench *bench = g_new(Bench, 1);
    *bench = (Bench){loop_new(), g_dir_make_tmp("store %41?-XXXXXX", NULL), .etcd = etcd, .base = -1,
                     .heard = g_string_new(NULL)};
    bench->path = g_build_filename(bench->folder, "state.db", NULL);
    reopen(bench);
    settle(bench);
    g_string_truncate(bench->heard, 0);
    return bench;
}

static inline int set_up_on_sqlite(void **state)
{
    *state = bench_new((EtcdOptions){0});
    return 0;
}

/* The folder can be removed only if nothing was left beside the file. */
static inline int tear_down(void **state)
{
    g_autofree Bench *bench = *state;
    close_store(bench);
    g_unlink(bench->path);
    int status = g_rmdir(bench->folder);
    loop_free(bench->loop);
    g_string_free(bench->heard, true);
    g_free(bench->path);
    g_free(bench->folder);
    return status;
}
