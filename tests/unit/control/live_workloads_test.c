/* Workloads on a live cluster, where actions are late or fail, the catalog lags, and the controllers restart.
 * What they write when all goes well is held to kube-controller-manager by tests/e2e/test_workloads.py. */
#include "base/rng.h"
#include "support/rig.h"

enum { REPLICAS = 4, SEEDS = 8, STEPS = 2500 };

/* The controllers, the API server, the watch and the clock take turns at random. */
typedef struct {
    Rig *rig;
    Rng rng;
    GQueue out; /* The batches under way. */
} Turmoil;

static Rig *with_nodes(void)
{
    Rig *rig = rig_new_live((Timings){.node_startup_grace_period = 1000000 * INSTANT_SECOND});
    for (int i = 1; i <= REPLICAS; i++)
        rig_apply(rig, "{kind: Node, metadata: {name: n%d}}", i);
    return rig;
}

static void take_a_turn(Turmoil *turmoil)
{
    Rig *rig = turmoil->rig;
    Rng *rng = &turmoil->rng;
    size_t turn = rng_below(rng, 8);
    const Batch *batch = turn < 2 ? rig_next(rig) : NULL;
    if (batch) {
        g_queue_push_tail(&turmoil->out, (Batch *)batch);
    } else if (turn == 2 && turmoil->out.length > 0) {
        batch = g_queue_pop_nth(&turmoil->out, rng_below(rng, turmoil->out.length));
        rig_carry_out(rig, batch, rng_below(rng, 5) ? SIZE_MAX : rng_below(rng, 3));
    } else if (turn == 3) {
        rig_start_pods(rig);
    } else if (turn == 4) {
        rig->now += INSTANT_SECOND / 2;
    } else if (turn > 5) {
        rig_deliver(rig);
    } else if (rng_below(rng, 150) == 0) {
        g_queue_clear(&turmoil->out);
        rig_restart(rig);
    }
}

static void calm_down(Turmoil *turmoil)
{
    Rig *rig = turmoil->rig;
    while (turmoil->out.length > 0)
        rig_carry_out(rig, g_queue_pop_head(&turmoil->out), SIZE_MAX);
    rig->lags = false;
    while (rig_deliver(rig))
        ;
    for (int minutes = 0; minutes < 15; minutes++, rig->now += 60 * INSTANT_SECOND)
        rig_settle(rig);
}

static int64_t status_of(Rig *rig, Kind kind, const char *key)
{
    return value_int(value_get(value_get(rig_document(rig, kind, "a"), "status"), key), 0);
}

static const char *reason_of(Rig *rig, Kind kind, const char *type)
{
    return value_text_at(value_find(value_at(rig_document(rig, kind, "a"), "status.conditions"), "type", type),
                         "reason");
}

static size_t count_ready(const Rig *rig)
{
    size_t ready = 0;
    CATALOG_EACH (Pod, pod, catalog_all(rig->server, KIND_POD))
        ready += pod->ready;
    return ready;
}

static size_t count_in(const char *text, const char *part)
{
    size_t count = 0;
    for (const char *at = text; (at = strstr(at, part)); at++)
        count++;
    return count;
}

static void roll_in_turmoil(Kind kind, const char *updated, uint64_t seed)
{
    g_autoptr(Rig) rig = with_nodes();
    rig_apply(rig, "{kind: %s, metadata: {name: a}, spec: {replicas: %d, " PODS_OF("v1") "}}", kind_name(kind),
              REPLICAS);
    rig_settle(rig);
    rig_told(rig);
    rig->lags = true;
    rig_apply(rig, "{kind: %s, metadata: {name: a}, spec: {" PODS_OF("v2") "}}", kind_name(kind));
    Turmoil turmoil = {rig, {seed}};
    for (int step = 0; step < STEPS; step++) {
        take_a_turn(&turmoil);
        assert_true(count_ready(rig) >= REPLICAS - 1);
        bool claims_to_be_done =
            status_of(rig, kind, "observedGeneration") == 2 && status_of(rig, kind, updated) == REPLICAS;
        assert_true(!claims_to_be_done || rig_count_pods(rig, "v2") == REPLICAS);
    }
    calm_down(&turmoil);
    assert_int_equal(rig_count_pods(rig, "v2"), REPLICAS);
    assert_int_equal(rig_count_pods(rig, NULL), REPLICAS);
    assert_int_equal(status_of(rig, kind, updated), REPLICAS);
    assert_int_equal(count_in(rig_told(rig), "SuccessfulCreate"), REPLICAS);
    assert_int_equal(catalog_all(rig->server, kind == KIND_DEPLOYMENT ? KIND_REPLICA_SET : KIND_CONTROLLER_REVISION)->n,
                     2);
    if (kind == KIND_DEPLOYMENT)
        assert_string_equal(reason_of(rig, kind, "Progressing"), "NewReplicaSetAvailable");

    int version = rig->version;
    rig_restart(rig);
    rig_settle(rig);
    assert_int_equal(rig->version, version);
}

