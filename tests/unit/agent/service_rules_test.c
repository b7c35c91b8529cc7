/* The rules for Services, as the scripts that nft is given. */
#include <netinet/in.h>

#include "agent/network/rules.h"
#include "network_bench.h"

#define WEB "clusterIP: 10.96.0.5, ports: [{port: 80}]"
#define READY(address) "{addresses: [" address "]}"
#define DRAINING(address) "{addresses: [" address "], conditions: {ready: false, serving: true, terminating: true}}"

static const Ruleset *rules(void)
{
    Ruleset *ruleset = rules_for(directory_list(bench.directory, &bench.arena), (PodRanges){0});
    arena_defer(&bench.arena, (GDestroyNotify)ruleset_free, ruleset);
    return ruleset;
}

static const char *script_since(const Ruleset *before)
{
    g_autoptr(GString) script = ruleset_script(before, rules());
    return arena_strdup(&bench.arena, script->str);
}

static const char *chain(const char *name)
{
    const Part *part = g_tree_lookup(rules()->parts[PART_CHAIN], &(Part){name});
    return part ? part->body : "";
}

TEST(only_ready_endpoints_count_each_once_and_with_equal_odds)
{
    put_service("web", WEB, "");
    put_slice("a", "web", "{port: 81}", READY("10.0.0.3") ", " READY("10.0.0.1") ", " DRAINING("10.0.0.8"));
    put_slice("b", "web", "{port: 81}",
              READY("10.0.0.2") ", " READY("10.0.0.1") ", {addresses: [10.0.0.9], conditions: {ready: false}}");
    put_slice("c", "web", "{port: 81, name: other}, {port: 81, protocol: UDP}", READY("10.0.0.7"));
    assert_string_equal(chain("any-10.96.0.5-tcp-80"), "numgen random mod 3 == 0 meta l4proto tcp dnat to 10.0.0.1:81\n"
                                                       "numgen random mod 2 == 0 meta l4proto tcp dnat to 10.0.0.2:81\n"
                                                       "meta l4proto tcp dnat to 10.0.0.3:81\n");
}

TEST(a_draining_pod_serves_as_the_last_resort_and_then_the_service_refuses)
{
    put_service("web", WEB, "");
    put_slice("a", "web", "{port: 81}", DRAINING("10.0.0.8"));
    assert_string_equal(chain("any-10.96.0.5-tcp-80"), "meta l4proto tcp dnat to 10.0.0.8:81\n");
    directory_drop_slice(bench.directory, named("a"));
    assert_true(g_str_has_suffix(chain("service-10.96.0.5-tcp-80"), "\ngoto refuse\n"));
}

TEST(the_policy_local_drops_what_the_node_cannot_serve)
{
    put_service("web", WEB ", internalTrafficPolicy: Local", "");
    put_slice("a", "web", "{port: 81}", "{addresses: [10.0.0.1], nodeName: there}");
    assert_true(g_str_has_suffix(chain("service-10.96.0.5-tcp-80"), "\ndrop\n"));
    put_slice("b", "web", "{port: 81}", "{addresses: [10.0.0.2], nodeName: here}");
    assert_string_equal(chain("local-10.96.0.5-tcp-80"), "meta l4proto tcp dnat to 10.0.0.2:81\n");
}

TEST(a_balancer_admits_only_its_sources)
{
    put_service("web", WEB ", loadBalancerSourceRanges: [' 192.0.2.9/24', '2001:db8::/32']",
                "loadBalancer: {ingress: [{ip: 192.0.2.1}]}");
    assert_string_equal(chain("balancer-10.96.0.5-tcp-80"),
                        "ip saddr 192.0.2.0/24 goto external-10.96.0.5-tcp-80\ndrop\n");
}

TEST(an_external_ip_does_not_take_a_cluster_ip)
{
    put_service("a", "clusterIP: 10.96.0.4, ports: [{port: 80}], externalIPs: [10.96.0.5]", "");
    put_service("web", WEB, "");
    assert_non_null(strstr(script_since(NULL), "{ 10.96.0.5 . tcp . 80 : goto service-10.96.0.5-tcp-80 }"));
}

