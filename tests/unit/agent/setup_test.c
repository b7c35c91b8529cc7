/* The rules for what a pod is given, where tests/e2e/test_containers.py does not hold them to the kubelet's. */
#include "support/test.h"

#include "agent/setup/cgroups.h"
#include "agent/setup/coverage.h"
#include "agent/setup/environment.h"
#include "agent/setup/logins.h"
#include "agent/setup/naming.h"
#include "agent/setup/payload.h"
#include "agent/setup/security.h"

static Arena arena;
static Site site;

static int begin(G_GNUC_UNUSED void **state)
{
    static const char *const none[] = {NULL}, *const dns[] = {"10.96.0.10", NULL};
    site = (Site){
        {"n", "192.0.2.1", "/root", "/logs", dns, "cluster.local", "", "", .allowed_unsafe_sysctls = none},
        test_value(&arena, "{cpu: 4, memory: 1000Mi, hugepages-2Mi: 8Mi}"),
        test_value(&arena, "{cpu: 3, memory: 900Mi}"),
    };
    return 0;
}

static int end(G_GNUC_UNUSED void **state)
{
    arena_clear(&arena);
    return 0;
}

static Subject pod_with(const char *spec)
{
    return subject_of(&arena, &site,
                      test_value(&arena, "{metadata: {name: p, namespace: ns, uid: u}, spec: {%s}}", spec));
}

static const char *refusal_of(const char *spec)
{
    Subject pod = pod_with(spec);
    const char *reason, *refusal = coverage_refusal(&pod);
    refusal = refusal ? refusal : security_refusal(&pod, &reason);
    return refusal ? refusal : "";
}

/* Puts a value into each field below object in turn. Returns how many fields it has seen. */
static size_t walk(const Message *message, const Subject *pod, Value *object)
{
    size_t count = message->n_members;
    for (size_t i = 0; i < message->n_members; i++) {
        const SchemaField *field = message->members[i];
        Fate fate = coverage_fate(message, field->name);
        if (fate == FATE_UNLISTED)
            fail_msg("nothing is said of %s.%s", message->name, field->name);
        Value *inner = field->message ? value_new(&arena, VALUE_MAP) : value_new_text(&arena, "x");
        if (field->holds == HOLDS_LIST)
            value_append(value_ensure(&arena, object, field->name, VALUE_LIST), inner);
        else
            value_set(object, field->name, inner);
        const char *refusal = coverage_refusal(pod);
        assert_int_equal(fate == FATE_REFUSED, refusal != NULL);
        assert_true(!refusal || strstr(refusal, field->name));
        if (fate == FATE_HONOURED && field->message)
            count += walk(field->message, pod, inner);
        value_remove(object, field->name);
    }
    return count;
}

TEST(every_field_of_a_pod_is_honoured_harmless_or_refused)
{
    Subject pod = pod_with("");
    assert_true(walk(schema_message("core.v1.PodSpec"), &pod, (Value *)pod.spec) > 500);
}

TEST(a_refusal_names_the_setting)
{
    static const char *const unsafe[] = {"net.core.*", NULL};
    static const char *const rows[][2] = {
        {"hostUsers: true, runtimeClassName: '', resourceClaims: [], securityContext: {seLinuxOptions: {}}", ""},
        {"hostUsers: false", "spec.hostUsers=false cannot be honoured: berth does not support user namespaces"},
        {"containers: [{args: [rm, \"/a\\0b\"]}]", "spec.containers[0].args cannot be honoured: it holds a NUL byte"},
        {"fromTheFuture: {}", "spec.fromTheFuture cannot"},
        {"containers: [{}, {securityContext: {seLinuxOptions: {level: s0}}}]",
         "spec.containers[1].securityContext.seLinuxOptions.level=s0 cannot"},
        {"initContainers: [{securityContext: {procMount: Unmasked}}]",
         "spec.initContainers[0].securityContext.procMount"},
        {"containers: [{volumeMounts: [{recursiveReadOnly: IfPossible}, {recursiveReadOnly: Enabled}]}]",
         "spec.containers[0].volumeMounts[1]"},
        {"securityContext: {supplementalGroupsPolicy: Strict}", "spec.securityContext.supplementalGroupsPolicy=Strict"},
        {"volumes: [{emptyDir: {medium: HugePages-2Mi}}]", "spec.volumes[0].emptyDir.medium=HugePages-2Mi"},
        {"containers: [{}], securityContext: {appArmorProfile: {type: RuntimeDefault}}", "Cannot enforce AppArmor"},
        {"containers: [{}], securityContext: {appArmorProfile: {type: Unconfined}}", ""},
        {"containers: [{securityContext: {capabilities: {drop: [all, net_raw]}}}]", ""},
        {"containers: [{name: c, securityContext: {capabilities: {drop: [CAP_NET_RAW]}}}]",
         "securityContext.capabilities of container c: \"CAP_NET_RAW\""},
        {"securityContext: {sysctls: [{name: net/core/somaxconn}, {name: kernel.shm_rmid_forced}]}", ""},
        {"securityContext: {sysctls: [{name: kernel.msgmax}]}", "forbidden sysctl: \"kernel.msgmax\" not allowlisted"},
        {"hostNetwork: true, securityContext: {sysctls: [{name: net.core.x}]}",
         "forbidden sysctl: \"net.core.x\" not allowed with host net"},
    };
    site.options.allowed_unsafe_sysctls = unsafe;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const char *refusal = refusal_of(rows[i][0]);
        if (*rows[i][1] ? !g_str_has_prefix(refusal, rows[i][1]) : *refusal)
            fail_msg("%s gives \"%s\"", rows[i][0], refusal);
    }
}

