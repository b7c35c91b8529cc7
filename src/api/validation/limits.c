/* LimitRanges and ResourceQuotas. */
#include "api/resources.h"
#include "api/validation/areas.h"

static bool is_compute(const char *name)
{
    const char *bare =
        g_str_has_prefix(name, "requests.") || g_str_has_prefix(name, "limits.") ? strchr(name, '.') + 1 : name;
    return g_str_equal(bare, "cpu") || g_str_equal(bare, "memory");
}

static const char *syntax_quota_resource(const char *name)
{
    bool is_known = is_compute(name) || resource_is_counted(name) || resource_is_huge_pages(name) ||
                    g_str_has_prefix(name, "requests.hugepages-") ||
                    g_strv_contains(WORDS("ephemeral-storage", "requests.ephemeral-storage", "limits.ephemeral-storage",
                                          "requests.storage"),
                                    name);
    if (!is_known && !strchr(name, '/'))
        return "is not a resource that a quota knows, such as requests.cpu, limits.memory, pods or count/jobs.batch";
    return syntax_label_key(name);
}

static const char *syntax_any_resource(const char *name)
{
    return g_str_equal(name, "storage") ? NULL : syntax_quota_resource(name);
}

static const char *syntax_limit_type(const char *text)
{
    if (!strchr(text, '/') && !g_strv_contains(WORDS("Container", "Pod", "PersistentVolumeClaim"), text))
        return "must be `Container`, `Pod` or `PersistentVolumeClaim`";
    return syntax_label_key(text);
}

static void check_bound_names(const Checker *checker, const Field *bounds)
{
    bool is_for_pods = field_is(bounds->parent, "type", "Container") || field_is(bounds->parent, "type", "Pod");
    FIELD_EACH (bound, bounds)
        check_text(checker, &bound, bound.key, is_for_pods ? syntax_container_resource : syntax_any_resource);
}

static void check_order(const Checker *checker, const Field *limit)
{
    static const struct {
        const char *low, *high;
        bool blames_low;
    } pairs[] = {
        {"min", "max", true},      {"min", "defaultRequest", false},    {"defaultRequest", "max", true},
        {"min", "default", false}, {"defaultRequest", "default", true}, {"default", "max", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        const Field *lows = FIELD(limit, pairs[i].low), *highs = FIELD(limit, pairs[i].high);
        FIELD_EACH (low, lows) {
            const Field *high = FIELD(highs, low.key);
            if (amount_exceeds(low.value, high->value))
                refuse(checker, pairs[i].blames_low ? &low : high, "%s is %s, which is above %s, %s", lows->key,
                       value_text(low.value), highs->key, value_text(high->value));
        }
    }
}

static void check_ratios(const Checker *checker, const Field *ratios)
{
    check_bound_names(checker, ratios);
    FIELD_EACH (ratio, ratios) {
        const Value *least = value_get(value_get(ratios->parent->value, "min"), ratio.key);
        const Value *most = value_get(value_get(ratios->parent->value, "max"), ratio.key);
        double wanted = (double)quantity_of(ratio.value).nanos / (double)NANOS_PER_UNIT;
        if (wanted < 1)
            refuse(checker, &ratio, "must be at least 1");
        else if (quantity_of(least).nanos > 0 && most &&
                 wanted > (double)quantity_of(most).nanos / (double)quantity_of(least).nanos)
            refuse(checker, &ratio, "is more than max divided by min");
    }
}

static void check_limit(const Checker *checker, const Field *limit)
{
    const Field *defaults = FIELD(limit, "default"), *requests = FIELD(limit, "defaultRequest");
    if (field_is(limit, "type", "Pod")) {
        check_absent(checker, defaults, "can be set for containers, not for pods");
        check_absent(checker, requests, "can be set for containers, not for pods");
    }
    if (field_is(limit, "type", "PersistentVolumeClaim") && !value_at(limit->value, "min.storage") &&
        !value_at(limit->value, "max.storage"))
        refuse(checker, FIELD(limit, "limits"), "a limit on claims needs min.storage or max.storage");
    FIELD_EACH (request, requests) {
        bool is_exact = resource_is_extended(request.key) || resource_is_huge_pages(request.key);
        if (is_exact && amount_exceeds(value_get(defaults->value, request.key), request.value))
            refuse(checker, &request, "%s cannot be overcommitted, so this must equal its default", request.key);
    }
    check_order(checker, limit);
}

static const Rule limit_rules[] = {
    {"type", .syntax = syntax_limit_type},
    {"max", .check = check_bound_names},
    {"min", .check = check_bound_names},
    {"default", .check = check_bound_names},
    {"defaultRequest", .check = check_bound_names},
    {"maxLimitRequestRatio", .check = check_ratios},
    {ITSELF, .check = check_limit},
    {0},
};

const Rule limit_range_rules[] = {{"spec", MEMBERS({"limits", .members = limit_rules, .unique = "type"})}, {0}};

static void check_hard(const Checker *checker, const Field *hard)
{
    FIELD_EACH (amount, hard) {
        check_text(checker, &amount, amount.key, syntax_quota_resource);
        check_amount(checker, &amount);
    }
}

static bool scope_tracks(const char *scope, const char *name)
{
    if (strchr(name, '/'))
        return true;
    if (g_str_equal(scope, "VolumeAttributesClass"))
        return g_str_equal(name, "persistentvolumeclaims") || g_str_equal(name, "requests.storage");
    return g_str_equal(name, "pods") || (is_compute(name) && !g_str_equal(scope, "BestEffort"));
}

static void check_scope(const Checker *checker, const Field *scope)
{
    if (!check_choice(checker, scope,
                      WORDS("Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "PriorityClass",
                            "CrossNamespacePodAffinity", "VolumeAttributesClass")))
        return;
    VALUE_EACH (amount, value_at(checker->object, "spec.hard")) {
        if (!scope_tracks(value_text(scope->value), amount->key))
            refuse(checker, scope, "a quota with the scope %s cannot limit %s", value_text(scope->value), amount->key);
    }
}

static void check_opposites(const Checker *checker, const Field *scopes)
{
    g_auto(Seen) seen = {0};
    seen_add_all(&seen, scopes->value, value_is(value_first(scopes->value), VALUE_MAP) ? "scopeName" : ITSELF);
    if ((seen_find(&seen, "BestEffort") && seen_find(&seen, "NotBestEffort")) ||
        (seen_find(&seen, "Terminating") && seen_find(&seen, "NotTerminating")))
        refuse(checker, scopes, "hold a scope and its opposite, so no pod could match");
}

static void check_scope_operator(const Checker *checker, const Field *op)
{
    if (!g_str_has_suffix(value_text_at(op->parent->value, "scopeName"), "Class"))
        check_choice(checker, op, WORDS("Exists"));
    else
        check_choice(checker, op, WORDS("In", "NotIn", "Exists", "DoesNotExist"));
}

static const Rule scope_requirement[] = {
    {"scopeName", .check = check_scope},
    {"operator", .check = check_scope_operator},
    {ITSELF, .check = check_operands},
    {0},
};

static const Rule quota_spec[] = {
    {"hard", .check = check_hard},
    {"scopes", .each = check_scope, .check = check_opposites},
    {"scopeSelector", MEMBERS({"matchExpressions", .members = scope_requirement, .check = check_opposites})},
    {0},
};

const Rule quota_rules[] = {{"spec", .members = quota_spec}, {0}};
