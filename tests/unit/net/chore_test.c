#include "net/chore.h"
#include "support/test.h"

typedef struct {
    GThread *worker;
    GAsyncQueue *go, *freed;
    bool is_done;
} Job;

static void note_thread(void *job, G_GNUC_UNUSED const atomic_bool *must_stop)
{
    ((Job *)job)->worker = g_thread_self();
}

static void work_until_stopped(void *job, const atomic_bool *must_stop)
{
    while (!*must_stop)
        g_thread_yield();
    note_thread(job, must_stop);
}

static void work_until_let_go(void *job, G_GNUC_UNUSED const atomic_bool *must_stop)
{
    g_async_queue_pop(((Job *)job)->go);
}

static void on_done(void *job)
{
    ((Job *)job)->is_done = true;
}

static void tell_of_freeing(void *job)
{
    g_autoptr(GAsyncQueue) freed = g_async_queue_ref(((Job *)job)->freed);
    g_async_queue_push(freed, job);
}

TEST(works_in_another_thread_and_tells_the_loop)
{
    g_autoptr(Loop) loop = loop_new();
    Job job = {0};
    Chore *chore = chore_start(loop, note_thread, on_done, &job);
    assert_false(job.is_done);
    loop_run(loop, &job.is_done);
    assert_non_null(job.worker);
    assert_ptr_not_equal(job.worker, g_thread_self());
    chore_free(chore);
}

TEST(freeing_stops_the_work_and_waits_for_it)
{
    g_autoptr(Loop) loop = loop_new();
    Job job = {0};
    chore_free(chore_start(loop, work_until_stopped, on_done, &job));
    assert_non_null(job.worker);
    assert_false(job.is_done);
}

TEST(an_abandoned_job_lives_until_its_work_is_over)
{
    g_autoptr(Loop) loop = loop_new();
    g_autoptr(GAsyncQueue) go = g_async_queue_new(), freed = g_async_queue_new();
    Job job = {.go = go, .freed = freed};
    chore_abandon(chore_start(loop, work_until_let_go, on_done, &job), tell_of_freeing);
    assert_null(g_async_queue_try_pop(freed));
    g_async_queue_push(go, &job);
    assert_ptr_equal(g_async_queue_pop(freed), &job);
    assert_false(job.is_done);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(works_in_another_thread_and_tells_the_loop),
        cmocka_unit_test(freeing_stops_the_work_and_waits_for_it),
        cmocka_unit_test(an_abandoned_job_lives_until_its_work_is_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