TEST(no_image_passes_for_non_root_by_a_number_that_wraps)
{
    Subject pod = pod_with("containers: [{}], securityContext: {runAsNonRoot: true}");
    const Value *container = pod.containers.items[0];
    assert_int_equal(security_of_container(&pod, container, "7", (GroupIds){0}, NULL)->run_as_user->value, 7);
    const char *const users[] = {NULL, "", "0", "00", "-0", "root", "4294967296"};
    for (size_t i = 0; i < G_N_ELEMENTS(users); i++)
        assert_null(security_of_container(&pod, container, users[i], (GroupIds){0}, NULL));
}

TEST(a_profile_on_the_node_is_found_under_the_root_folder)
{
    Subject pod =
        pod_with("containers: [{securityContext: {seccompProfile: {type: Localhost, localhostProfile: a/b}}}],"
                 "securityContext: {seccompProfile: {type: Unconfined}}");
    const Runtime__V1__SecurityProfile *profile =
        security_of_container(&pod, pod.containers.items[0], NULL, (GroupIds){0}, NULL)->seccomp;
    assert_int_equal(profile->profile_type, RUNTIME__V1__SECURITY_PROFILE__PROFILE_TYPE__Localhost);
    assert_string_equal(profile->localhost_ref, "/root/seccomp/a/b");
}

TEST(the_order_of_killing_follows_the_class_and_the_request)
{
    static const struct {
        const char *spec, *cgroup;
        int64_t score; /* Of the first container. */
    } rows[] = {
        {"containers: [{}]", "/kubepods/besteffort/podu", 1000},
        {"containers: [{}], priorityClassName: system-node-critical, priority: 2000001000", "/kubepods/besteffort/podu",
         -997},
        {"containers: [{resources: {limits: {cpu: 1, memory: 1}, requests: {cpu: 1, memory: 1}}}]", "/kubepods/podu",
         -997},
        {"containers: [{resources: {requests: {cpu: 1}}}]", "/kubepods/burstable/podu", 999},
        {"containers: [{resources: {requests: {memory: 1Ei}}}]", "/kubepods/burstable/podu", 3},
        {"initContainers: [{restartPolicy: Always}], containers: [{resources: {requests: {memory: 300Mi}}}, "
         "{resources: {requests: {memory: 100Mi}}}]",
         "/kubepods/burstable/podu", 900},
        {"resources: {requests: {memory: 500Mi}}, containers: [{resources: {requests: {memory: 100Mi}}}, {}]",
         "/kubepods/burstable/podu", 700},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        Subject pod = pod_with(rows[i].spec);
        assert_int_equal(allowance_of_container(&pod, pod.containers.items[0])->oom_score_adj, rows[i].score);
        assert_string_equal(cgroups_parent_of(&pod), rows[i].cgroup);
    }
}

TEST(a_pod_has_a_limit_only_if_each_container_has)
{
    Subject pod =
        pod_with("initContainers: [{resources: {limits: {memory: 5Mi}}}], containers: [{resources: {limits: "
                 "{cpu: 1m, memory: 1Mi, hugepages-2Mi: 4Mi}}}, {resources: {limits: {cpu: 1, memory: 2Mi}}}]");
    assert_int_equal(allowance_of_pod(&pod).memory, 5 << 20);
    assert_int_equal(allowance_of_pod(&pod).cpu_quota, 0);
    assert_int_equal(allowance_of_tmpfs(&pod, test_value(&arena, "1Gi")), 5 << 20);
    site.has_unified_cgroups = site.has_swap_control = true;
    const Runtime__V1__LinuxContainerResources *resources = allowance_of_container(&pod, pod.containers.items[1]);
    assert_int_equal(resources->cpu_quota, 1000);
    assert_string_equal(resources->hugepage_limits[0]->page_size, "2MB");
    assert_int_equal(resources->hugepage_limits[0]->limit, 4 << 20);
    assert_string_equal(resources->unified[1]->key, "memory.swap.max");

    site.options.has_systemd_cgroups = true;
    site.options.cgroup_root = "/node-1";
    assert_string_equal(cgroups_parent_of(&pod), "/node_1-kubepods-burstable.slice");
}

