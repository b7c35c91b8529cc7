/* What a pod's subresources and a Service's addresses allow, with admission behind them. */
#include "bench.h"
#include "support/expect.h"

#define SIZED "{metadata: {name: a}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}"
#define ASKING(cpu) "[{\"op\":\"replace\",\"path\":\"/spec/containers/0/resources/requests/cpu\",\"value\":" #cpu "}]"
#define DEBUGGER(members) "{\"spec\":{\"ephemeralContainers\":[{\"name\":\"e\",\"image\":\"i\"" members "}]}}"

static void expect_refusal(Bench *bench, int status, const char *target, const char *patch, const char *words)
{
    const char *message = value_text_at(bench_ask(bench, status, "PATCH", target, patch), "message");
    if (!strstr(message, words))
        fail_msg("expected \"%s\" in: %s", words, message);
}

TEST(a_resize_is_held_to_quota_and_limits)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench_ask(bench, 201, "POST", PODS, SIZED);
    bench_ask(bench, 201, "POST", SPACE "/resourcequotas", "{metadata: {name: q}, spec: {hard: {requests.cpu: 3}}}");
    expect_refusal(bench, 422, PODS "/a", ASKING(2), "spec: Forbidden: pod updates may not change fields other than");
    expect_refusal(bench, 403, PODS "/a/resize", ASKING(4), "exceeded quota");
    expect_tree(value_at(bench_ask(bench, 200, "PATCH", PODS "/a/resize", ASKING(3)), "metadata.generation"), "2");
    expect_refusal(bench, 422, PODS "/a/resize", ASKING(null), "QOS Class");
    bench_ask(bench, 201, "POST", SPACE "/limitranges",
              "{metadata: {name: l}, spec: {limits: [{type: Container, min: {cpu: 2}}]}}");
    expect_refusal(bench, 403, PODS "/a/resize", ASKING(1), "minimum cpu usage");
    bench_ask(bench, 200, "PATCH", PODS "/a/status",
              "{\"status\":{\"containerStatuses\":[{\"state\":{\"running\":{}}}]}}");
    expect_refusal(bench, 422, PODS "/a/resize", ASKING(2), "without support for resize");
}

TEST(an_ephemeral_container_is_added_once_and_held_to_pod_security)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    const char *part = PODS "/a/ephemeralcontainers";
    bench_ask(bench, 200, "PATCH", SPACE,
              "{\"metadata\":{\"labels\":{\"pod-security.kubernetes.io/enforce\":\"baseline\"}}}");
    bench_ask(bench, 201, "POST", PODS, SIZED);
    expect_refusal(bench, 422, PODS "/a", DEBUGGER(""), "pod updates may not change");
    expect_refusal(bench, 422, part, DEBUGGER(",\"targetContainerName\":\"z\""), "Not found: \"z\"");
    expect_refusal(bench, 403, part, DEBUGGER(",\"securityContext\":{\"privileged\":true}"), "violates PodSecurity");
    assert_int_equal(
        value_count(value_at(bench_ask(bench, 200, "PATCH", part, DEBUGGER("")), "spec.ephemeralContainers")), 1);
    expect_refusal(bench, 422, part, DEBUGGER(",\"tty\":true"), "may not be changed");
    expect_refusal(bench, 422, part, "{\"spec\":{\"ephemeralContainers\":null}}", "may not be removed");
}

static const char *warning_of(Bench *bench, const char *target, const char *body)
{
    const Peer *peer = bench_send(bench, "POST", target, body);
    bench_settle(bench);
    assert_int_equal(peer->status, 201);
    const char *warning = headers_get(peer->headers, "Warning");
    return warning ? warning : "";
}

