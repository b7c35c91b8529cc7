/* What holds between requests that are under way together, and when the store fails or has another writer. */
#include "bench.h"

enum { CROWD = 20 };

static size_t count_answers(Peer *const peers[CROWD], int status)
{
    size_t count = 0;
    for (size_t i = 0; i < CROWD; i++)
        count += peers[i]->status == status;
    return count;
}

static void create_many(Bench *bench, Peer *peers[CROWD], const char *target, const char *body)
{
    for (size_t i = 0; i < CROWD; i++)
        peers[i] = bench_send(bench, "POST", target, body);
    bench_settle(bench);
}

#define ANY_POD "{metadata: {generateName: p}, spec: {containers: [{name: c, image: i}]}}"
#define ANY_SERVICE "{metadata: {generateName: s}, spec: {ports: [{port: 80}]}}"

TEST(nobody_hears_of_a_write_before_the_store_confirms_it)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    const Peer *watcher = bench_send(bench, "GET", MAPS "?watch=1", "");
    bench->holds_writes = true;
    const Peer *writer = bench_send(bench, "POST", MAPS, NAMED("a"));
    bench_ask(bench, 404, "GET", MAPS "/a", "");
    assert_int_equal(writer->status, 0);
    assert_string_equal(watcher->text->str, "");
    bench->holds_writes = false;
    bench_settle(bench);
    assert_int_equal(writer->status, 201);
    assert_contains(watcher->text->str, "ADDED");
}

TEST(patches_of_one_object_all_land_in_order)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench_ask(bench, 201, "POST", MAPS, "{metadata: {name: a, finalizers: [a.b/c]}}");
    Peer *peers[CROWD];
    for (size_t i = 0; i < CROWD; i++)
        peers[i] = bench_send(bench, "PATCH", MAPS "/a",
                              TEXT("[{\"op\":\"add\",\"path\":\"/metadata/finalizers/-\",\"value\":\"n/%zu\"}]", i));
    bench_settle(bench);
    assert_int_equal(count_answers(peers, 200), CROWD);
    const Value *item = value_first(value_at(bench_ask(bench, 200, "GET", MAPS "/a", ""), "metadata.finalizers"));
    for (size_t i = 0; i < CROWD; i++)
        assert_string_equal(value_text(item = item->next), TEXT("n/%zu", i));
}

TEST(one_of_many_updates_from_the_same_version_wins)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    Peer *peers[CROWD];
    create_many(bench, peers, MAPS, NAMED("a"));
    assert_int_equal(count_answers(peers, 201), 1);
    assert_int_equal(count_answers(peers, 409), CROWD - 1);
    const char *version = value_text_at(peer_json(peers[0]), "metadata.resourceVersion");
    for (size_t i = 0; i < CROWD; i++)
        peers[i] = bench_send(bench, "PUT", MAPS "/a",
                              TEXT("{metadata: {name: a, resourceVersion: '%s'}, data: {k: v%zu}}", version, i));
    bench_settle(bench);
    assert_int_equal(count_answers(peers, 200), 1);
    assert_int_equal(count_answers(peers, 409), CROWD - 1);
}

TEST(a_dry_run_and_a_change_of_nothing_leave_the_store_alone)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench_ask(bench, 201, "POST", PODS, POD("a", ""));
    int64_t revision = bench->revision;
    bench_ask(bench, 201, "POST", PODS "?dryRun=All", POD("b", ""));
    bench_ask(bench, 200, "PATCH", PODS "/a?dryRun=All", "{\"metadata\":{\"labels\":{\"a\":\"b\"}}}");
    bench_ask(bench, 201, "POST", PODS "/a/binding?dryRun=All", "{metadata: {name: a}, target: {name: node}}");
    bench_ask(bench, 201, "POST", PODS "/a/eviction?dryRun=All", NAMED("a"));
    bench_ask(bench, 200, "DELETE", PODS "/a", "{dryRun: [All]}");
    bench_ask(bench, 200, "DELETE", PODS "?dryRun=All", "");
    bench_ask(bench, 200, "PATCH", PODS "/a", "{}");
    bench_ask(bench, 200, "PATCH", PODS "/a", "{\"status\":{\"phase\":\"Failed\"}}");
    assert_int_equal(bench->revision, revision);
}

TEST(a_quota_counts_writes_under_way_and_not_those_that_failed)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench_ask(bench, 201, "POST", PODS, POD("early", ""));
    bench_ask(bench, 201, "POST", SPACE "/resourcequotas",
              "{metadata: {name: q}, spec: {hard: {pods: 4, secrets: 2}}}");
    Peer *peers[CROWD];
    bench->failure = "the disk is full";
    create_many(bench, peers, PODS, ANY_POD);
    assert_int_equal(peers[0]->status, 500);
    assert_contains(peers[0]->text->str, "the disk is full");
    bench->failure = NULL;
    create_many(bench, peers, PODS, ANY_POD);
    assert_int_equal(count_answers(peers, 201), 3);
    assert_int_equal(count_answers(peers, 403), CROWD - 3);
    create_many(bench, peers, SPACE "/secrets", "{metadata: {generateName: s}}");
    assert_int_equal(count_answers(peers, 201), 2);

    bench_restart(bench);
    bench_ask(bench, 403, "POST", PODS, ANY_POD);
    bench_ask(bench, 200, "DELETE", PODS "/early", "");
    bench_ask(bench, 201, "POST", PODS, ANY_POD);
    bench_ask(bench, 200, "DELETE", SPACE "/resourcequotas/q", "");
    bench_ask(bench, 201, "POST", PODS, ANY_POD);
}

