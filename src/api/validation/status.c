/* What a status cannot say. Controllers write them, so only what would mislead another controller is judged. */
#include "api/container.h"
#include "api/validation/areas.h"

static void check_counts(const Checker *checker, const Field *status)
{
    FIELD_EACH (member, status) {
        if (member.value->type == VALUE_INT)
            check_rule(checker, &member, &(Rule){COUNT});
    }
}

static void check_replicas(const Checker *checker, const Field *status)
{
    static const char *const subsets[] = {"updatedReplicas", "readyReplicas", "availableReplicas",
                                          "fullyLabeledReplicas", "currentReplicas"};
    for (size_t i = 0; i < G_N_ELEMENTS(subsets); i++) {
        const Field *subset = FIELD(status, subsets[i]);
        if (subset->value && value_int(subset->value, 0) > value_int(value_get(status->value, "replicas"), 0))
            refuse(checker, subset, "cannot be greater than status.replicas");
    }
    const Field *available = FIELD(status, "availableReplicas");
    if (value_int(available->value, 0) > value_int(value_get(status->value, "readyReplicas"), 0))
        refuse(checker, available, "cannot be greater than readyReplicas");
}

static void check_namespace_phase(const Checker *checker, const Field *status)
{
    bool is_deleted = value_at(checker->object, "metadata.deletionTimestamp");
    if (!field_is(status, "phase", is_deleted ? "Terminating" : "Active"))
        refuse(checker, RENAMED(FIELD(status, "phase"), "Phase"), "may only be %s",
               is_deleted ? "'Terminating' if `deletionTimestamp` is not empty"
                          : "'Active' if `deletionTimestamp` is empty");
}

static void check_same_class(const Checker *checker, const Field *class)
{
    const Value *before = value_at(checker->old, "status.qosClass");
    if (before && !value_equal(class->value, before))
        refuse_with(FAULT_INVALID, IMMUTABLE, checker, class, "follows from the pod's resources");
}

static void check_families_differ(const Checker *checker, const Field *addresses)
{
    size_t counts[2] = {0};
    VALUE_EACH (address, addresses->value)
        counts[syntax_is_ipv6(value_text_at(address, "ip"))]++;
    if (counts[0] > 1 || counts[1] > 1)
        refuse(checker, addresses, "may specify no more than one IP for each IP family");
}

static void check_addresses_differ(const Checker *checker, const Field *addresses)
{
    g_auto(Seen) seen = {0};
    FIELD_EACH (address, addresses) {
        const char *pair = arena_printf(checker->arena, "%s %s", value_text_at(address.value, "type"),
                                        value_text_at(address.value, "address"));
        if (!seen_add(&seen, pair, address.value))
            refuse_as(FAULT_DUPLICATE, checker, &address, "%s", pair);
    }
}

/* Whether the pod's node may start a container again after the exit that its status shows. */
static bool may_restart(const Value *spec, const char *statuses, const Value *status)
{
    if (g_str_equal(statuses, "ephemeralContainerStatuses"))
        return false;
    const char *policy = value_text_at(spec, "restartPolicy");
    return g_str_equal(policy, "Always") ||
           (g_str_equal(policy, "OnFailure") && value_int(value_at(status, "state.terminated.exitCode"), 0) != 0) ||
           container_is_sidecar(value_find(value_get(spec, "initContainers"), "name", value_text_at(status, "name")));
}

/* The server names a container by its place in the old list. */
static void check_exits_stand(const Checker *checker, const Field *statuses)
{
    const Field before = {statuses->parent, value_get(value_get(checker->old, "status"), statuses->key), statuses->key};
    FIELD_EACH (old, &before) {
        if (!value_at(old.value, "state.terminated") ||
            may_restart(value_get(checker->old, "spec"), statuses->key, old.value))
            continue;
        const Value *status = value_find(statuses->value, "name", value_text_at(old.value, "name"));
        if (status && !value_at(status, "state.terminated"))
            refuse_as(FAULT_FORBIDDEN, checker, FIELD(&old, "state"),
                      "may not be transitioned to non-terminated state");
    }
}

static const Rule pod_status_rules[] = {
    {"containerStatuses", .check = check_exits_stand},
    {"initContainerStatuses", .check = check_exits_stand},
    {"ephemeralContainerStatuses", .check = check_exits_stand},
    {"qosClass", .check = check_same_class},
    {"conditions", MEMBERS({"type", .path = "Type", .syntax = syntax_label_key})},
    {"nominatedNodeName", .syntax = syntax_subdomain},
    {"podIPs", MEMBERS({"ip", .path = "", .syntax = syntax_ip}), .check = check_families_differ},
    {"hostIPs", MEMBERS({"ip", .path = "", .syntax = syntax_ip}), .check = check_families_differ},
    {0},
};

static const Rule node_status_rules[] = {
    {"capacity", .check = check_amounts},
    {"allocatable", .check = check_amounts},
    {"addresses", .check = check_addresses_differ},
    {0},
};

void check_status(const Checker *checker, const Field *status, const char *kind)
{
    check_counts(checker, status);
    if (g_str_equal(kind, "Pod"))
        check_members(checker, status, pod_status_rules);
    else if (g_str_equal(kind, "Node"))
        check_members(checker, status, node_status_rules);
    else if (g_str_equal(kind, "Namespace"))
        check_namespace_phase(checker, status);
    else if (g_strv_contains(WORDS("Deployment", "ReplicaSet", "StatefulSet", "ReplicationController"), kind))
        check_replicas(checker, status);
}