TEST(a_rollout_makes_each_pod_once_through_failures_and_restarts)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        roll_in_turmoil(KIND_DEPLOYMENT, "updatedReplicas", seed);
        roll_in_turmoil(KIND_STATEFUL_SET, "updatedReplicas", seed);
        roll_in_turmoil(KIND_DAEMON_SET, "updatedNumberScheduled", seed);
    }
}

static const Pod *first_running(const Rig *rig)
{
    CATALOG_EACH (Pod, pod, catalog_all(rig->server, KIND_POD)) {
        if (pod->phase == PHASE_RUNNING && !pod->meta.deleted)
            return pod;
    }
    return NULL;
}

/* The first two pods fail. Half of all are deleted as soon as they have ended. */
static void end_a_pod(Turmoil *turmoil, int *ended)
{
    const Pod *pod = first_running(turmoil->rig);
    if (!pod)
        return;
    const char *name = arena_strdup(&turmoil->rig->arena, pod->meta.name);
    rig_apply(turmoil->rig, "{kind: Pod, metadata: {name: %s}, status: {phase: %s}}", name,
              ++*ended <= 2 ? "Failed" : "Succeeded");
    if (rng_below(&turmoil->rng, 2))
        rig_remove(turmoil->rig, KIND_POD, name);
}

static void run_job_in_turmoil(const char *mode, uint64_t seed)
{
    g_autoptr(Rig) rig = with_nodes();
    rig->lags = true;
    rig_apply(rig, "{kind: Job, metadata: {name: a}, spec: {completions: 5, parallelism: 2, %s, " PODS_OF("v1") "}}",
              mode);
    Turmoil turmoil = {rig, {seed}};
    int ended = 0;
    for (int step = 0; step < STEPS; step++) {
        take_a_turn(&turmoil);
        if (step % 40 == 0)
            end_a_pod(&turmoil, &ended);
    }
    for (calm_down(&turmoil); first_running(rig); calm_down(&turmoil))
        end_a_pod(&turmoil, &ended);
    assert_int_equal(ended, 7);
    assert_int_equal(status_of(rig, KIND_JOB, "succeeded"), 5);
    assert_int_equal(status_of(rig, KIND_JOB, "failed"), 2);
    assert_string_equal(reason_of(rig, KIND_JOB, "Complete"), "CompletionsReached");
    CATALOG_EACH (Pod, pod, catalog_all(rig->server, KIND_POD))
        assert_false(pod->is_tracked);
}

TEST(a_job_counts_each_pod_once_through_failures_and_restarts)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        run_job_in_turmoil("completionMode: NonIndexed", seed);
        run_job_in_turmoil("completionMode: Indexed", seed);
        run_job_in_turmoil("completionMode: Indexed, backoffLimitPerIndex: 2", seed);
    }
}

static void fail_running_pod(Rig *rig)
{
    rig_apply(rig, "{kind: Pod, metadata: {name: %s}, status: {phase: Failed}}", first_running(rig)->meta.name);
}

static void assert_replaced_after(Rig *rig, int seconds, const char *log)
{
    fail_running_pod(rig);
    rig_run(rig);
    rig->now += seconds * INSTANT_SECOND - 1;
    assert_string_equal(rig_run(rig), "");
    rig->now++;
    assert_string_equal(rig_settle(rig), log);
}

TEST(a_job_waits_twice_as_long_after_each_failure)
{
    g_autoptr(Rig) rig = with_nodes();
    rig_apply(rig, "{kind: Job, metadata: {name: a}, spec: {" PODS_OF("v1") "}}");
    rig_settle(rig);
    for (int seconds = 10; seconds <= 40; seconds *= 2)
        assert_replaced_after(rig, seconds, "+v1");
}