TEST(no_two_services_get_one_address)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){.service_range = "10.0.0.0/28"});
    Peer *peers[CROWD];
    bench->failure = "the disk is full";
    create_many(bench, peers, SERVICES, ANY_SERVICE);
    bench->failure = NULL;
    create_many(bench, peers, SERVICES, ANY_SERVICE);
    assert_int_equal(count_answers(peers, 201), 13);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    VALUE_EACH (service, value_get(bench_ask(bench, 200, "GET", SERVICES, ""), "items"))
        assert_true(g_hash_table_add(seen, (void *)value_text_at(service, "spec.clusterIP")));
    assert_int_equal(g_hash_table_size(seen), 14);

    bench_restart(bench);
    assert_contains(value_text_at(bench_ask(bench, 422, "POST", SERVICES, ANY_SERVICE), "message"), "range is full");
    const Value *first = peer_json(peers[0]);
    bench_ask(bench, 200, "DELETE", TEXT(SERVICES "/%s", value_text_at(first, "metadata.name")), "");
    assert_string_equal(value_text_at(bench_ask(bench, 201, "POST", SERVICES, ANY_SERVICE), "spec.clusterIP"),
                        value_text_at(first, "spec.clusterIP"));
}

TEST(evictions_at_once_stay_within_the_budget)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    const char *budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
    bench_ask(bench, 201, "POST", budgets, "{metadata: {name: b}, spec: {selector: {}, minAvailable: 17}}");
    bench_ask(bench, 200, "PUT", TEXT("%s/b/status", budgets),
              TEXT("{metadata: {name: b, resourceVersion: '%d'}, status: {observedGeneration: 1, expectedPods: 20, "
                   "disruptionsAllowed: 3, currentHealthy: 20, desiredHealthy: 17}}",
                   (int)bench->revision));
    for (size_t i = 0; i < CROWD; i++) {
        bench_ask(bench, 201, "POST", PODS, TEXT(POD("p%zu", "nodeName: node"), i));
        bench_ask(bench, 200, "PATCH", TEXT(PODS "/p%zu/status", i),
                  "{\"status\":{\"phase\":\"Running\",\"conditions\":[{\"type\":\"Ready\",\"status\":\"True\"}]}}");
    }
    Peer *peers[CROWD];
    for (size_t i = 0; i < CROWD; i++)
        peers[i] = bench_send(bench, "POST", TEXT(PODS "/p%zu/eviction", i), TEXT(NAMED("p%zu"), i));
    bench_settle(bench);
    assert_int_equal(count_answers(peers, 201), 3);
    assert_int_equal(count_answers(peers, 429), CROWD - 3);
    assert_int_equal(
        value_count(value_at(bench_ask(bench, 200, "GET", TEXT("%s/b", budgets), ""), "status.disruptedPods")), 3);
}

TEST(a_patch_is_repeated_over_what_another_server_wrote)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench_ask(bench, 201, "POST", MAPS, NAMED("a"));
    const Peer *patcher = bench_send(bench, "PATCH", MAPS "/a", "{\"data\":{\"ours\":\"1\"}}");
    bench_change(bench, "/registry/core/configmaps/default/a",
                 bytes_of_text("{\"kind\":\"ConfigMap\",\"apiVersion\":\"v1\",\"metadata\":{\"name\":\"a\","
                               "\"namespace\":\"default\"},\"data\":{\"theirs\":\"1\"}}"));
    bench_settle(bench);
    assert_int_equal(patcher->status, 200);
    assert_contains(patcher->text->str, "\"data\":{\"ours\":\"1\",\"theirs\":\"1\"}");
}

TEST(a_write_outlives_its_peer)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    exchange_orphan(bench_send(bench, "POST", MAPS, NAMED("a"))->exchange);
    bench_settle(bench);
    bench_ask(bench, 200, "GET", MAPS "/a", "");
}

TEST(deletes_a_large_collection_by_its_selector)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    for (int i = 0; i < 400; i++)
        bench_send(bench, "POST", MAPS, TEXT("{metadata: {name: m%d, labels: {rest: '%d'}}}", i, i % 4));
    bench_settle(bench);
    assert_int_equal(
        value_count(value_get(bench_ask(bench, 200, "DELETE", MAPS "?labelSelector=rest!=0", ""), "items")), 300);
    assert_int_equal(value_count(value_get(bench_ask(bench, 200, "GET", MAPS, ""), "items")), 100);
}

TEST(events_expire)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){.event_lifetime = INSTANT_SECOND / 100});
    const Peer *watcher = bench_send(bench, "GET", SPACE "/events?watch=1", "");
    bench_settle(bench);
    bench_ask(bench, 201, "POST", SPACE "/events", NAMED("e"));
    while (!strstr(watcher->text->str, "DELETED"))
        bench_turn(bench);
    bench_ask(bench, 404, "GET", SPACE "/events/e", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nobody_hears_of_a_write_before_the_store_confirms_it),
        cmocka_unit_test(patches_of_one_object_all_land_in_order),
        cmocka_unit_test(one_of_many_updates_from_the_same_version_wins),
        cmocka_unit_test(a_dry_run_and_a_change_of_nothing_leave_the_store_alone),
        cmocka_unit_test(a_quota_counts_writes_under_way_and_not_those_that_failed),
        cmocka_unit_test(no_two_services_get_one_address),
        cmocka_unit_test(evictions_at_once_stay_within_the_budget),
        cmocka_unit_test(a_patch_is_repeated_over_what_another_server_wrote),
        cmocka_unit_test(a_write_outlives_its_peer),
        cmocka_unit_test(deletes_a_large_collection_by_its_selector),
        cmocka_unit_test(events_expire),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
