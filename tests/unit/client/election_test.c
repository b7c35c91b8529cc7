#include "client/election.h"

#include "script.h"

#define LEASES "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
#define GET "GET " LEASES "/lock"
#define PUT "PUT " LEASES "/lock"
/* Its times are from a clock that is years behind. */
#define HELD_BY(holder, second) \
    "{'metadata':{'resourceVersion':'7','labels':{'a':'b'}},'spec':{'holderIdentity':'" holder \
    "','leaseDurationSeconds':20,'leaseTransitions':3,'renewTime':'2001-01-01T00:00:" second ".000000Z'}}"

static int n_won, n_lost, n_done;

static void on_won(G_GNUC_UNUSED void *context)
{
    n_won++;
}

static void on_lost(G_GNUC_UNUSED void *context)
{
    n_lost++;
}

static void on_done(G_GNUC_UNUSED void *context)
{
    n_done++;
}

static Election *stand(void)
{
    n_won = n_lost = n_done = 0;
    return election_new(script.client, &(ElectionOptions){"kube-system", "lock", SECONDS(15), SECONDS(10), SECONDS(2),
                                                          on_won, on_lost});
}

static const Value *accept_write(Request *request)
{
    script_answer(request, 200, request->body);
    return script_body(request);
}

static Election *win(const char **lease)
{
    Election *election = stand();
    script_answer(script_take(GET), 404, "");
    Request *creation = script_take("POST " LEASES);
    assert_false(election_is_leading(election));
    accept_write(creation);
    assert_true(election_is_leading(election));
    *lease = creation->body;
    return election;
}

TEST(a_leader_renews_without_reading)
{
    const char *lease;
    Election *election = win(&lease);
    const Value *first = test_value(&script.arena, "%s", lease);
    assert_string_equal(value_text_at(first, "spec.holderIdentity"), election_identity(election));
    assert_int_equal(value_int(value_at(first, "spec.leaseDurationSeconds"), 0), 15);
    for (int i = 0; i < 10; i++) {
        const Value *renewed = accept_write(script_await(PUT));
        assert_string_equal(value_text_at(renewed, "spec.acquireTime"), value_text_at(first, "spec.acquireTime"));
        assert_int_equal(value_instant(value_at(renewed, "spec.renewTime")), script_clock);
        assert_int_equal(value_int(value_at(renewed, "spec.leaseTransitions"), -1), 0);
    }
    script_answer(script_await(PUT), 409, "");
    script_answer(script_take(GET), 200, lease);
    accept_write(script_take(PUT));
    assert_true(election_is_leading(election));
    assert_int_equal(n_won, 1);
    election_free(election);
}

TEST(a_lease_expires_by_the_time_since_it_was_seen_to_change)
{
    Election *election = stand();
    script_answer(script_take(GET), 200, HELD_BY("other", "00"));
    script_clock += SECONDS(19);
    script_answer(script_take(GET), 200, HELD_BY("other", "01"));
    script_clock += SECONDS(19.9);
    script_answer(script_take(GET), 200, HELD_BY("other", "01"));
    assert_int_equal(script_count(), 0);
    script_answer(script_await(GET), 200, HELD_BY("other", "01"));
    const Value *taken = accept_write(script_take(PUT));
    assert_string_equal(value_text_at(taken, "metadata.resourceVersion"), "7");
    assert_string_equal(value_text_at(taken, "metadata.labels.a"), "b");
    assert_int_equal(value_int(value_at(taken, "spec.leaseTransitions"), 0), 4);
    assert_int_equal(value_instant(value_at(taken, "spec.acquireTime")), script_clock);
    assert_int_equal(n_won, 1);
    election_free(election);
}

TEST(a_released_lease_goes_to_the_first_who_writes)
{
    Election *election = stand();
    script_answer(script_take(GET), 200, HELD_BY("", "00"));
    script_answer(script_take(PUT), 409, "");
    script_answer(script_await(GET), 200, HELD_BY("quicker", "01"));
    assert_int_equal(script_count() + n_won + n_lost, 0);
    election_free(election);
}

TEST(a_leader_that_cannot_renew_stops_before_its_lease_ends)
{
    const char *lease;
    Election *election = win(&lease);
    script_wait(SECONDS(9.9));
    Request *hung = script_take(PUT);
    assert_true(election_is_leading(election));
    script_wait(SECONDS(0.2));
    assert_int_equal(n_lost, 1);
    assert_false(hung->is_open);
    script_wait(SECONDS(60));
    assert_int_equal(script_count(), 0);
    election_free(election);
}

TEST(a_leader_that_sees_another_stops_at_once)
{
    const char *lease;
    Election *election = win(&lease);
    script_answer(script_await(PUT), 409, "");
    script_answer(script_take(GET), 200, HELD_BY("other", "00"));
    assert_int_equal(n_lost, 1);
    assert_false(election_is_leading(election));
    election_free(election);
}

TEST(a_thawed_leader_does_not_lead_and_writes_nothing)
{
    const char *lease;
    Election *election = win(&lease);
    Request *renewal = script_await(PUT);
    client_call(script.client, &(Call){"POST", .path = "/binding"}, NULL, NULL);
    script_clock += SECONDS(9);
    assert_false(election_is_leading(election));
    accept_write(renewal);
    assert_false(election_is_leading(election));
    assert_int_equal(n_lost, 1);
    assert_int_equal(script_count(), 0);
    election_free(election);
}

TEST(a_win_that_is_heard_of_late_is_none)
{
    Election *election = stand();
    script_answer(script_take(GET), 404, "");
    Request *creation = script_take("POST *");
    script_clock += SECONDS(30);
    accept_write(creation);
    assert_int_equal(n_won, 0);
    script_await(GET);
    election_free(election);
}

TEST(resigning_frees_the_lease)
{
    const char *lease;
    Election *election = win(&lease);
    script_await(PUT);
    election_resign(election, on_done, NULL);
    assert_false(election_is_leading(election));
    script_answer(script_take(GET), 200, lease);
    script_answer(script_take(PUT), 409, "");
    script_answer(script_take(GET), 200, lease);
    const Value *released = accept_write(script_take(PUT));
    assert_string_equal(value_text_at(released, "spec.holderIdentity"), "");
    assert_int_equal(value_int(value_at(released, "spec.leaseDurationSeconds"), 0), 1);
    assert_int_equal(value_int(value_at(released, "spec.leaseTransitions"), -1), 0);
    assert_int_equal(n_done, 1);
    assert_int_equal(n_lost, 0);
    election_free(election);
}

TEST(resigning_leaves_the_lease_of_another_alone)
{
    const char *lease;
    Election *election = win(&lease);
    election_resign(election, on_done, NULL);
    script_answer(script_take(GET), 200, HELD_BY("other", "00"));
    assert_int_equal(script_count(), 0);
    assert_int_equal(n_done, 1);
    election_free(election);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED(a_leader_renews_without_reading),
        SCRIPTED(a_lease_expires_by_the_time_since_it_was_seen_to_change),
        SCRIPTED(a_released_lease_goes_to_the_first_who_writes),
        SCRIPTED(a_leader_that_cannot_renew_stops_before_its_lease_ends),
        SCRIPTED(a_leader_that_sees_another_stops_at_once),
        SCRIPTED(a_thawed_leader_does_not_lead_and_writes_nothing),
        SCRIPTED(a_win_that_is_heard_of_late_is_none),
        SCRIPTED(resigning_frees_the_lease),
        SCRIPTED(resigning_leaves_the_lease_of_another_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
