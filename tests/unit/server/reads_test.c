/* Watches and paged lists, beside writes and with peers that do not read. */
#include "base/rng.h"
#include "bench.h"

enum { MEBIBYTE = 1 << 20, BULK = 100 << 10 };

/* "ADDED a, MODIFIED a" */
static const char *events_of(Bench *bench, const Peer *watcher)
{
    g_autoptr(GString) words = g_string_new(NULL);
    int64_t last = 0;
    for (const char *line = watcher->text->str, *end; (end = strchr(line, '\n')); line = end + 1) {
        g_auto(Arena) arena = {0};
        const Value *event = wire_json_read(&arena, (Bytes){line, end - line}, WIRE_WHOLE, NULL);
        const char *type = value_text_at(event, "type"), *name = value_text_at(event, "object.metadata.name");
        int64_t revision = g_ascii_strtoll(value_text_at(event, "object.metadata.resourceVersion"), NULL, 10);
        assert_true(revision > last || !*name);
        last = revision;
        g_string_append_printf(words, "%s%s%s%s", words->len ? ", " : "", type, *name ? " " : "", name);
    }
    return arena_strdup(&bench->arena, words->str);
}

static Peer *watch(Bench *bench, const char *target)
{
    Peer *watcher = bench_send(bench, "GET", target, "");
    bench_settle(bench);
    assert_int_equal(watcher->status, 200);
    return watcher;
}

static void create_bulky(Bench *bench, int count)
{
    for (int i = 0; i < count; i++)
        bench_ask(bench, 201, "POST", MAPS, TEXT("{metadata: {name: m%02d}, data: {k: x%0*d}}", i, BULK, 0));
}

TEST(an_object_enters_and_leaves_a_selection)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    const Peer *all = watch(bench, "/api/v1/pods?watch=1"), *labelled = watch(bench, PODS "?watch=1&labelSelector=a");
    const Peer *placed = watch(bench, "/api/v1/pods?watch=1&fieldSelector=spec.nodeName=default");
    const Peer *waiting = watch(bench, PODS "?watch=1&fieldSelector=spec.nodeName=");
    const Peer *named = watch(bench, PODS "?watch=1&fieldSelector=metadata.name=default");
    const Peer *elsewhere = watch(bench, "/api/v1/namespaces/kube-system/pods?watch=1");
    /* Its name, namespace and node are one word, under which three watchers are filed. */
    bench_ask(bench, 201, "POST", PODS, POD("default", ""));
    bench_ask(bench, 200, "PATCH", PODS "/default", "{\"metadata\":{\"labels\":{\"a\":\"\"}}}");
    bench_ask(bench, 201, "POST", PODS "/default/binding", "{metadata: {name: default}, target: {name: default}}");
    bench_ask(bench, 200, "PATCH", PODS "/default", "{\"metadata\":{\"labels\":null}}");
    bench_ask(bench, 200, "DELETE", PODS "/default?gracePeriodSeconds=0", "");
    assert_string_equal(events_of(bench, all), "ADDED default, MODIFIED default, MODIFIED default, MODIFIED default, "
                                               "MODIFIED default, DELETED default");
    assert_string_equal(named->text->str, all->text->str);
    assert_string_equal(events_of(bench, labelled), "ADDED default, MODIFIED default, DELETED default");
    assert_string_equal(events_of(bench, placed), "ADDED default, MODIFIED default, MODIFIED default, DELETED default");
    assert_string_equal(events_of(bench, waiting), "ADDED default, MODIFIED default, DELETED default");
    assert_string_equal(events_of(bench, elsewhere), "");
}

TEST(a_watch_starts_from_a_version_or_from_the_state)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench_ask(bench, 201, "POST", MAPS, NAMED("a"));
    int since = (int)bench->revision;
    bench_ask(bench, 201, "POST", MAPS, NAMED("b"));
    bench_ask(bench, 200, "DELETE", MAPS "/a", "");
    const char *streamed = MAPS "?watch=1&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=1&sendInitialEvents=";
    const Peer *resumed = watch(bench, TEXT(MAPS "?watch=1&resourceVersion=%d", since));
    const Peer *early = watch(bench, TEXT(MAPS "?watch=1&resourceVersion=%d", since + 3));
    const Peer *fresh = watch(bench, MAPS "?watch=1&resourceVersion=0");
    const Peer *marked = watch(bench, TEXT("%strue", streamed)), *bare = watch(bench, TEXT("%sfalse", streamed));
    bench_ask(bench, 201, "POST", MAPS, NAMED("c"));
    bench_ask(bench, 201, "POST", MAPS, NAMED("d"));
    assert_string_equal(events_of(bench, resumed), "ADDED b, DELETED a, ADDED c, ADDED d");
    assert_string_equal(events_of(bench, early), "ADDED d");
    assert_string_equal(events_of(bench, fresh), "ADDED b, ADDED c, ADDED d");
    assert_string_equal(events_of(bench, marked), "ADDED b, BOOKMARK, ADDED c, ADDED d");
    assert_contains(marked->text->str, "\"k8s.io/initial-events-end\":\"true\"");
    assert_string_equal(events_of(bench, bare), "ADDED c, ADDED d");
}

static void read_slowly(Bench *bench, Peer *watcher)
{
    while (peer_backlog(watcher) > 0) {
        assert_true(peer_backlog(watcher) < MEBIBYTE + 2 * BULK);
        peer_read(watcher);
        bench_settle(bench);
    }
}

