/* Configuration, policy and access. */
#include "server/tables/column.h"

static Value *shows_entries(const Cell *cell)
{
    return value_new_int(cell->arena,
                         (int64_t)(value_count(cell->value) + value_count(value_get(cell->object, "binaryData"))));
}

static Value *quota_use(const Cell *cell, bool of_limits)
{
    Words names = {0}, uses = {0};
    VALUE_EACH (hard, cell->value) {
        if (g_str_has_prefix(hard->key, "limits.") == of_limits)
            span_append(cell->arena, names, hard->key);
    }
    words_sort_unique(&names);
    SPAN_EACH (name, names) {
        const Value *used = value_get(value_at(cell->object, "status.used"), *name);
        words_add(cell, &uses, "%s: %s/%s", *name, used ? value_text(used) : "0",
                  value_text(value_get(cell->value, *name)));
    }
    return words_join(cell, uses, ", ");
}

static Value *shows_requests(const Cell *cell)
{
    return quota_use(cell, false);
}

static Value *shows_limits(const Cell *cell)
{
    return quota_use(cell, true);
}

/* Two members of the value, as a/b. */
static Value *pair(const Cell *cell, const char *a, const char *b)
{
    return cell->value ? cell_printf(cell, "%s/%s", value_text_at(cell->value, a), value_text_at(cell->value, b))
                       : NULL;
}

static Value *shows_role(const Cell *cell)
{
    return pair(cell, "kind", "name");
}

static Value *shows_service(const Cell *cell)
{
    return pair(cell, "namespace", "name");
}

static Value *shows_parameter_kind(const Cell *cell)
{
    return pair(cell, "apiVersion", "kind");
}

static Value *shows_parameter(const Cell *cell)
{
    const char *name = value_text_at(cell->value, "name"), *namespace = value_text_at(cell->value, "namespace");
    if (*name)
        return cell_printf(cell, "%s/%s", *namespace ? namespace : "*", name);
    return shows_selector(&(Cell){cell->arena, cell->object, value_get(cell->value, "selector")});
}

static Value *subjects_of(const Cell *cell, const char *kind)
{
    Words names = {0};
    VALUE_EACH (subject, cell->value) {
        if (!value_text_is(value_get(subject, "kind"), kind))
            continue;
        if (g_str_equal(kind, "ServiceAccount"))
            words_add(cell, &names, "%s/%s", value_text_at(subject, "namespace"), value_text_at(subject, "name"));
        else
            span_append(cell->arena, names, value_text_at(subject, "name"));
    }
    return words_join(cell, names, ", ");
}

static Value *shows_users(const Cell *cell)
{
    return subjects_of(cell, "User");
}

static Value *shows_groups(const Cell *cell)
{
    return subjects_of(cell, "Group");
}

static Value *shows_accounts(const Cell *cell)
{
    return subjects_of(cell, "ServiceAccount");
}

static Value *shows_seconds(const Cell *cell)
{
    return cell->value ? cell_text(cell, cell_duration(cell->arena, value_int(cell->value, 0) * INSTANT_SECOND)) : NULL;
}

static Value *shows_approval(const Cell *cell)
{
    const char *verdict = cell_condition(cell, "Denied")     ? "Denied"
                          : cell_condition(cell, "Approved") ? "Approved"
                                                             : "Pending";
    return cell_printf(cell, "%s%s%s", verdict, cell_condition(cell, "Failed") ? ",Failed" : "",
                       cell->value ? ",Issued" : "");
}

static Value *shows_availability(const Cell *cell)
{
    const Value *condition = cell_condition(cell, "Available");
    const char *status = value_text_at(condition, "status"), *reason = value_text_at(condition, "reason");
    return *reason && !g_str_equal(status, "True") ? cell_printf(cell, "%s (%s)", status, reason)
                                                   : cell_text(cell, status);
}

static Value *shows_dangling(const Cell *cell)
{
    return value_get(cell_condition(cell, "Dangling"), "status");
}

static Value *health_condition(const Cell *cell, const char *key)
{
    return value_get(value_find(cell->value, "type", "Healthy"), key);
}

static Value *shows_health(const Cell *cell)
{
    const Value *status = health_condition(cell, "status");
    return status ? cell_text(cell, value_text_is(status, "True") ? "Healthy" : "Unhealthy") : NULL;
}

static Value *shows_health_message(const Cell *cell)
{
    return health_condition(cell, "message");
}

static Value *shows_health_error(const Cell *cell)
{
    return health_condition(cell, "error");
}

static const Column priority_class[] = {
    NAME_COLUMN,
    {"Value", "value", shows_number, "", "The priority of its pods.", "integer"},
    {"Global-Default", "globalDefault", shows_flag, "", "Whether pods that name no class get this one.", "boolean"},
    AGE_COLUMN,
    {"PreemptionPolicy", "preemptionPolicy", NULL, "", "Whether its pods may displace others."},
    {0},
};

static const Column quota[] = {
    NAME_COLUMN,
    {"Request", "status.hard", shows_requests, "", "Requests and counts: used, of what is allowed."},
    {"Limit", "status.hard", shows_limits, "", "Limits: used, of what is allowed."},
    AGE_COLUMN,
    {0},
};