TEST(no_text_of_an_object_reaches_a_script)
{
    put_service("'evil'",
                "clusterIP: 10.96.0.5, externalIPs: ['1.2.3.4 evil'], loadBalancerSourceRanges: [evil],"
                "ports: [{port: 80, name: evil, protocol: evil}], sessionAffinity: ClientIP",
                "");
    put_slice("evil", "evil", "{port: 81, name: evil}", READY("'1.2.3.4; evil'") ", " READY("10.0.0.1"));
    assert_non_null(strstr(script_since(NULL), "dnat to 10.0.0.1:81"));
    assert_null(strstr(script_since(NULL), "evil"));
}

TEST(a_change_rewrites_only_what_it_touches)
{
    put_service("web", WEB, "");
    put_service("other", "clusterIP: 10.96.0.6, ports: [{port: 80}]", "");
    put_slice("a", "web", "{port: 81}", "{addresses: [10.0.0.1], nodeName: there}");
    const Ruleset *before = rules();
    assert_string_equal(script_since(before), "");
    put_slice("a", "web", "{port: 81}", "{addresses: [10.0.0.2], nodeName: there}");
    assert_string_equal(script_since(before),
                        "flush chain ip berth any-10.96.0.5-tcp-80\n"
                        "add rule ip berth any-10.96.0.5-tcp-80 meta l4proto tcp dnat to 10.0.0.2:81\n");
    before = rules();
    directory_drop_service(bench.directory, named("other"));
    assert_string_equal(script_since(before), "delete element ip berth cluster-ips { 10.96.0.6 }\n"
                                              "delete element ip berth service-ports { 10.96.0.6 . tcp . 80 }\n"
                                              "flush chain ip berth service-10.96.0.6-tcp-80\n"
                                              "delete chain ip berth service-10.96.0.6-tcp-80\n");
}

TEST(flows_to_former_endpoints_are_forgotten_but_not_connections_that_stand)
{
    put_service("web", "clusterIP: 10.96.0.5, ports: [{port: 80}, {port: 80, protocol: UDP, nodePort: 30000}]", "");
    put_slice("a", "web", "{port: 81}, {port: 81, protocol: UDP}", READY("10.0.0.1") ", " READY("10.0.0.2"));
    const Ruleset *before = rules();
    put_slice("a", "web", "{port: 81}, {port: 81, protocol: UDP}", READY("10.0.0.2"));
    const Ruleset *after = rules();
    Place service = {address_parse("10.96.0.5"), 80}, node = {address_parse("192.0.2.1"), 30000};
    Place gone = {address_parse("10.0.0.1"), 81}, kept = {address_parse("10.0.0.2"), 81};
    assert_true(ruleset_may_outdate(before, after));
    assert_false(ruleset_may_outdate(after, before));
    assert_true(ruleset_outdates(before, after, &(Flow){IPPROTO_UDP, service, gone, true}, false));
    assert_false(ruleset_outdates(before, after, &(Flow){IPPROTO_UDP, service, kept, true}, false));
    assert_true(ruleset_outdates(before, after, &(Flow){IPPROTO_UDP, node, gone, true}, true));
    assert_false(ruleset_outdates(before, after, &(Flow){IPPROTO_UDP, node, node, true}, false));
    assert_false(ruleset_outdates(before, after, &(Flow){IPPROTO_TCP, service, gone, true}, false));
    assert_true(ruleset_outdates(NULL, after, &(Flow){IPPROTO_TCP, service, service, false}, false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(only_ready_endpoints_count_each_once_and_with_equal_odds),
        CASE(a_draining_pod_serves_as_the_last_resort_and_then_the_service_refuses),
        CASE(the_policy_local_drops_what_the_node_cannot_serve),
        CASE(a_balancer_admits_only_its_sources),
        CASE(an_external_ip_does_not_take_a_cluster_ip),
        CASE(no_text_of_an_object_reaches_a_script),
        CASE(a_change_rewrites_only_what_it_touches),
        CASE(flows_to_former_endpoints_are_forgotten_but_not_connections_that_stand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