TEST(names_are_held_to_what_the_system_takes)
{
    Subject pod = pod_with("dnsPolicy: ClusterFirst, dnsConfig: {nameservers: [192.0.2.9]}");
    pod.name = arena_printf(&arena, "%060d.--x", 0);
    assert_int_equal(strlen(naming_hostname(&pod, NULL)), 60);

    site.options.cluster_dns++;
    const Runtime__V1__DNSConfig *config =
        naming_resolver(&pod, "# nameserver z\nnameserver a\nnameserver b\n\nnameserver c\nsearch old\nsearch . new.");
    assert_int_equal(config->n_servers, 3);
    assert_int_equal(config->n_searches, 1);
    assert_string_equal(config->searches[0], "new");
    assert_string_equal(pod.warnings.items[0], "MissingClusterDNS");
    assert_true(g_str_has_suffix(pod.warnings.items[3], "line is: a b c"));

    pod = pod_with("dnsPolicy: None, dnsConfig: {options: [{name: ndots, value: \"2\\nnameserver x\"}]}");
    assert_string_equal(naming_resolver(&pod, "")->options[0], "ndots:2 nameserver x");

    pod = pod_with(arena_printf(&arena, "subdomain: a%050d, setHostnameAsFQDN: true", 0));
    assert_null(naming_hostname(&pod, NULL));
}

TEST(a_value_that_the_runtime_would_change_is_refused)
{
    Subject pod = pod_with("containers: [{envFrom: [{secretRef: {name: s}}]}]");
    value_set(pod.secrets, "s", test_value(&arena, "{data: {KEY: YQBi}}"));
    g_autoptr(GError) error = NULL;
    assert_false(environment_fill(environment_new(&arena), &pod, pod.containers.items[0], &error));
    assert_string_equal(error->message, "the value of the variable KEY has a NUL byte");

    g_clear_error(&error);
    value_set(pod.secrets, "s", test_value(&arena, "{data: {KEY: Yf9i}}"));
    assert_false(environment_fill(environment_new(&arena), &pod, pod.containers.items[0], &error));
    assert_string_equal(error->message, "the value of the variable KEY is not UTF-8");
}

TEST(no_file_leaves_its_volume)
{
    Subject pod = pod_with("");
    const char *const keys[] = {"../x", "a/../../x", "/x", "..data", "./..data", "."};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        value_set(pod.config_maps, "c", test_value(&arena, "{data: {'%s': x}}", keys[i]));
        assert_false(
            payload_collect(&(Payload){0}, &pod, test_value(&arena, "{configMap: {name: c}}"), NULL, NULL, NULL));
    }
}

TEST(a_login_goes_only_to_its_registry)
{
    static const char config[] = "{\"auths\": {\"https://a.test/v1/\": {\"auth\": \"aG9zdDpwOnc=\"},"
                                 "\"a.test/team\": {\"username\": \"team\", \"password\": \"w\"},"
                                 "\"a.test:5000\": {\"username\": \"port\"}, \"*.b.test\": {\"username\": \"any\"}}}";
    static const char *const rows[][2] = {
        {"a.test/x:1", "host:p:w "}, {"a.test/team/x", "team:w host:p:w "},
        {"a.test:5000/x", "port: "}, {"eu.b.test/x", "any: "},
        {"x.eu.b.test/x", ""},       {"b.test/x", ""},
        {"a.test.c.test/x", ""},     {"a.test", ""},
        {"team/a.test", ""},
    };
    g_autofree char *encoded = g_base64_encode((const guchar *)config, strlen(config));
    Subject pod = pod_with("imagePullSecrets: [{name: gone}, {name: s}]");
    value_set(pod.secrets, "s",
              test_value(&arena, "{type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: '%s'}}", encoded));
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const char *found = "";
        RegistryLogins logins = logins_for_image(&pod, rows[i][0]);
        SPAN_EACH (login, logins)
            found = arena_printf(&arena, "%s%s:%s ", found, login->username, login->password);
        assert_string_equal(found, rows[i][1]);
    }
    assert_non_null(strstr(pod.warnings.items[1], "(gone)"));
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(every_field_of_a_pod_is_honoured_harmless_or_refused),
        CASE(a_refusal_names_the_setting),
        CASE(no_image_passes_for_non_root_by_a_number_that_wraps),
        CASE(a_profile_on_the_node_is_found_under_the_root_folder),
        CASE(the_order_of_killing_follows_the_class_and_the_request),
        CASE(a_pod_has_a_limit_only_if_each_container_has),
        CASE(names_are_held_to_what_the_system_takes),
        CASE(a_value_that_the_runtime_would_change_is_refused),
        CASE(no_file_leaves_its_volume),
        CASE(a_login_goes_only_to_its_registry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
