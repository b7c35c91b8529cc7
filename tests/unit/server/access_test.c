/* What the comparison with kube-apiserver cannot reach: time, restarts, other servers and hostile sizes. */
#include "bench.h"
#include "doc/reader.h"
#include "net/signer.h"
#include "registry/access/policy_rule.h"
#include "registry/access/token_claims.h"

#define RBAC "/apis/rbac.authorization.k8s.io/v1"
#define VOLUMES "/api/v1/persistentvolumes"
#define GATHERS(name, label, own) \
    "{metadata: {name: " name ", labels: {" own \
    ": a}}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {" label ": a}}]}}"

static size_t count_rules(Bench *bench, const char *role)
{
    return value_count(value_get(bench_ask(bench, 200, "GET", TEXT(RBAC "/clusterroles/%s", role), ""), "rules"));
}

TEST(a_start_mends_the_built_in_roles_and_keeps_what_was_added)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    const char *own = "\"rules\": [{\"verbs\": [\"get\"], \"nonResourceURLs\": [\"/own\"]}]";
    size_t n_viewed = count_rules(bench, "view");
    bench_ask(bench, 200, "DELETE", RBAC "/clusterroles/system:aggregate-to-view", "");
    assert_int_equal(count_rules(bench, "view"), 0);
    bench_ask(bench, 200, "PATCH", RBAC "/clusterroles/system:discovery", TEXT("{%s}", own));
    bench_ask(
        bench, 200, "PATCH", RBAC "/clusterroles/system:public-info-viewer",
        TEXT("{\"metadata\": {\"annotations\": {\"rbac.authorization.kubernetes.io/autoupdate\": \"false\"}}, %s}",
             own));
    bench_restart(bench);
    assert_int_equal(count_rules(bench, "view"), n_viewed);
    assert_int_equal(count_rules(bench, "system:discovery"), 2);
    assert_int_equal(count_rules(bench, "system:public-info-viewer"), 1);

    int64_t revision = bench->revision;
    bench_restart(bench);
    assert_int_equal(bench->revision, revision);
}

TEST(roles_that_gather_each_other_settle_and_let_go)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench_ask(bench, 201, "POST", RBAC "/clusterroles", GATHERS("east", "w", "e"));
    bench_ask(bench, 201, "POST", RBAC "/clusterroles", GATHERS("west", "e", "w"));
    bench_ask(bench, 201, "POST", RBAC "/clusterroles",
              "{metadata: {name: part, labels: {e: a}}, rules: [{verbs: [get], nonResourceURLs: [/a]}]}");
    assert_int_equal(count_rules(bench, "east"), 1);
    bench_ask(bench, 200, "DELETE", RBAC "/clusterroles/part", "");
    assert_int_equal(count_rules(bench, "east") + count_rules(bench, "west"), 0);
}

TEST(a_binding_that_another_server_removed_counts_no_more)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench->store.is_shared = true;
    bench_ask(bench, 201, "POST", RBAC "/clusterrolebindings",
              "{metadata: {name: ann}, roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: User, name: ann}]}");
    const char *key = "/registry/rbac.authorization.k8s.io/clusterrolebindings/ann";
    bench->identity = (Identity){"ann"};
    bench_ask(bench, 200, "GET", MAPS, "");
    const Peer *peer = bench_send(bench, "POST", MAPS, NAMED("m"));
    bench_change(bench, key, (Bytes){0}); /* This server hears of it only while it catches up. */
    bench_settle(bench);
    assert_int_equal(peer->status, 403);
}

TEST(a_path_goes_by_the_latest_roles_while_the_store_is_within_reach)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench->store.is_shared = true;
    bench_ask(bench, 201, "POST", RBAC "/clusterrolebindings",
              "{metadata: {name: ann}, roleRef: {kind: ClusterRole, name: 'system:monitoring'},"
              " subjects: [{kind: User, name: ann}]}");
    bench->identity = (Identity){"ann"};
    bench->follower.on_reach(bench->follower.context, "it is cut off");
    assert_int_equal(bench_send(bench, "GET", "/metrics", "")->status, 200);
    bench->follower.on_reach(bench->follower.context, NULL);
    const Peer *peer = bench_send(bench, "GET", "/metrics", "");
    bench_change(bench, "/registry/rbac.authorization.k8s.io/clusterrolebindings/ann", (Bytes){0});
    bench_settle(bench);
    assert_int_equal(peer->status, 403);
}

