#include "control/cleanup/sweeper.h"
#include "support/test.h"

#define DOOMED(uid) \
    "{metadata: {name: ns, uid: " uid ", deletionTimestamp: '2025-01-01T00:00:00Z'}, spec: {finalizers: " \
    "[kubernetes]}}"

/* A server with a namespace that may hold pods and Secrets. */
typedef struct {
    Sweeper *sweeper;
    Instant now;
    const Value *namespace;
    bool has_pods, has_secrets, pods_linger;
    const char *broken;   /* The resource whose lists fail, or NULL. */
    const char *namesake; /* Takes the namespace's place when the Secrets are listed, or NULL. */
    GString *writes;
    Arena arena;
} Bench;

static void bench_begin(Bench *bench)
{
    bench->sweeper = sweeper_new(5 * INSTANT_SECOND);
    bench->now = INSTANT_SECOND;
    bench->writes = g_string_new(NULL);
    bench->namespace = test_value(&bench->arena, DOOMED("first"));
    sweeper_see(bench->sweeper, bench->namespace, bench->now);
}

static void bench_clear(Bench *bench)
{
    sweeper_free(bench->sweeper);
    g_string_free(bench->writes, true);
    arena_clear(&bench->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_clear)

static Reply serve(Bench *bench, const Errand *errand)
{
    const char *plural = errand->resource->plural;
    bool is_pods = g_str_equal(plural, "pods"), is_secrets = g_str_equal(plural, "secrets");
    if (g_strcmp0(plural, bench->broken) == 0)
        return (Reply){503, "unavailable"};
    if (g_str_equal(errand->method, "PUT")) {
        g_string_append_printf(bench->writes, "%s ", errand->subresource);
        bench->namespace = value_copy(&bench->arena, errand->body);
    } else if (g_str_equal(errand->method, "DELETE")) {
        g_string_append_printf(bench->writes, "-%s ", plural);
        *(is_pods ? &bench->has_pods : &bench->has_secrets) = is_pods && bench->pods_linger;
    } else if (is_secrets && bench->namesake) {
        bench->namespace = test_value(&bench->arena, "%s", bench->namesake);
    }
    if (g_str_equal(plural, "namespaces"))
        return (Reply){200, "", bench->namespace};
    bool has_any = (is_pods && bench->has_pods) || (is_secrets && bench->has_secrets);
    return (Reply){200, "", test_value(&bench->arena, "{items: [%s]}", has_any ? "{}" : "")};
}

/* Goes to the next round, and returns what that wrote. */
static const char *sweep(Bench *bench)
{
    bench->now = sweeper_wake_time(bench->sweeper);
    g_string_truncate(bench->writes, 0);
    for (const Errand *errand; (errand = sweeper_next(bench->sweeper, bench->now, &bench->arena));) {
        Reply reply = serve(bench, errand);
        sweeper_end(bench->sweeper, errand, &reply, bench->now);
    }
    return bench->writes->str;
}

static bool is_done(const Bench *bench)
{
    return sweeper_wake_time(bench->sweeper) == INSTANT_NEVER;
}

TEST(nothing_else_goes_until_the_pods_have)
{
    g_auto(Bench) bench = {.has_pods = true, .has_secrets = true, .pods_linger = true};
    bench_begin(&bench);
    assert_string_equal(sweep(&bench), "-pods status ");
    assert_int_equal(bench.now, 6 * INSTANT_SECOND);
    for (int i = 0; i < 10; i++)
        assert_string_equal(sweep(&bench), "-pods ");
    assert_int_equal(sweeper_wake_time(bench.sweeper) - bench.now, 30 * INSTANT_SECOND);
    bench.has_pods = false;
    sweeper_nudge(bench.sweeper, "ns", bench.now);
    assert_true(sweeper_wake_time(bench.sweeper) - bench.now < INSTANT_SECOND);
    assert_string_equal(sweep(&bench), "-secrets status finalize ");
    assert_true(is_done(&bench));
}

TEST(a_list_that_fails_keeps_the_namespace)
{
    static const char *const resources[] = {"pods", "configmaps", "customresourcedefinitions"};
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        g_auto(Bench) bench = {.broken = resources[i]};
        bench_begin(&bench);
        assert_string_equal(sweep(&bench), "status ");
        assert_non_null(value_find(value_at(bench.namespace, "status.conditions"), "status", "True"));
        assert_string_equal(sweep(&bench), "");
        bench.broken = NULL;
        assert_string_equal(sweep(&bench), "status finalize ");
    }
}

TEST(a_namesake_that_is_not_being_deleted_is_left_alone)
{
    g_auto(Bench) bench = {.has_secrets = true,
                           .namesake = "{metadata: {name: ns, uid: second}, spec: {finalizers: [kubernetes]}}"};
    bench_begin(&bench);
    assert_string_equal(sweep(&bench), "");
    assert_true(is_done(&bench));
}

TEST(a_namesake_that_is_being_deleted_gets_a_whole_round)
{
    g_auto(Bench) bench = {.has_secrets = true, .namesake = DOOMED("second")};
    bench_begin(&bench);
    assert_string_equal(sweep(&bench), "");
    bench.has_pods = true;
    assert_string_equal(sweep(&bench), "-pods -secrets status finalize ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_else_goes_until_the_pods_have),
        cmocka_unit_test(a_list_that_fails_keeps_the_namespace),
        cmocka_unit_test(a_namesake_that_is_not_being_deleted_is_left_alone),
        cmocka_unit_test(a_namesake_that_is_being_deleted_gets_a_whole_round),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
