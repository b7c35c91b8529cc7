#include "control/cleanup/collector.h"
#include "support/expect.h"
#include "support/test.h"

/* Each object is a ConfigMap whose uid is its name. */
#define OWNER(name) "{apiVersion: v1, kind: ConfigMap, name: " name ", uid: " name ", blockOwnerDeletion: true}"
#define OWNED_BY(references) "ownerReferences: [" references "]"
#define ENDING(finalizer) "deletionTimestamp: '2025-01-01T00:00:00Z', finalizers: [" finalizer "]"

typedef struct {
    Collector *collector;
    const Errand *errand; /* The latest. */
    Instant now;
    int version;
    Arena arena;
} Bench;

static Bench bench_new(void)
{
    return (Bench){collector_new(), .now = INSTANT_SECOND};
}

static void bench_clear(Bench *bench)
{
    collector_free(bench->collector);
    arena_clear(&bench->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_clear)

static const Value *metadata(Bench *bench, const char *name, const char *more)
{
    return test_value(&bench->arena, "{namespace: ns, name: %s, uid: %s, resourceVersion: '%d', %s}", name, name,
                      ++bench->version, more);
}

static void see(Bench *bench, const char *name, const char *more)
{
    inventory_put(collector_inventory(bench->collector), kind_resource(KIND_CONFIG_MAP), metadata(bench, name, more));
}

static void see_go(Bench *bench, const char *name)
{
    inventory_remove(collector_inventory(bench->collector), kind_resource(KIND_CONFIG_MAP), metadata(bench, name, ""));
}

/* "DELETE name", or "" when nothing is due. */
static const char *next(Bench *bench)
{
    const Errand *errand = bench->errand = collector_next(bench->collector, bench->now, &bench->arena);
    return errand ? arena_printf(&bench->arena, "%s %s", errand->method, errand->name) : "";
}

static void answer(Bench *bench, int status, const char *message, const char *object)
{
    Reply reply = {status, message, test_value(&bench->arena, "%s", object)};
    collector_end(bench->collector, bench->errand, &reply, bench->now);
}

static void grant(Bench *bench, const char *request)
{
    assert_string_equal(next(bench), request);
    answer(bench, 200, "", "{}");
}

static void confirm_gone(Bench *bench, const char *name)
{
    assert_string_equal(next(bench), arena_printf(&bench->arena, "GET %s", name));
    answer(bench, 404, arena_printf(&bench->arena, "configmaps \"%s\" not found", name), "{}");
}

TEST(a_dependent_goes_as_the_version_that_was_judged)
{
    g_auto(Bench) bench = bench_new();
    see(&bench, "a", "");
    see(&bench, "b", OWNED_BY(OWNER("a")));
    assert_string_equal(next(&bench), "");
    see_go(&bench, "a");
    confirm_gone(&bench, "a");
    assert_string_equal(next(&bench), "DELETE b");
    expect_tree(value_get(bench.errand->body, "preconditions"), "{uid: b, resourceVersion: '2'}");
    answer(&bench, 409, "", "{}");
    see(&bench, "b", "");
    bench.now += INSTANT_SECOND;
    assert_string_equal(next(&bench), "");
    assert_true(collector_wake_time(bench.collector) == INSTANT_NEVER);
}

TEST(only_the_servers_word_makes_an_owner_gone)
{
    static const struct {
        int status;
        const char *message, *object;
    } doubts[] = {
        {200, "", "{metadata: {uid: a}}"},
        {200, "", "{}"},
        {0, "connection refused", "{}"},
        {403, "forbidden", "{}"},
        {404, "the server could not find the requested resource", "{}"},
        {503, "unavailable", "{}"},
    };
    g_auto(Bench) bench = bench_new();
    see(&bench, "b", OWNED_BY(OWNER("a")));
    for (size_t i = 0; i < G_N_ELEMENTS(doubts); i++) {
        assert_string_equal(next(&bench), "GET a");
        answer(&bench, doubts[i].status, doubts[i].message, doubts[i].object);
        assert_string_equal(next(&bench), "");
        assert_int_equal(collector_wake_time(bench.collector) - bench.now, INSTANT_SECOND << i);
        bench.now = collector_wake_time(bench.collector);
    }
    assert_string_equal(next(&bench), "GET a");
    answer(&bench, 200, "", "{metadata: {uid: namesake}}");
    grant(&bench, "DELETE b");
}

TEST(an_owner_that_is_seen_while_it_is_asked_for_counts)
{
    g_auto(Bench) bench = bench_new();
    see(&bench, "b", OWNED_BY(OWNER("a")));
    assert_string_equal(next(&bench), "GET a");
    see(&bench, "a", "");
    answer(&bench, 404, "configmaps \"a\" not found", "{}");
    assert_string_equal(next(&bench), "");
}

TEST(an_owner_of_a_custom_kind_keeps_its_dependent)
{
    g_auto(Bench) bench = bench_new();
    see(&bench, "b", OWNED_BY(OWNER("a") ", {apiVersion: example.com/v1, kind: Thing, name: t, uid: t}"));
    confirm_gone(&bench, "a");
    grant(&bench, "PATCH b");
    expect_tree(value_at(bench.errand->body, "metadata.ownerReferences"), "[{uid: a, $patch: delete}]");
    assert_string_equal(next(&bench), "");
}

TEST(a_dependent_that_is_seen_after_the_orphaning_is_an_orphan_too)
{
    g_auto(Bench) bench = bench_new();
    see(&bench, "early", OWNED_BY(OWNER("a")));
    see(&bench, "a", ENDING("orphan"));
    grant(&bench, "PATCH early");
    assert_string_equal(next(&bench), "");
    see(&bench, "early", "");
    grant(&bench, "PATCH a");
    see_go(&bench, "a");
    bench.now += 200 * INSTANT_SECOND;
    assert_string_equal(next(&bench), "");
    see(&bench, "late", OWNED_BY(OWNER("a")));
    grant(&bench, "PATCH late");
    see(&bench, "late", "");
    assert_string_equal(next(&bench), "");

    bench.now = collector_wake_time(bench.collector);
    assert_string_equal(next(&bench), "");
    see(&bench, "new", OWNED_BY(OWNER("a")));
    confirm_gone(&bench, "a");
    grant(&bench, "DELETE new");
}

TEST(a_foreground_deletion_waits_for_its_blockers_and_breaks_a_ring)
{
    g_auto(Bench) bench = bench_new();
    see(&bench, "b", OWNED_BY(OWNER("a")));
    see(&bench, "a", OWNED_BY(OWNER("b")) ", " ENDING("foregroundDeletion"));
    grant(&bench, "PATCH b");
    expect_tree(value_at(bench.errand->body, "metadata.ownerReferences"), "[{uid: a, blockOwnerDeletion: false}]");
    assert_string_equal(next(&bench), "");
    see(&bench, "b", OWNED_BY("{apiVersion: v1, kind: ConfigMap, name: a, uid: a}"));
    grant(&bench, "PATCH a");
    grant(&bench, "DELETE b");
    assert_string_equal(value_text_at(bench.errand->body, "propagationPolicy"), "Foreground");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dependent_goes_as_the_version_that_was_judged),
        cmocka_unit_test(only_the_servers_word_makes_an_owner_gone),
        cmocka_unit_test(an_owner_that_is_seen_while_it_is_asked_for_counts),
        cmocka_unit_test(an_owner_of_a_custom_kind_keeps_its_dependent),
        cmocka_unit_test(a_dependent_that_is_seen_after_the_orphaning_is_an_orphan_too),
        cmocka_unit_test(a_foreground_deletion_waits_for_its_blockers_and_breaks_a_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