TEST(what_will_not_work_is_warned_of)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    bench_ask(bench, 200, "PATCH", SPACE,
              "{\"metadata\":{\"labels\":{\"pod-security.kubernetes.io/warn\":\"baseline\"}}}");
    assert_string_equal(warning_of(bench, PODS, POD("a", "")), "");
    assert_contains(warning_of(bench, PODS, POD("b", "hostPID: true")), "would violate PodSecurity");
    assert_contains(
        warning_of(bench, "/apis/batch/v1/namespaces/default/jobs",
                   "{metadata: {name: j}, spec: {template: " POD("t", "restartPolicy: Never, hostPID: true") "}}"),
        "spec.template.spec.hostPID");
    assert_contains(
        warning_of(bench, "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", NAMED("w")),
        "calls no webhooks");
    assert_contains(
        warning_of(
            bench, "/apis/apiregistration.k8s.io/v1/apiservices",
            "{metadata: {name: v1.a.b}, spec: {group: a.b, version: v1, groupPriorityMinimum: 1, versionPriority: 1}}"),
        "no aggregated APIs");
    assert_contains(warning_of(bench, "/apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers",
                               "{metadata: {name: h}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, "
                               "kind: Deployment, name: d}}}"),
                    "scales nothing");
    bench_ask(bench, 501, "POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", NAMED("a.b.c"));
    bench_ask(bench, 501, "GET", PODS "/a/proxy", "");
    bench_ask(bench, 404, "GET", PODS "/z/log", "");
}

TEST(a_service_keeps_its_addresses_until_its_type_needs_none)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    const char *fixed = "{metadata: {generateName: s}, spec: {type: NodePort, clusterIP: 10.96.0.9, ports: [{port: 1, "
                        "nodePort: 30001}]}}";
    const Value *first = bench_ask(bench, 201, "POST", SERVICES, fixed);
    const char *name = value_text_at(first, "metadata.name"), *path = TEXT(SERVICES "/%s", name);
    const Value *replaced = bench_ask(bench, 200, "PUT", path,
                                      TEXT("{metadata: {name: %s}, spec: {type: NodePort, ports: [{port: 1}]}}", name));
    assert_true(value_equal(value_get(replaced, "spec"), value_get(first, "spec")));
    expect_refusal(bench, 422, path, "{\"spec\":{\"clusterIP\":\"10.96.0.8\"}}", "may not change once set");
    assert_int_equal(value_count(value_at(bench_ask(bench, 422, "POST", SERVICES, fixed), "details.causes")), 2);
    bench_ask(bench, 200, "PATCH", path, "{\"spec\":{\"type\":\"ExternalName\",\"externalName\":\"a.b\"}}");
    bench_ask(bench, 201, "POST", SERVICES, fixed);
}

TEST(a_terminating_namespace_takes_nothing_new)
{
    g_autoptr(Bench) bench = bench_new((ServerOptions){0});
    const char *pods = "/api/v1/namespaces/a/pods";
    bench_ask(bench, 404, "POST", pods, POD("p", ""));
    bench_ask(bench, 201, "POST", "/api/v1/namespaces", NAMED("a"));
    bench_ask(bench, 201, "POST", pods, POD("p", ""));
    bench_ask(bench, 200, "DELETE", "/api/v1/namespaces/a", "");
    bench_ask(bench, 403, "POST", pods, POD("q", ""));
    bench_ask(bench, 403, "POST", TEXT("%s/p/binding", pods), "{metadata: {name: p}, target: {name: node}}");
    bench_ask(bench, 200, "DELETE", pods, "");
    bench_ask(bench, 200, "PUT", "/api/v1/namespaces/a/finalize", NAMED("a"));
    bench_ask(bench, 404, "GET", "/api/v1/namespaces/a", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_resize_is_held_to_quota_and_limits),
        cmocka_unit_test(an_ephemeral_container_is_added_once_and_held_to_pod_security),
        cmocka_unit_test(what_will_not_work_is_warned_of),
        cmocka_unit_test(a_service_keeps_its_addresses_until_its_type_needs_none),
        cmocka_unit_test(a_terminating_namespace_takes_nothing_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
