/* Who is let in, and what a bad body can do. */
#include "base/rng.h"
#include "bench.h"
#include "doc/writer.h"

static const char *collection_of(Bench *bench, const Resource *resource)
{
    return TEXT("/%s/%s%s/%s", *resource->group ? "apis" : "api", resource->api_version,
                resource->namespaced ? "/namespaces/default" : "", resource->plural);
}

static void expect_all_refused(Bench *bench, const char *target, int status)
{
    static const char *const methods[] = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"};
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        assert_int_equal(bench_send(bench, methods[i], target, "{}")->status, status);
}

static void expect_everything_refused(Bench *bench, int status)
{
    static const char *const paths[] = {"/", "/metrics", "/healthz/../api", "/nothing"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        expect_all_refused(bench, paths[i], status);
    bench_ask(bench, bench->identity.user ? 200 : 401, "GET", "/api", "");
    bench_ask(bench, bench->identity.user ? 200 : 401, "GET", "/apis", "");
    bench_ask(bench, bench->identity.user ? 200 : 401, "GET", "/openapi/v3", "");
    RESOURCE_EACH (resource) {
        const char *target = collection_of(bench, resource);
        if (!bench->identity.user || !g_str_has_prefix(resource->kind, "Self"))
            expect_all_refused(bench, TEXT("%s?watch=1", target), status);
        for (size_t i = 0; i < resource->n_subresources; i++)
            expect_all_refused(bench, TEXT("%s/version/%s", target, resource->subresources[i].name), status);
    }
    bench_ask(bench, 200, "GET", "/healthz", "");
    bench_ask(bench, 200, "GET", "/livez", "");
    bench_ask(bench, 200, "GET", "/readyz", "");
    assert_string_equal(value_text_at(bench_ask(bench, 200, "GET", "/version", ""), "minor"), "34");
}

TEST(without_credentials_there_is_only_health_and_version)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench->identity = (Identity){0};
    expect_everything_refused(bench, 401);
}

TEST(a_user_outside_the_masters_learns_only_about_itself)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench->identity = (Identity){"visitor"};
    expect_everything_refused(bench, 403);
    const Value *review = bench_ask(bench, 201, "POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                                    "{spec: {resourceAttributes: {verb: get, resource: pods}}}");
    assert_false(value_bool(value_at(review, "status.allowed"), true));
}

TEST(a_probe_names_its_checks)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench_ask(bench, 200, "GET", "/readyz/etcd", "");
    bench_ask(bench, 200, "GET", "/livez/ping", "");
    bench_ask(bench, 200, "GET", "/healthz?verbose&exclude=etcd", "");
    bench_ask(bench, 404, "GET", "/readyz/nothing", "");
}

TEST(every_stored_kind_can_be_listed_and_watched)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    RESOURCE_EACH (resource) {
        if (!g_strv_contains(resource->verbs, "watch"))
            continue;
        const char *target = collection_of(bench, resource);
        const Peer *watcher = bench_send(bench, "GET", TEXT("%s?watch=1", target), "");
        assert_string_equal(value_text_at(bench_ask(bench, 200, "GET", target, ""), "kind"),
                            TEXT("%sList", resource->kind));
        assert_int_equal(watcher->status, 200);
    }
}

static const char *nested(Bench *bench, int depth)
{
    g_autofree char *opening = g_strnfill(depth, '['), *closing = g_strnfill(depth, ']');
    return TEXT("{\"metadata\":{\"name\":\"d%d\"},\"revision\":1,\"data\":{\"a\":%s%s}}", depth, opening, closing);
}

TEST(what_is_stored_is_shallow_enough_to_be_read_again)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    const char *revisions = "/apis/apps/v1/namespaces/default/controllerrevisions";
    bench_ask(bench, 201, "POST", revisions, nested(bench, 90));
    bench_ask(bench, 413, "POST", revisions, nested(bench, 150));
    bench_ask(bench, 400, "POST", revisions, nested(bench, 100000));
    bench_restart(bench);
    assert_int_equal(value_count(value_get(bench_ask(bench, 200, "GET", revisions, ""), "items")), 1);
}

TEST(a_small_body_cannot_grow_without_bound)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench_ask(bench, 201, "POST", MAPS, "{metadata: {name: a}, data: {a: b}}");
    g_autoptr(GString) aliases = g_string_new("a0: &a0 [x, x]\n");
    g_autoptr(GString) copies = g_string_new("[{\"op\":\"add\",\"path\":\"/x\",\"value\":[]}");
    for (int i = 1; i < 40; i++) {
        g_string_append_printf(aliases, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
        g_string_append(copies, ",{\"op\":\"copy\",\"from\":\"/x\",\"path\":\"/x/-\"}");
    }
    bench_ask(bench, 400, "POST", MAPS, aliases->str);
    bench_ask(bench, 422, "PATCH", MAPS "/a", g_string_append(copies, "]")->str);
}

