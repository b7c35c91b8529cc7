/* Jobs and CronJobs. */
#include "api/schedule.h"
#include "api/selector.h"
#include "api/validation/areas.h"

#define ALPHANUMERIC G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS

enum { MOST_INDEXES = 100000, MOST_WITH_MANY_INDEXES = 10000, LONGEST_CRON_JOB_NAME = 52 };

static const Value *job_spec_of(const Checker *checker)
{
    const Value *spec = value_get(checker->object, "spec"), *inner = value_at(spec, "jobTemplate.spec");
    return inner ? inner : spec;
}

static void check_exit_codes(const Checker *checker, const Field *codes)
{
    int64_t previous = INT64_MIN;
    FIELD_EACH (code, codes) {
        int64_t number = value_int(code.value, 0);
        if (number == 0 && field_is(codes->parent, "operator", "In"))
            refuse(checker, &code, "0 is success, so it cannot be used with `In`");
        if (number <= previous)
            refuse(checker, &code, "exit codes must be in rising order, each given once");
        previous = number;
    }
}

static void check_container_name(const Checker *checker, const Field *name)
{
    const Value *pod = value_at(job_spec_of(checker), "template.spec"), *containers = value_get(pod, "containers");
    const char *text = value_text(name->value);
    if (!value_find(containers, "name", text) && !value_find(value_get(pod, "initContainers"), "name", text))
        refuse_unknown_name(checker, name, containers, "container");
}

static const Rule on_exit_codes[] = {
    {"operator", REQUIRED, CHOICES("In", "NotIn")},
    {"containerName", .check = check_container_name},
    {"values", REQUIRED, .most_items = 255, .check = check_exit_codes},
    {0},
};

static const Rule on_condition[] = {
    {"type", .syntax = syntax_label_key}, {"status", CHOICES("True", "False", "Unknown")}, {0}};

static const Rule failure_signs[] = {
    {"onExitCodes", .members = on_exit_codes},
    {"onPodConditions", .members = on_condition, .most_items = 20},
    {0},
};

static void check_failure_action(const Checker *checker, const Field *action)
{
    if (value_text_is(action->value, "FailIndex") && !value_get(job_spec_of(checker), "backoffLimitPerIndex"))
        refuse(checker, action, "`FailIndex` needs backoffLimitPerIndex");
}

static const Rule failure_rule[] = {
    {"action", REQUIRED, CHOICES("FailJob", "FailIndex", "Ignore", "Count"), .check = check_failure_action},
    {ITSELF, .one_of = failure_signs},
    {0},
};

/* How many indexes a list such as 1,3-5 names. -1 unless they rise and stay below completions. */
static int64_t count_indexes(const char *text, int64_t completions)
{
    int64_t count = 0, previous = -1;
    for (char *end = NULL; *text; text = end + (*end && end[1])) {
        int64_t first = g_ascii_strtoll(text, &end, 10), last = first;
        if (!g_ascii_isdigit(*text))
            return -1;
        if (*end == '-' && g_ascii_isdigit(end[1]) && (last = g_ascii_strtoll(end + 1, &end, 10)) == first)
            return -1;
        if (first <= previous || last < first || last >= completions || (*end && (*end != ',' || !end[1])))
            return -1;
        count += last - first + 1;
        previous = last;
    }
    return count;
}

static void check_success_rule(const Checker *checker, const Field *rule)
{
    const Field *indexes = FIELD(rule, "succeededIndexes"), *count = FIELD(rule, "succeededCount");
    int64_t most = value_int(value_get(job_spec_of(checker), "completions"), INT32_MAX);
    if (!indexes->value && !count->value)
        refuse(checker, rule, "needs succeededIndexes or succeededCount");
    if (indexes->value)
        most = count_indexes(value_text(indexes->value), most);
    if (most < 0)
        refuse(checker, indexes, "must be rising indexes below completions, such as 1,3-5");
    else
        check_rule(checker, count, &(Rule){BETWEEN(0, most)});
}