static void become_node(Bench *bench, const char *name)
{
    bench->identity = (Identity){TEXT("system:node:%s", name)};
    span_append(&bench->arena, bench->identity.groups, GROUP_NODES);
}

TEST(a_node_deletes_only_the_released_volumes_that_it_keeps)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    for (const char *name = "ab"; *name; name++)
        bench_ask(bench, 201, "POST", VOLUMES,
                  TEXT("{metadata: {name: %c, annotations: {berth/kept-on: n1}},"
                       " spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /a}}}",
                       *name));
    bench_ask(bench, 200, "PATCH", VOLUMES "/a/status", "{\"status\": {\"phase\": \"Released\"}}");
    become_node(bench, "n2");
    bench_ask(bench, 403, "DELETE", VOLUMES "/a", "");
    become_node(bench, "n1");
    bench_ask(bench, 403, "DELETE", VOLUMES, "");
    bench_ask(bench, 403, "DELETE", VOLUMES "/b", "");
    bench_ask(bench, 200, "DELETE", VOLUMES "/a", "");
}

TEST(no_role_lets_a_node_write_the_pods_of_another)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench_ask(bench, 201, "POST", PODS, POD("far", "nodeName: n2"));
    bench_ask(bench, 201, "POST", RBAC "/clusterrolebindings",
              "{metadata: {name: all}, roleRef: {kind: ClusterRole, name: cluster-admin},"
              " subjects: [{kind: Group, name: 'system:nodes'}]}");
    become_node(bench, "n1");
    bench_ask(bench, 200, "GET", PODS "/far", "");
    bench_ask(bench, 403, "PATCH", PODS "/far", "{}");
    bench_ask(bench, 403, "PATCH", PODS "/far/ephemeralcontainers", "{}");
    bench_ask(bench, 403, "DELETE", PODS, "");
}

TEST(a_node_does_not_take_the_subnet_of_another)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench_ask(bench, 201, "POST", "/api/v1/nodes", "{metadata: {name: n2}, spec: {podCIDR: 10.42.1.0/24}}");
    become_node(bench, "n1");
    bench_ask(bench, 403, "POST", "/api/v1/nodes", "{metadata: {name: n1}, spec: {podCIDR: 10.42.0.0/16}}");
    bench_ask(bench, 201, "POST", "/api/v1/nodes", NAMED("n1"));
    bench_ask(bench, 403, "PATCH", "/api/v1/nodes/n1", "{\"spec\": {\"podCIDRs\": [\"10.42.1.128/25\"]}}");
    bench_ask(bench, 200, "PATCH", "/api/v1/nodes/n1", "{\"spec\": {\"podCIDR\": \"10.42.2.0/24\"}}");
}

TEST(a_rule_for_the_empty_name_does_not_cover_all_names)
{
    g_auto(Arena) arena = {0};
    const Value *held =
        reader_parse(&arena, "{verbs: [get], apiGroups: [''], resources: [pods], resourceNames: ['']}", NULL);
    const Value *wanted = reader_parse(&arena, "[{verbs: [get], apiGroups: [''], resources: [pods]}]", NULL);
    assert_string_equal(policy_rules_missing(&arena, (PolicyRules){&held, 1}, wanted),
                        "{APIGroups:[\"\"], Resources:[\"pods\"], Verbs:[\"get\"]}");
}

TEST(a_vast_rule_is_refused_unread)
{
    g_auto(Arena) arena = {0};
    static const char *const keys[] = {"verbs", "apiGroups", "resources", "resourceNames"};
    Value *rules = value_new(&arena, VALUE_LIST), *rule = value_append(rules, value_new(&arena, VALUE_MAP));
    for (size_t i = 0; i < 1000 * G_N_ELEMENTS(keys); i++)
        value_append(value_ensure(&arena, rule, keys[i % G_N_ELEMENTS(keys)], VALUE_LIST), value_new_text(&arena, "a"));
    assert_contains(policy_rules_missing(&arena, (PolicyRules){0}, rules), "too many");
}