TEST(a_daemon_set_backs_off_from_a_node_that_fails_its_pods)
{
    g_autoptr(Rig) rig = rig_new_live((Timings){0});
    rig_apply(rig, "{kind: Node, metadata: {name: n1}}");
    rig_apply(rig, "{kind: DaemonSet, metadata: {name: a}, spec: {" PODS_OF("v1") "}}");
    rig_settle(rig);
    fail_running_pod(rig);
    assert_string_equal(rig_settle(rig), "-n1 +n1");
    for (int seconds = 1; seconds <= 4; seconds *= 2)
        assert_replaced_after(rig, seconds, "-n1 +n1");
}

TEST(the_progress_deadline_outlasts_a_restart_and_stands_still_in_a_pause)
{
    g_autoptr(Rig) rig = with_nodes();
    rig_apply(rig, "{kind: Deployment, metadata: {name: a}, spec: {" PODS_OF("v1") "}}");
    rig_run(rig);
    rig_apply(rig, "{kind: Deployment, metadata: {name: a}, spec: {paused: true}}");
    rig_run(rig);
    rig->now += 1000 * INSTANT_SECOND;
    rig_apply(rig, "{kind: Deployment, metadata: {name: a}, spec: {paused: false}}");
    rig_run(rig);
    rig->now += 600 * INSTANT_SECOND;
    rig_restart(rig);
    rig_run(rig);
    assert_string_equal(reason_of(rig, KIND_DEPLOYMENT, "Progressing"), "DeploymentResumed");
    rig->now += INSTANT_SECOND;
    rig_run(rig);
    assert_string_equal(reason_of(rig, KIND_DEPLOYMENT, "Progressing"), "ProgressDeadlineExceeded");
}

TEST(a_workload_that_was_deleted_unseen_adopts_nothing)
{
    g_autoptr(Rig) rig = with_nodes();
    rig_apply(rig, "{kind: ReplicaSet, metadata: {name: a}, spec: {replicas: 0, " PODS_OF("v1") "}}");
    rig_run(rig);
    rig_apply(rig, "{kind: Pod, metadata: {name: p, labels: {app: a}}, spec: {containers: [{name: c, image: v1}]}}");
    rig->lags = true;
    rig_remove(rig, KIND_REPLICA_SET, "a");
    rig_run(rig);
    assert_null(value_at(rig_document(rig, KIND_POD, "p"), "metadata.ownerReferences"));
}

TEST(a_large_workload_goes_over_its_pods_by_the_clock_and_not_for_each_change)
{
    enum { MANY = 640, CHANGES = 20 };
    g_autoptr(Rig) rig = with_nodes();
    rig_apply(rig, "{kind: ReplicaSet, metadata: {name: a}, spec: {replicas: %d, " PODS_OF("v1") "}}", MANY);
    rig_run(rig);
    rig->now += INSTANT_SECOND;
    rig_run(rig);
    int version = rig->version;
    rig_start_pods(rig);
    for (int i = 1; i <= CHANGES; i++) {
        rig_apply(rig, "{kind: ReplicaSet, metadata: {name: a}, spec: {replicas: %d}}", MANY - i);
        assert_string_equal(rig_run(rig), i == 1 ? "-v1" : "");
    }
    assert_int_equal(rig->version - version, MANY + CHANGES);
    rig->now += INSTANT_SECOND / 50;
    rig_run(rig);
    rig->now += INSTANT_SECOND / 50;
    rig_run(rig);
    assert_int_equal(status_of(rig, KIND_REPLICA_SET, "readyReplicas"), MANY - CHANGES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rollout_makes_each_pod_once_through_failures_and_restarts),
        cmocka_unit_test(a_job_counts_each_pod_once_through_failures_and_restarts),
        cmocka_unit_test(a_job_waits_twice_as_long_after_each_failure),
        cmocka_unit_test(a_daemon_set_backs_off_from_a_node_that_fails_its_pods),
        cmocka_unit_test(the_progress_deadline_outlasts_a_restart_and_stands_still_in_a_pause),
        cmocka_unit_test(a_workload_that_was_deleted_unseen_adopts_nothing),
        cmocka_unit_test(a_large_workload_goes_over_its_pods_by_the_clock_and_not_for_each_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