static void check_indexed(const Checker *checker, const Field *spec)
{
    const Field *completions = FIELD(spec, "completions"), *most_failed = FIELD(spec, "maxFailedIndexes");
    int64_t indexes = value_int(completions->value, INT32_MAX);
    bool has_many = completions->value && indexes > MOST_INDEXES && field_has(spec, "backoffLimitPerIndex");
    if (!completions->value)
        refuse(checker, completions, "is required with `completionMode: Indexed`");
    check_rule(checker, FIELD(spec, "parallelism"),
               &(Rule){BETWEEN(0, has_many ? MOST_WITH_MANY_INDEXES : MOST_INDEXES)});
    check_rule(
        checker, most_failed,
        &(Rule){.required = has_many, BETWEEN(0, has_many ? MOST_WITH_MANY_INDEXES : MIN(indexes, MOST_INDEXES))});
}

#define ONLY_INDEXED .forbidden = "needs `completionMode: Indexed`"

static void check_modes(const Checker *checker, const Field *spec)
{
    if (field_is(spec, "completionMode", "Indexed"))
        check_indexed(checker, spec);
    else
        check_members(checker, spec,
                      RULES({"backoffLimitPerIndex", ONLY_INDEXED}, {"maxFailedIndexes", ONLY_INDEXED},
                            {"successPolicy", ONLY_INDEXED}));
    if (field_has(spec, "maxFailedIndexes") && !field_has(spec, "backoffLimitPerIndex"))
        refuse(checker, FIELD(spec, "backoffLimitPerIndex"), "is required with maxFailedIndexes");

    const Field *restart = FIELD(FIELD(FIELD(spec, "template"), "spec"), "restartPolicy");
    bool has_policy = field_has(spec, "podFailurePolicy");
    if (value_text_is(restart->value, "Always"))
        refuse(checker, restart, "must be `OnFailure` or `Never` in a Job: the default, `Always`, would never finish");
    else if (has_policy && value_text_is(restart->value, "OnFailure"))
        refuse(checker, restart, "must be `Never` in a Job with a podFailurePolicy");
    if (has_policy && field_is(spec, "podReplacementPolicy", "TerminatingOrFailed"))
        refuse(checker, FIELD(spec, "podReplacementPolicy"), "must be `Failed` in a Job with a podFailurePolicy");
}

static const char *syntax_manager(const char *text)
{
    const char *slash = strchr(text, '/');
    g_autofree char *domain = g_strndup(text, slash ? (size_t)(slash - text) : 0);
    bool has_path = slash && slash[1] && !slash[strspn(slash, ALPHANUMERIC "/-._~%!$&'()*+,;=:")];
    return !has_path || syntax_subdomain(domain) ? "must be a domain and a path, such as example.com/queue" : NULL;
}

static const Rule job_spec[] = {
    {"template", .check = check_template},
    {"parallelism", COUNT},
    {"completions", COUNT},
    {"activeDeadlineSeconds", COUNT},
    {"backoffLimit", COUNT},
    {"backoffLimitPerIndex", COUNT},
    {"ttlSecondsAfterFinished", COUNT},
    {"completionMode", CHOICES("NonIndexed", "Indexed")},
    {"podReplacementPolicy", CHOICES("TerminatingOrFailed", "Failed")},
    {"managedBy", .syntax = syntax_manager, .longest = 63},
    {"podFailurePolicy", MEMBERS({"rules", .members = failure_rule, .most_items = 20})},
    {"successPolicy", MEMBERS({"rules", REQUIRED, .each = check_success_rule, .most_items = 20})},
    {ITSELF, .check = check_modes},
    {0},
};

