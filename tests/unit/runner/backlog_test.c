#include "runner/scheduling/backlog.h"
#include "support/test.h"

#define S INSTANT_SECOND

static const SchedulerConfig config = {.first_backoff = S, .longest_backoff = 10 * S};

static void fail_once(Backlog *backlog, Ticket *ticket, Help needs, Duration now)
{
    backlog_add(backlog, ticket, false, "test");
    assert_ptr_equal(backlog_pop(backlog), ticket);
    backlog_park(backlog, ticket, needs, now);
}

TEST(the_back_off_doubles_up_to_its_limit)
{
    Backlog *backlog = backlog_new(&config, NULL);
    Ticket ticket = {0};
    backlog_add(backlog, &ticket, false, "test");
    const int seconds[] = {1, 2, 4, 8, 10, 10};
    Duration now = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(seconds); i++) {
        assert_ptr_equal(backlog_pop(backlog), &ticket);
        backlog_back_off(backlog, &ticket, now);
        now += seconds[i] * S;
        assert_int_equal(backlog_advance(backlog, now - 1), now);
        assert_null(backlog_pop(backlog));
        assert_null(backlog_pop_early(backlog));
        assert_int_equal(backlog_advance(backlog, now), INSTANT_NEVER);
    }
    backlog_remove(backlog, &ticket);
    backlog_free(backlog);
}

TEST(a_parked_pod_waits_for_what_it_needs_or_five_minutes)
{
    Backlog *backlog = backlog_new(&config, NULL);
    Ticket low = {1}, high = {2}, stuck = {3};
    fail_once(backlog, &low, HELP_NODES | HELP_ROOM, 0);
    fail_once(backlog, &high, HELP_NODES | HELP_ROOM, S / 4);
    fail_once(backlog, &stuck, HELP_NODES, 0);
    backlog_offer(backlog, HELP_STORAGE, "a", "b", S / 2);
    assert_false(backlog_has_early(backlog));

    backlog_offer(backlog, HELP_ROOM, "a", "b", S / 2);
    assert_null(backlog_pop(backlog));
    assert_ptr_equal(backlog_pop_early(backlog), &high);
    assert_int_equal(backlog_advance(backlog, S), 300 * S);
    assert_ptr_equal(backlog_pop(backlog), &low);
    backlog_advance(backlog, 300 * S);
    assert_ptr_equal(backlog_pop(backlog), &stuck);
    backlog_free(backlog);
}

TEST(help_that_comes_while_a_pod_is_out_is_not_lost)
{
    Backlog *backlog = backlog_new(&config, NULL);
    Ticket helped = {3}, changed = {2}, other = {1};
    Ticket *all[] = {&helped, &changed, &other};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        backlog_add(backlog, all[i], false, "test");
        backlog_pop(backlog);
    }
    backlog_offer(backlog, HELP_ROOM, "a", "b", 0);
    backlog_renew(backlog, &changed, 0);
    backlog_park(backlog, &helped, HELP_NODES | HELP_ROOM, 0);
    backlog_park(backlog, &changed, HELP_NODES, 0);
    backlog_park(backlog, &other, HELP_NODES, 0);
    assert_ptr_equal(backlog_pop_early(backlog), &helped);
    assert_ptr_equal(backlog_pop_early(backlog), &changed);
    assert_int_equal(other.queue, QUEUE_UNSCHEDULABLE);
    backlog_remove(backlog, &other);
    backlog_free(backlog);
}

TEST(a_pod_that_failed_goes_behind_its_equals_that_were_waiting)
{
    Backlog *backlog = backlog_new(&config, NULL);
    Ticket old = {.since = 10}, young = {.since = 20}, youngest = {.since = 30};
    backlog_add(backlog, &young, false, "test");
    fail_once(backlog, &old, HELP_NODES, 0);
    backlog_add(backlog, &youngest, false, "test");
    backlog_offer(backlog, HELP_NODES, "a", "b", S);
    assert_ptr_equal(backlog_pop(backlog), &young);
    assert_ptr_equal(backlog_pop(backlog), &old);
    assert_ptr_equal(backlog_pop(backlog), &youngest);
    backlog_free(backlog);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_back_off_doubles_up_to_its_limit),
        cmocka_unit_test(a_parked_pod_waits_for_what_it_needs_or_five_minutes),
        cmocka_unit_test(help_that_comes_while_a_pod_is_out_is_not_lost),
        cmocka_unit_test(a_pod_that_failed_goes_behind_its_equals_that_were_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
