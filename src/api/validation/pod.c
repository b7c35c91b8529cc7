/* A pod's spec as a whole, in a pod and in a template. */
#include "api/validation/areas.h"

enum { MOST_SEARCH_CHARACTERS = 2048 };

static void check_search_length(const Checker *checker, const Field *searches)
{
    size_t length = 0;
    VALUE_EACH (search, searches->value)
        length += strlen(value_text(search)) + (search->next != NULL);
    if (length > MOST_SEARCH_CHARACTERS)
        refuse(checker, searches, "must not add up to more than %d characters", MOST_SEARCH_CHARACTERS);
}

static const Rule dns_config[] = {
    {"nameservers", .syntax = syntax_ip, .most_items = 3},
    {"searches", .syntax = syntax_search_domain, .most_items = 32, .check = check_search_length},
    {"options", MEMBERS({"name", REQUIRED})},
    {0},
};

static void check_own_dns(const Checker *checker, const Field *policy)
{
    const Field *servers = FIELD(FIELD(policy->parent, "dnsConfig"), "nameservers");
    if (value_text_is(policy->value, "None") && !servers->value)
        refuse(checker, servers, "at least one is required with `dnsPolicy: None`");
}

static const Rule resource_claim[] = {
    {"name", REQUIRED, .syntax = syntax_dns_label},
    {ITSELF, .one_of = RULES({"resourceClaimName", .syntax = syntax_subdomain},
                             {"resourceClaimTemplateName", .syntax = syntax_subdomain})},
    {0},
};

static void check_os(const Checker *checker, const Field *os)
{
    check_choice(checker, FIELD(os, "name"), WORDS("linux", "windows"));
}

/* The most common members come first. */
const Rule pod_spec_rules[] = {
    {"containers", REQUIRED},
    {"restartPolicy", CHOICES("Always", "OnFailure", "Never")},
    {"dnsPolicy", CHOICES("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"), .check = check_own_dns},
    {"securityContext", .members = pod_security_rules},
    {"tolerations", .members = toleration_rules},
    {"preemptionPolicy", PREEMPTION_POLICIES},
    {"nodeName", .syntax = syntax_subdomain},
    {"nodeSelector", LOCAL, .check = check_labels},
    {"affinity", LOCAL, .members = affinity_rules},
    {"topologySpreadConstraints", LOCAL, .check = check_spread},
    {"volumes", .members = pod_volume_rules, .unique = "name"},
    {"serviceAccountName", .syntax = syntax_subdomain},
    {"priorityClassName", .syntax = syntax_subdomain},
    {"runtimeClassName", .syntax = syntax_subdomain},
    {"hostname", .syntax = syntax_dns_label},
    {"subdomain", .syntax = syntax_dns_label},
    {"activeDeadlineSeconds", BETWEEN(1, INT32_MAX)},
    {"dnsConfig", .members = dns_config},
    {"hostAliases", MEMBERS({"ip", .syntax = syntax_ip}, {"hostnames", .syntax = syntax_subdomain})},
    {"readinessGates", MEMBERS({"conditionType", .syntax = syntax_label_key})},
    {"schedulingGates", MEMBERS({"name", .syntax = syntax_label_key}), .unique = "name"},
    {"resourceClaims", .members = resource_claim, .unique = "name"},
    {"resources", .check = check_pod_resources},
    {"overhead", .check = check_overhead},
    {"os", .check = check_os},
    {ITSELF, .check = check_containers},
    {ITSELF, .check = check_host_access},
    {0},
};

static void check_spec(const Checker *outer, const Field *spec, const char *name)
{
    PodContext pod = {.spec = spec->value, .name = name};

    seen_add_all(&pod.volumes, value_get(spec->value, "volumes"), "name");
    seen_add_all(&pod.claims, value_get(spec->value, "resourceClaims"), "name");
    Checker checker = *outer;
    checker.pod = &pod;
    check_members(&checker, spec, pod_spec_rules);
    seen_clear(&pod.volumes);
    seen_clear(&pod.claims);
}

static const char *syntax_deletion_cost(const char *text)
{
    bool is_padded = *text == '+' || (*text == '0' && text[1]);
    return !is_padded && g_ascii_string_to_signed(text, 10, INT32_MIN, INT32_MAX, NULL, NULL)
               ? NULL
               : "must be a whole number of 32 bits";
}

static void check_pod_annotations(const Checker *checker, const Field *annotations, const Field *spec)
{
    if (!annotations->value)
        return;
    check_rule(checker, FIELD(annotations, "controller.kubernetes.io/pod-deletion-cost"),
               &(Rule){.syntax = syntax_deletion_cost});
    if (!field_has(spec, "nodeName"))
        check_absent(checker, FIELD(annotations, "kubernetes.io/config.mirror"), "a mirror pod needs a nodeName");
    check_profile_annotations(checker, annotations, spec);
}

void check_template(const Checker *checker, const Field *template)
{
    const Field *metadata = FIELD(template, "metadata"), *spec = FIELD(template, "spec");
    const Field *annotations = MOVED(FIELD(metadata, "annotations"), template);
    check_labels(checker, MOVED(FIELD(metadata, "labels"), template));
    check_annotations(checker, annotations);
    check_pod_annotations(checker, annotations, spec);
    check_spec(checker, spec, NULL);
    check_absent(checker, FIELD(spec, "ephemeralContainers"), "cannot be in a template");
}

static void check_pod(const Checker *checker, const Field *pod)
{
    const Field *metadata = FIELD(pod, "metadata"), *spec = FIELD(pod, "spec");
    check_pod_annotations(checker, FIELD(metadata, "annotations"), spec);
    check_spec(checker, spec, value_text_at(metadata->value, "name"));
    if (checker->old)
        return;
    check_absent(checker, FIELD(spec, "ephemeralContainers"), "can be added only to a pod that exists");
    if (field_has(spec, "schedulingGates"))
        check_absent(checker, FIELD(spec, "nodeName"), "cannot be set while the pod has scheduling gates");
}

const Rule pod_rules[] = {{ITSELF, .check = check_pod}, {0}};