static const Column secret[] = {
    NAME_COLUMN,
    {"Type", "type", NULL, "", "What it is for."},
    {"Data", "data", shows_count, "", "How many keys it has."},
    AGE_COLUMN,
    {0},
};

static const Column binding[] = {
    NAME_COLUMN,
    {"Role", "roleRef", shows_role, "", "What is granted."},
    AGE_COLUMN,
    {"Users", "subjects", shows_users, "", "The users who get it.", WIDE},
    {"Groups", "subjects", shows_groups, "", "The groups that get it.", WIDE},
    {"ServiceAccounts", "subjects", shows_accounts, "", "The service accounts that get it.", WIDE},
    {0},
};

static const Column signing_request[] = {
    NAME_COLUMN,
    AGE_COLUMN,
    {"SignerName", "spec.signerName", NULL, NONE, "Who is asked to sign."},
    {"Requestor", "spec.username", NULL, "", "Who asks."},
    {"RequestedDuration", "spec.expirationSeconds", shows_seconds, NONE, "How long the certificate should last."},
    {"Condition", "status.certificate", shows_approval, "", "Where the request stands."},
    {0},
};

static const Column api_service[] = {
    NAME_COLUMN,
    {"Service", "spec.service", shows_service, "Local", "What serves this API."},
    {"Available", "", shows_availability, "Unknown", "Whether that answers."},
    AGE_COLUMN,
    {0},
};

static const Column webhooks[] = {
    NAME_COLUMN,
    {"Webhooks", "webhooks", shows_count, "", "How many it has.", "integer"},
    AGE_COLUMN,
    {0},
};

static const Column admission_policy[] = {
    NAME_COLUMN,
    {"Validations", "spec.validations", shows_count, "", "How many rules it has.", "integer"},
    {"ParamKind", "spec.paramKind", shows_parameter_kind, UNSET, "The kind of its parameters."},
    AGE_COLUMN,
    {0},
};

static const Column admission_binding[] = {
    NAME_COLUMN,
    {"PolicyName", "spec.policyName", NULL, "", "The policy that it puts in force."},
    {"ParamRef", "spec.paramRef", shows_parameter, UNSET, "The policy's parameters."},
    AGE_COLUMN,
    {0},
};

static const Column flow_schema[] = {
    NAME_COLUMN,
    {"PriorityLevel", "spec.priorityLevelConfiguration.name", NULL, "", "The level that its requests get."},
    {"MatchingPrecedence", "spec.matchingPrecedence", shows_number, "", "The lowest that matches wins."},
    {"DistinguisherMethod", "spec.distinguisherMethod.type", NULL, NONE, "What tells its flows apart."},
    AGE_COLUMN,
    {"MissingPL", "", shows_dangling, "?", "Whether its level is missing."},
    {0},
};

#define QUEUING "spec.limited.limitResponse.queuing."

static const Column priority_level[] = {
    NAME_COLUMN,
    {"Type", "spec.type", NULL, "", "Limited or Exempt."},
    {"NominalConcurrencyShares", "spec.limited.nominalConcurrencyShares", NULL, NONE, "Its share of the server."},
    {"Queues", QUEUING "queues", NULL, NONE, "How many queues it has."},
    {"HandSize", QUEUING "handSize", NULL, NONE, "How many of them one flow may use."},
    {"QueueLengthLimit", QUEUING "queueLengthLimit", NULL, NONE, "How many requests wait in each."},
    AGE_COLUMN,
    {0},
};

static const Column component[] = {
    NAME_COLUMN,
    {"Status", "conditions", shows_health, "Unknown", "Whether it is healthy."},
    {"Message", "conditions", shows_health_message, "", "What its health check said."},
    {"Error", "conditions", shows_health_error, "", "How the check failed."},
    {0},
};

#define ONE_COLUMN(...) COLUMNS(NAME_COLUMN, {__VA_ARGS__}, AGE_COLUMN)

const Layout cluster_layouts[] = {
    {"Namespace", ONE_COLUMN("Status", "status.phase", NULL, "", "Active or Terminating.")},
    {"ConfigMap", ONE_COLUMN("Data", "data", shows_entries, "", "How many keys it has.")},
    {"ServiceAccount", ONE_COLUMN("Secrets", "secrets", shows_count, "", "How many secrets it lists.")},
    {"Lease", ONE_COLUMN("Holder", "spec.holderIdentity", NULL, "", "Who has it.")},
    {"RuntimeClass", ONE_COLUMN("Handler", "handler", NULL, "", "The runtime that its pods get.")},
    {"PriorityClass", priority_class},
    {"ResourceQuota", quota},
    {"Secret", secret},
    {"RoleBinding", binding},
    {"ClusterRoleBinding", binding},
    {"CertificateSigningRequest", signing_request},
    {"APIService", api_service},
    {"MutatingWebhookConfiguration", webhooks},
    {"ValidatingWebhookConfiguration", webhooks},
    {"ValidatingAdmissionPolicy", admission_policy},
    {"ValidatingAdmissionPolicyBinding", admission_binding},
    {"FlowSchema", flow_schema},
    {"PriorityLevelConfiguration", priority_level},
    {"ComponentStatus", component},
    {0},
};
