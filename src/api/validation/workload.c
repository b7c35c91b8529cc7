/* The kinds that keep pods running, and the budgets that protect those pods. */
#include "api/selector.h"
#include "api/validation/areas.h"

void check_selects_template(const Checker *checker, const Field *spec)
{
    const Field *selector = FIELD(spec, "selector"),
                *labels = FIELD(FIELD(FIELD(spec, "template"), "metadata"), "labels");
    g_auto(Arena) arena = {0};
    bool is_plain = value_text_is(value_get(checker->object, "kind"), "ReplicationController");
    Selector parsed = is_plain ? selector_read_map(&arena, selector->value) : selector_read(&arena, selector->value);
    const LabelSet *set = labels_in(&arena, labels->value);
    SPAN_EACH (requirement, parsed) {
        if (requirement->op == OP_MALFORMED || requirement_accepts(requirement, labels_get(set, requirement->key)))
            continue;
        g_autoptr(GString) text = g_string_new(NULL);
        requirement_format(text, requirement);
        refuse_with(FAULT_INVALID, "`selector` does not match template `labels`", checker, labels,
                    "do not match the selector, which asks for %s", text->str);
    }
}

static void check_not_empty(const Checker *checker, const Field *selector)
{
    if (!value_first(selector->value))
        refuse(checker, selector, "must not be empty, or it would select every pod");
}

static void check_runs_forever(const Checker *checker, const Field *spec)
{
    const Field *pod = FIELD(FIELD(spec, "template"), "spec"), *policy = FIELD(pod, "restartPolicy");
    const char *kind = value_text_at(checker->object, "kind");
    if (policy->value && !value_text_is(policy->value, "Always"))
        refuse_with(FAULT_UNSUPPORTED, "supported values: \"Always\"", checker, policy,
                    "must be `Always` in a %s: pods that finish belong in a Job", kind);
    if (field_has(pod, "activeDeadlineSeconds"))
        refuse(checker, FIELD(pod, "activeDeadlineSeconds"), "cannot be used in a %s", kind);
    check_selects_template(checker, spec);
}

static const Rule replicated[] = {
    {"replicas", COUNT},
    {"minReadySeconds", COUNT},
    {"selector", REQUIRED, .members = label_selector_rules, .check = check_not_empty},
    {ITSELF, .check = check_runs_forever},
    {0},
};

static const Rule replication_controller_spec[] = {
    {"replicas", COUNT},
    {"minReadySeconds", COUNT},
    {"selector", REQUIRED},
    {"template", REQUIRED, .check = check_template},
    {ITSELF, .check = check_runs_forever},
    {0},
};

const Rule replication_controller_rules[] = {{"spec", .members = replication_controller_spec}, {0}};

const Rule replica_set_rules[] = {
    {"spec", MEMBERS({"template", .check = check_template}, {ITSELF, .members = replicated})},
    {0},
};

static const char *syntax_percentage(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    if (digits && !text[digits])
        return "must be a percentage such as 25%: write a number without quotes";
    return digits && g_str_equal(text + digits, "%") ? NULL : "must be a whole number, or a percentage such as 25%";
}

/* The number, or the number before the percent sign. */
static int64_t figure_of(const Value *portion)
{
    return value_is(portion, VALUE_STRING) ? g_ascii_strtoll(portion->text, NULL, 10) : value_int(portion, 0);
}

static void check_at_most_all(const Checker *checker, const Field *portion)
{
    if (value_is(portion->value, VALUE_STRING) && figure_of(portion->value) > 100)
        refuse(checker, portion, "must not be more than 100%%");
}

#define PORTION COUNT, .syntax = syntax_percentage
#define PORTION_OF_ALL PORTION, .check = check_at_most_all

static void check_can_progress(const Checker *checker, const Field *bounds)
{
    const Field *unavailable = FIELD(bounds, "maxUnavailable");
    if (figure_of(unavailable->value) == 0 && figure_of(value_get(bounds->value, "maxSurge")) == 0)
        refuse(checker, unavailable, "cannot be 0 when maxSurge is 0: no pod could ever be replaced");
}

static void check_only_when_rolling(const Checker *checker, const Field *strategy)
{
    if (field_is(strategy, "type", "Recreate") || field_is(strategy, "type", "OnDelete"))
        check_absent(checker, FIELD(strategy, "rollingUpdate"), "can be set only with `type: RollingUpdate`");
}

static const Rule deployment_strategy[] = {
    {"type", CHOICES("RollingUpdate", "Recreate")},
    {"rollingUpdate", MEMBERS({"maxUnavailable", PORTION_OF_ALL}, {"maxSurge", PORTION}), .check = check_can_progress},
    {ITSELF, .check = check_only_when_rolling},
    {0},
};

static void check_progress_deadline(const Checker *checker, const Field *deadline)
{
    if (value_int(deadline->value, 0) <= value_int(value_get(deadline->parent->value, "minReadySeconds"), 0))
        refuse(checker, deadline, "must be more than minReadySeconds");
}