static void check_generated_selector(const Checker *checker, const Field *spec)
{
    const char *uid = value_text_at(checker->object, "metadata.uid"),
               *name = value_text_at(checker->object, "metadata.name");
    const Label generated[] = {{"controller-uid", uid},
                               {"job-name", name},
                               {"batch.kubernetes.io/controller-uid", uid},
                               {"batch.kubernetes.io/job-name", name}};
    const Field *labels = FIELD(FIELD(FIELD(spec, "template"), "metadata"), "labels");
    Value *expected = value_new(checker->arena, VALUE_MAP);
    for (size_t i = 0; i < G_N_ELEMENTS(generated); i++) {
        value_set_text(checker->arena, expected, generated[i].key, generated[i].value);
        if (!field_is(labels, generated[i].key, generated[i].value))
            refuse(checker, FIELD(labels, generated[i].key),
                   "the server sets this label: remove it, or set `manualSelector: true`");
    }
    g_auto(Arena) arena = {0};
    const Field *selector = FIELD(spec, "selector");
    Selector parsed = selector_read(&arena, selector->value);
    if (!selector_matches(&parsed, labels_in(&arena, expected)))
        refuse(checker, selector, "the server makes a Job's selector: remove it, or set `manualSelector: true`");
}

static void check_job(const Checker *checker, const Field *spec)
{
    check_rule(checker, FIELD(spec, "selector"), &(Rule){REQUIRED, .members = label_selector_rules});
    check_selects_template(checker, spec);
    if (!field_is_true(spec, "manualSelector"))
        check_generated_selector(checker, spec);
    int64_t completions = value_int(value_get(spec->value, "completions"), 0);
    const Field *name = FIELD(FIELD(spec->parent, "metadata"), "name");
    if (!field_is(spec, "completionMode", "Indexed") || completions <= 0)
        return;
    const char *hostname =
        arena_printf(checker->arena, "%s-%" G_GINT64_FORMAT, value_text(name->value), completions - 1);
    if (syntax_dns_label(hostname))
        refuse(checker, name, "gives a pod the host name `%s`, which %s", hostname, syntax_dns_label(hostname));
}

const Rule job_rules[] = {{"spec", .members = job_spec, .check = check_job}, {0}};

/* Only the form and the region: which cities have a zone is known to the server alone. */
static const char *syntax_time_zone(const char *text)
{
    static const char *const regions[] = {"Africa",    "America", "Antarctica", "Arctic", "Asia", "Atlantic",
                                          "Australia", "Brazil",  "Canada",     "Chile",  "Etc",  "Europe",
                                          "Indian",    "Mexico",  "Pacific",    "US",     NULL};
    g_autofree char *region = g_strndup(text, strcspn(text, "/"));
    bool is_name = strchr(text, '/') ? g_strv_contains(regions, region) && g_ascii_isupper(text[strlen(region) + 1])
                                     : g_ascii_isupper(*text) && g_ascii_strcasecmp(text, "Local") != 0;
    return is_name && !text[strspn(text, ALPHANUMERIC "_-+/")]
               ? NULL
               : "must be the name of a time zone, such as Europe/Paris";
}

static const char *syntax_schedule(const char *text)
{
    return schedule_parse(text, &(Schedule){0});
}

static void check_no_manual_selector(const Checker *checker, const Field *spec)
{
    static const char *const why = "cannot be set in a CronJob: each Job gets a selector of its own";
    check_absent(checker, FIELD(spec, "selector"), why);
    if (field_is_true(spec, "manualSelector"))
        check_absent(checker, FIELD(spec, "manualSelector"), why);
}

static const Rule cron_job_spec[] = {
    {"schedule", REQUIRED, .syntax = syntax_schedule},
    {"timeZone", .syntax = syntax_time_zone},
    {"startingDeadlineSeconds", COUNT},
    {"concurrencyPolicy", CHOICES("Allow", "Forbid", "Replace")},
    {"jobTemplate", MEMBERS({"spec", .members = job_spec, .check = check_no_manual_selector})},
    {"successfulJobsHistoryLimit", COUNT},
    {"failedJobsHistoryLimit", COUNT},
    {0},
};

const Rule cron_job_rules[] = {
    {"metadata", MEMBERS({"name", .longest = LONGEST_CRON_JOB_NAME})},
    {"spec", .members = cron_job_spec},
    {0},
};