static const Value *find_by_kind(void *objects, const char *kind, G_GNUC_UNUSED const char *namespace,
                                 G_GNUC_UNUSED const char *name)
{
    return value_get(objects, kind);
}

TEST(a_token_holds_for_its_time_and_for_its_very_pod)
{
    static const struct {
        int64_t seconds;
        const char *pod, *refusal;
    } cases[] = {
        {1000, "{uid: p}"},
        {1660, "{uid: p}"},
        {1661, "{uid: p}", "has expired"},
        {939, "{uid: p}", "not valid yet"},
        {1000, "{uid: successor}", "invalidated"},
        {1260, "{uid: p, deletionTimestamp: '1970-01-01T00:20:00Z'}"},
        {1261, "{uid: p, deletionTimestamp: '1970-01-01T00:20:00Z'}", "invalidated"},
    };
    g_auto(Arena) arena = {0};
    const Request request = {.now = 1000 * INSTANT_SECOND, .rng = &(Rng){1}, .arena = &arena};
    const Value *claims = token_claims_new(
        &request, reader_parse(&arena, "{expirationSeconds: 600, audiences: ['" TOKEN_ISSUER "']}", NULL),
        reader_parse(&arena, "{metadata: {namespace: shop, name: robot, uid: a}}", NULL),
        reader_parse(&arena, "{kind: Pod, metadata: {name: web, uid: p}}", NULL), NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Value *objects = reader_parse(
            &arena, arena_printf(&arena, "{ServiceAccount: {metadata: {uid: a}}, Pod: {metadata: %s}}", cases[i].pod),
            NULL);
        const TokenVerdict verdict =
            token_claims_judge(&arena, claims, NULL, cases[i].seconds * INSTANT_SECOND, find_by_kind, objects);
        if (cases[i].refusal)
            assert_contains(verdict.refusal ? verdict.refusal : "", cases[i].refusal);
        else
            assert_string_equal(verdict.user.name ? verdict.user.name : "", "system:serviceaccount:shop:robot");
    }
}

TEST(a_signature_holds_under_the_same_parent_key_and_for_the_same_text)
{
    g_auto(Arena) arena = {0};
    const char *key = certificate_new_key(&arena, NULL);
    g_autoptr(Signer) signer = signer_new(key, NULL), twin = signer_new(key, NULL);
    g_autoptr(Signer) foreign = signer_new(certificate_new_key(&arena, NULL), NULL);
    char *token = arena_strdup(&arena, signer_sign(signer, &arena, bytes_of_text("{\"a\":1}")));
    assert_string_equal(signer_verify(twin, &arena, token).data, "{\"a\":1}");
    assert_null(signer_verify(foreign, &arena, token).data);
    for (size_t i = 0; token[i]; i++) {
        assert_null(signer_verify(signer, &arena, arena_strndup(&arena, token, i)).data);
        token[i] ^= 1;
        assert_null(signer_verify(signer, &arena, token).data);
        token[i] ^= 1;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_start_mends_the_built_in_roles_and_keeps_what_was_added),
        cmocka_unit_test(roles_that_gather_each_other_settle_and_let_go),
        cmocka_unit_test(a_binding_that_another_server_removed_counts_no_more),
        cmocka_unit_test(a_path_goes_by_the_latest_roles_while_the_store_is_within_reach),
        cmocka_unit_test(a_node_deletes_only_the_released_volumes_that_it_keeps),
        cmocka_unit_test(no_role_lets_a_node_write_the_pods_of_another),
        cmocka_unit_test(a_node_does_not_take_the_subnet_of_another),
        cmocka_unit_test(a_rule_for_the_empty_name_does_not_cover_all_names),
        cmocka_unit_test(a_vast_rule_is_refused_unread),
        cmocka_unit_test(a_token_holds_for_its_time_and_for_its_very_pod),
        cmocka_unit_test(a_signature_holds_under_the_same_parent_key_and_for_the_same_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