TEST(a_warning_cannot_break_out_of_its_header)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    const Peer *peer = bench_send(bench, "POST", MAPS, "{metadata: {name: a}, \"b\\r\\nc: \\\"d\": 1}");
    bench_settle(bench);
    assert_int_equal(peer->status, 201);
    assert_null(strpbrk(headers_get(peer->headers, "Warning"), "\r\n"));
}

static void gather(GPtrArray *places, Value *value)
{
    VALUE_EACH (child, value) {
        g_ptr_array_add(places, child);
        gather(places, child);
    }
}

/* The object with a few of its values replaced by others of any type. */
static Bytes mutate(Bench *bench, Rng *rng, const Value *object, GString *text)
{
    static const char *const oddities[] = {"null",
                                           "{}",
                                           "[]",
                                           "[null]",
                                           "[{}]",
                                           "''",
                                           "-1",
                                           "0",
                                           "true",
                                           "x",
                                           "'a/b'",
                                           "\"\\0\"",
                                           "9223372036854775807",
                                           "1e300",
                                           "{a: {}}",
                                           "{$patch: delete}"};
    Value *copy = value_copy(&bench->arena, object);
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    value_remove(value_get(copy, "metadata"), "resourceVersion");
    gather(places, copy);
    for (uint64_t left = 1 + rng_below(rng, 2); left > 0; left--) {
        Value *place = places->pdata[rng_below(rng, places->len)];
        Value *oddity = test_value(&bench->arena, "%s", oddities[rng_below(rng, G_N_ELEMENTS(oddities))]);
        oddity->key = place->key;
        oddity->next = place->next;
        *place = *oddity;
    }
    writer_json(g_string_truncate(text, 0), copy, JSON_COMPACT);
    return bytes_of_string(text);
}

TEST(mutated_objects_get_an_answer_and_leave_the_store_readable)
{
    static const struct {
        const char *collection, *part, *object;
    } seeds[] = {
        {PODS, "/status", POD("a", "tolerations: [{key: k}], nodeName: node")},
        {PODS, "/resize", POD("a", "initContainers: [{name: i, image: i, resources: {limits: {cpu: 1}}}]")},
        {PODS, "/ephemeralcontainers", POD("a", "volumes: [{name: v}]")},
        {SERVICES, "/status", "{metadata: {name: a}, spec: {type: NodePort, ports: [{port: 1}]}}"},
        {"/api/v1/nodes", "/status",
         "{metadata: {name: a}, status: {capacity: {cpu: 1}, conditions: [{type: Ready}]}}"},
        {"/api/v1/namespaces", "/status", NAMED("a")},
        {SPACE "/resourcequotas", "/status", "{metadata: {name: a}, spec: {hard: {pods: 9}}}"},
        {SPACE "/limitranges", "", "{metadata: {name: a}, spec: {limits: [{type: Container, max: {cpu: 2}}]}}"},
        {"/apis/apps/v1/namespaces/default/deployments", "/status",
         "{metadata: {name: a}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, "
         "spec: {containers: [{name: c, image: i}]}}}}"},
    };
    static const char *const types[] = {"application/json", "application/merge-patch+json",
                                        "application/strategic-merge-patch+json", "application/apply-patch+yaml"};
    const char *count = g_getenv("BERTH_MUTATIONS");
    g_autoptr(GString) text = g_string_new(NULL);
    Rng rng = {7};
    for (size_t i = 0; i < G_N_ELEMENTS(seeds); i++) {
        g_autoptr(Bench) bench = bench_new((ServerOptions){0});
        const Value *object = bench_ask(bench, 201, "POST", seeds[i].collection, seeds[i].object);
        for (guint64 left = count ? g_ascii_strtoull(count, NULL, 10) : 150; left > 0; left--) {
            size_t type = rng_below(&rng, G_N_ELEMENTS(types));
            const char *target = TEXT("%s/a%s?fieldManager=m", seeds[i].collection, left % 2 ? seeds[i].part : "");
            const Peer *peer =
                bench_send_typed(bench, type ? "PATCH" : "PUT", target, types[type], mutate(bench, &rng, object, text));
            bench_settle(bench);
            assert_non_null(peer_json(peer));
        }
        const Value *before = value_get(bench_ask(bench, 200, "GET", seeds[i].collection, ""), "items");
        bench_restart(bench);
        assert_true(value_equal(value_get(bench_ask(bench, 200, "GET", seeds[i].collection, ""), "items"), before));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_credentials_there_is_only_health_and_version),
        cmocka_unit_test(a_user_outside_the_masters_learns_only_about_itself),
        cmocka_unit_test(a_probe_names_its_checks),
        cmocka_unit_test(every_stored_kind_can_be_listed_and_watched),
        cmocka_unit_test(what_is_stored_is_shallow_enough_to_be_read_again),
        cmocka_unit_test(a_small_body_cannot_grow_without_bound),
        cmocka_unit_test(a_warning_cannot_break_out_of_its_header),
        cmocka_unit_test(mutated_objects_get_an_answer_and_leave_the_store_readable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