static const Rule deployment_spec[] = {
    {"template", .check = check_template}, {"strategy", .members = deployment_strategy},
    {"revisionHistoryLimit", COUNT},       {"progressDeadlineSeconds", .check = check_progress_deadline},
    {ITSELF, .members = replicated},       {0},
};

const Rule deployment_rules[] = {{"spec", .members = deployment_spec}, {0}};

static void check_daemon_strategy(const Checker *checker, const Field *strategy)
{
    const Field *bounds = FIELD(strategy, "rollingUpdate"), *surge = FIELD(bounds, "maxSurge");
    if (!field_is(strategy, "type", "RollingUpdate"))
        return;
    check_members(checker, bounds, RULES({"maxUnavailable", PORTION_OF_ALL}, {"maxSurge", PORTION_OF_ALL}));
    check_can_progress(checker, bounds);
    if (figure_of(surge->value) != 0 && figure_of(value_get(bounds->value, "maxUnavailable")) != 0)
        refuse(checker, surge, "must be 0 unless maxUnavailable is 0, and that is 1 by default");
}

static const Rule daemon_set_spec[] = {
    {"template", .check = check_template},
    {"updateStrategy", MEMBERS({"type", CHOICES("RollingUpdate", "OnDelete")}), .check = check_daemon_strategy},
    {"revisionHistoryLimit", COUNT},
    {ITSELF, .members = replicated},
    {0},
};

const Rule daemon_set_rules[] = {{"spec", .members = daemon_set_spec}, {0}};

static Value *volume_of_claim(Arena *arena, const Value *claim)
{
    const Value *name = value_at(claim, "metadata.name");
    Value *volume = value_new(arena, VALUE_MAP),
          *source = value_ensure(arena, volume, "persistentVolumeClaim", VALUE_MAP);
    volume->line = claim->line;
    if (name) {
        value_add(volume, "name", value_alias(arena, name));
        value_add(source, "claimName", value_alias(arena, name));
    }
    return volume;
}

/* The template is judged as its pods will be: with their own host names, and a volume for each claim. */
static void check_stateful_template(const Checker *checker, const Field *template)
{
    Arena *arena = checker->arena;
    Value *copy = value_copy(arena, template->value), *spec = value_ensure(arena, copy, "spec", VALUE_MAP);
    value_remove(spec, "hostname");
    value_remove(spec, "subdomain");
    g_auto(Seen) own = {0}, claimed = {0};
    Value *volumes = value_ensure(arena, spec, "volumes", VALUE_LIST);
    seen_add_all(&own, volumes, "name");
    VALUE_EACH (claim, value_get(template->parent->value, "volumeClaimTemplates")) {
        const char *name = value_text_at(claim, "metadata.name");
        if (!seen_add(&claimed, name, claim))
            continue;
        Value *volume = volume_of_claim(arena, claim), *shadowed = (Value *)seen_find(&own, name);
        if (shadowed) {
            shadowed->first = volume->first;
            shadowed->last = volume->last;
            shadowed->lacks = volume->lacks;
        } else {
            value_append(volumes, volume);
        }
    }
    check_template(checker, &(Field){template->parent, copy, template->key, 0});
}

static const Rule stateful_set_strategy[] = {
    {"type", CHOICES("RollingUpdate", "OnDelete")},
    {"rollingUpdate", MEMBERS({"partition", COUNT})},
    {ITSELF, .check = check_only_when_rolling},
    {0},
};

static const Rule retention[] = {
    {"whenDeleted", CHOICES("Retain", "Delete")}, {"whenScaled", CHOICES("Retain", "Delete")}, {0}};

static const Rule stateful_set_spec[] = {
    {"template", .check = check_stateful_template},
    {"serviceName", .may_be_empty = true, .syntax = syntax_dns_label},
    {"podManagementPolicy", CHOICES("OrderedReady", "Parallel")},
    {"updateStrategy", .members = stateful_set_strategy},
    {"persistentVolumeClaimRetentionPolicy", .members = retention},
    {"volumeClaimTemplates", MEMBERS({"spec", .members = claim_spec_rules})},
    {"ordinals", MEMBERS({"start", COUNT})},
    {ITSELF, .members = replicated},
    {0},
};

const Rule stateful_set_rules[] = {{"spec", .members = stateful_set_spec}, {0}};

const Rule revision_rules[] = {{"data", REQUIRED}, {"revision", COUNT}, {0}};

static void check_one_bound(const Checker *checker, const Field *spec)
{
    if (field_has(spec, "minAvailable"))
        check_absent(checker, FIELD(spec, "maxUnavailable"), "cannot be used together with `minAvailable`");
}

static const Rule budget_spec[] = {
    {"minAvailable", PORTION_OF_ALL},
    {"maxUnavailable", PORTION_OF_ALL},
    {"selector", .members = label_selector_rules},
    {"unhealthyPodEvictionPolicy", CHOICES("IfHealthyBudget", "AlwaysAllow")},
    {ITSELF, .check = check_one_bound},
    {0},
};

const Rule budget_rules[] = {{"spec", .members = budget_spec}, {0}};
