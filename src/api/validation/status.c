/* What a status cannot say. Controllers write them, so only what would mislead another controller is judged. */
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
}

static void check_namespace_phase(const Checker *checker, const Field *status)
{
    bool is_deleted = value_at(checker->object, "metadata.deletionTimestamp");
    if (!field_is(status, "phase", is_deleted ? "Terminating" : "Active"))
        refuse(checker, RENAMED(FIELD(status, "phase"), "Phase"), "may only be %s",
               is_deleted ? "'Terminating' if `deletionTimestamp` is not empty"
                          : "'Active' if `deletionTimestamp` is empty");
}

static const Rule pod_status_rules[] = {
    {"nominatedNodeName", .syntax = syntax_subdomain},
    {"podIPs", MEMBERS({"ip", .syntax = syntax_ip})},
    {"hostIPs", MEMBERS({"ip", .syntax = syntax_ip})},
    {0},
};

static const Rule node_status_rules[] = {
    {"capacity", .check = check_amounts},
    {"allocatable", .check = check_amounts},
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