TEST(a_slow_watcher_has_a_small_backlog_and_misses_nothing)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    Peer *slow = watch(bench, MAPS "?watch=1"), *quick = watch(bench, MAPS "?watch=1");
    slow->is_stalled = true;
    create_bulky(bench, 30);
    Peer *late = bench_send(bench, "GET", MAPS "?watch=1", "");
    late->is_stalled = true;
    bench_settle(bench);
    bench_ask(bench, 200, "DELETE", MAPS, "");
    read_slowly(bench, slow);
    read_slowly(bench, late);
    assert_contains(events_of(bench, quick), "ADDED m29, DELETED m00");
    assert_true(g_string_equal(slow->text, quick->text) && g_string_equal(late->text, quick->text));
}

TEST(a_watcher_that_never_reads_is_cut_off)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){.history = INSTANT_SECOND / 50});
    Peer *stuck = watch(bench, MAPS "?watch=1");
    stuck->is_stalled = true;
    create_bulky(bench, 15);
    while (stuck->exchange)
        bench_turn(bench);
    assert_true(stuck->was_aborted);
    assert_true(stuck->text->len < MEBIBYTE + 2 * BULK);
}

TEST(old_versions_expire_and_bookmarks_keep_a_quiet_watch_young)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){.history = INSTANT_SECOND / 50});
    const Peer *quiet = watch(bench, PODS "?watch=1&allowWatchBookmarks=true"), *plain = watch(bench, PODS "?watch=1");
    bench_ask(bench, 201, "POST", MAPS, NAMED("a"));
    bench_ask(bench, 201, "POST", MAPS, NAMED("b"));
    const Value *page = value_get(bench_ask(bench, 200, "GET", MAPS "?limit=1", ""), "metadata");
    bench_ask(bench, 201, "POST", MAPS, NAMED("c"));
    while (bench->compacted < bench->revision)
        bench_turn(bench);
    assert_contains(quiet->text->str, TEXT("\"resourceVersion\":\"%d\"", (int)bench->revision));
    assert_string_equal(plain->text->str, "");

    const Peer *old = watch(bench, TEXT(MAPS "?watch=1&resourceVersion=%s", value_text_at(page, "resourceVersion")));
    assert_string_equal(events_of(bench, old), "ERROR");
    assert_int_equal(value_int(value_at(peer_json(old), "object.code"), 0), 410);
    assert_null(old->exchange);
    const Value *refusal = bench_ask(bench, 410, "GET", TEXT(MAPS "?continue=%s", value_text_at(page, "continue")), "");
    const Value *rest =
        bench_ask(bench, 200, "GET", TEXT(MAPS "?continue=%s", value_text_at(refusal, "metadata.continue")), "");
    assert_int_equal(value_count(value_get(rest, "items")), 2);
}

TEST(a_store_that_starts_over_ends_the_watches)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench_ask(bench, 201, "POST", MAPS, NAMED("a"));
    const Peer *watcher = watch(bench, MAPS "?watch=1");
    bench_replay(bench);
    assert_null(watcher->exchange);
    bench_ask(bench, 200, "GET", MAPS "/a", "");
}

TEST(pages_show_one_moment_whatever_is_written_between_them)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    enum { NAMES = 40 };
    for (int i = 0; i < NAMES; i += 2)
        bench_ask(bench, 201, "POST", PODS, TEXT(POD("p%d", "nodeName: n%d"), i, i % 3));
    const char *const selections[] = {PODS "?", "/api/v1/pods?fieldSelector=spec.nodeName=n1",
                                      PODS "?labelSelector=!a"};
    Rng rng = {1};
    for (size_t i = 0; i < G_N_ELEMENTS(selections); i++) {
        const Value *wanted = value_first(value_get(bench_ask(bench, 200, "GET", selections[i], ""), "items"));
        const char *token = "";
        do {
            const Value *page = bench_ask(bench, 200, "GET", TEXT("%s&limit=3&continue=%s", selections[i], token), "");
            VALUE_EACH (item, value_get(page, "items")) {
                assert_true(value_equal(item, wanted));
                wanted = wanted->next;
            }
            token = value_text_at(page, "metadata.continue");
            bench_send(bench, "POST", PODS, TEXT(POD("p%d", "nodeName: n1"), (int)rng_below(&rng, NAMES)));
            bench_send(bench, "DELETE", TEXT(PODS "/p%d?gracePeriodSeconds=0", (int)rng_below(&rng, NAMES)), "");
            bench_send(bench, "PATCH", TEXT(PODS "/p%d", (int)rng_below(&rng, NAMES)),
                       "{\"metadata\":{\"labels\":{\"a\":\"b\"}}}");
            bench_settle(bench);
        } while (*token);
        assert_null(wanted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_object_enters_and_leaves_a_selection),
        cmocka_unit_test(a_watch_starts_from_a_version_or_from_the_state),
        cmocka_unit_test(a_slow_watcher_has_a_small_backlog_and_misses_nothing),
        cmocka_unit_test(a_watcher_that_never_reads_is_cut_off),
        cmocka_unit_test(old_versions_expire_and_bookmarks_keep_a_quiet_watch_young),
        cmocka_unit_test(a_store_that_starts_over_ends_the_watches),
        cmocka_unit_test(pages_show_one_moment_whatever_is_written_between_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
