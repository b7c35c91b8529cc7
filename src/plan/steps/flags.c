/* kubectl's flags, in every spelling that it takes: -n a, -na, -n=a, -Al a=b, --namespace a, --namespace=a. */
#include "base/spelling.h"
#include "plan/steps/verb.h"

#define HARMLESS OPTIONS

typedef enum { SWITCH, TEXT, NUMBER, DURATION, CHOICE, BARE_CHOICE } Form;

typedef struct {
    const char *name;
    char letter;
    Form form;
    StepOption option;
    const char *choices; /* A BARE_CHOICE takes a value only after =, and with none means the first. */
    const char *refusal; /* Why berth cannot honour it. */
} Flag;

static const Flag flags[] = {
    {"namespace", 'n', TEXT, OPTION_NAMESPACE},
    {"dry-run", 0, BARE_CHOICE, OPTION_DRY_RUN, "client,server,none"},
    {"selector", 'l', TEXT, OPTION_SELECTOR},
    {"field-selector", 0, TEXT, OPTION_FIELD_SELECTOR},
    {"all", 0, SWITCH, OPTION_ALL},
    {"all-namespaces", 'A', SWITCH, OPTION_ALL_NAMESPACES},
    {"filename", 'f', TEXT, OPTION_FILENAME},
    {"recursive", 'R', SWITCH, OPTION_RECURSIVE},
    {"overwrite", 0, SWITCH, OPTION_OVERWRITE},
    {"force", 0, SWITCH, OPTION_FORCE},
    {"grace-period", 0, NUMBER, OPTION_GRACE_PERIOD},
    {"ignore-daemonsets", 0, SWITCH, OPTION_IGNORE_DAEMON_SETS},
    {"delete-emptydir-data", 0, SWITCH, OPTION_DELETE_EMPTY_DIR},
    {"disable-eviction", 0, SWITCH, OPTION_DISABLE_EVICTION},
    {"pod-selector", 0, TEXT, OPTION_POD_SELECTOR},
    {"skip-wait-for-delete-timeout", 0, NUMBER, OPTION_SKIP_WAIT},
    {"replicas", 0, NUMBER, OPTION_REPLICAS},
    {"current-replicas", 0, NUMBER, OPTION_CURRENT_REPLICAS},
    {"cascade", 0, BARE_CHOICE, OPTION_CASCADE, "background,foreground,orphan,true,false"},
    {"ignore-not-found", 0, SWITCH, OPTION_IGNORE_NOT_FOUND},
    {"patch", 'p', TEXT, OPTION_PATCH},
    {"type", 0, CHOICE, OPTION_TYPE, "strategic,merge,json"},
    {"subresource", 0, CHOICE, OPTION_SUBRESOURCE, "status,scale"},
    {"containers", 'c', TEXT, OPTION_CONTAINERS},
    {"limits", 0, TEXT, OPTION_LIMITS},
    {"requests", 0, TEXT, OPTION_REQUESTS},
    {"to-revision", 0, NUMBER, OPTION_TO_REVISION},
    {"like", 0, TEXT, OPTION_LIKE},
    {"count", 0, NUMBER, OPTION_COUNT},

    {"allow-missing-template-keys", 0, SWITCH, HARMLESS},
    {"as", 0, TEXT, HARMLESS},
    {"as-group", 0, TEXT, HARMLESS},
    {"as-uid", 0, TEXT, HARMLESS},
    {"cache-dir", 0, TEXT, HARMLESS},
    {"certificate-authority", 0, TEXT, HARMLESS},
    {"chunk-size", 0, NUMBER, HARMLESS},
    {"client-certificate", 0, TEXT, HARMLESS},
    {"client-key", 0, TEXT, HARMLESS},
    {"cluster", 0, TEXT, HARMLESS},
    {"context", 0, TEXT, HARMLESS},
    {"disable-compression", 0, SWITCH, HARMLESS},
    {"field-manager", 0, TEXT, HARMLESS},
    {"insecure-skip-tls-verify", 0, SWITCH, HARMLESS},
    {"interactive", 'i', SWITCH, HARMLESS},
    {"kubeconfig", 0, TEXT, HARMLESS},
    {"kuberc", 0, TEXT, HARMLESS},
    {"match-server-version", 0, SWITCH, HARMLESS},
    {"now", 0, SWITCH, HARMLESS},
    {"openapi-patch", 0, SWITCH, HARMLESS},
    {"output", 'o', TEXT, HARMLESS},
    {"record", 0, SWITCH, HARMLESS},
    {"request-timeout", 0, TEXT, HARMLESS},
    {"resource-version", 0, TEXT, HARMLESS},
    {"revision", 0, NUMBER, HARMLESS},
    {"server", 's', TEXT, HARMLESS},
    {"show-managed-fields", 0, SWITCH, HARMLESS},
    {"template", 0, TEXT, HARMLESS},
    {"timeout", 0, DURATION, HARMLESS},
    {"tls-server-name", 0, TEXT, HARMLESS},
    {"token", 0, TEXT, HARMLESS},
    {"user", 0, TEXT, HARMLESS},
    {"v", 'v', NUMBER, HARMLESS},
    {"validate", 0, BARE_CHOICE, HARMLESS, "strict,warn,ignore,true,false"},
    {"wait", 0, SWITCH, HARMLESS},
    {"warnings-as-errors", 0, SWITCH, HARMLESS},
    {"watch", 'w', SWITCH, HARMLESS},

    {"delete-local-data", 0, SWITCH, .refusal = "kubectl has dropped it; use --delete-emptydir-data"},
    {"force-conflicts", 0, SWITCH, .refusal = "berth models only the client-side apply"},
    {"kustomize", 'k', TEXT, .refusal = "write the output of `kubectl kustomize` to a file, and give that with -f"},
    {"list", 0, SWITCH, .refusal = "it changes nothing"},
    {"local", 0, SWITCH, .refusal = "it changes nothing in the cluster"},
    {"patch-file", 0, TEXT, .refusal = "give the patch with -p"},
    {"prune", 0, SWITCH, .refusal = "add a `delete` step for what it would remove"},
    {"server-side", 0, SWITCH, .refusal = "berth models only the client-side apply"},
};

static const Flag *const flags_end = flags + G_N_ELEMENTS(flags);

static bool is_among(const char *text, const char *const *words)
{
    return g_strv_contains(words, text);
}

static bool check_choice(const Parse *parse, const Flag *flag, const char *value)
{
    Words choices = words_of_list(parse->arena, flag->choices);
    Spelling spelling = {.typed = value};
    SPAN_EACH (choice, choices) {
        if (g_str_equal(*choice, value))
            return true;
        spelling_consider(&spelling, *choice);
    }
    return parse_fail(parse, "--%s takes one of %s, not \"%s\"%s", flag->name, flag->choices, value,
                      step_suggestion(parse->arena, spelling.best));
}

/* *value is NULL for a bare flag, and becomes NULL for a switch that is off. */
static bool check_value(const Parse *parse, const Flag *flag, const char **value)
{
    switch (flag->form) {
    case SWITCH:
        if (*value && is_among(*value, (const char *[]){"0", "f", "F", "false", "False", "FALSE", NULL})) {
            *value = NULL;
            return true;
        }
        *value = *value ? *value : "true";
        return is_among(*value, (const char *[]){"1", "t", "T", "true", "True", "TRUE", NULL}) ||
               parse_fail(parse, "--%s takes true or false, not \"%s\"", flag->name, *value);
    case NUMBER:
        return g_ascii_string_to_signed(*value, 10, INT32_MIN, INT32_MAX, NULL, NULL) ||
               parse_fail(parse, "--%s takes a whole number below 2^31, not \"%s\"", flag->name, *value);
    case DURATION:
        return duration_parse(*value, &(Duration){0}) ||
               parse_fail(parse, "--%s takes a duration such as 90s or 5m, not \"%s\"", flag->name, *value);
    case CHOICE:
    case BARE_CHOICE:
        *value = *value ? *value : words_of_list(parse->arena, flag->choices).items[0];
        return check_choice(parse, flag, *value);
    default:
        return true;
    }
}

typedef struct {
    const Parse *parse;
    Words words;
    size_t next;
    uint32_t given;
} Scan;

static bool needs_value(const Flag *flag)
{
    return flag->form != SWITCH && flag->form != BARE_CHOICE;
}

static bool take(Scan *scan, const Flag *flag, const char *value)
{
    const Parse *parse = scan->parse;
    if (!value && needs_value(flag)) {
        if (scan->next == scan->words.n)
            return parse_fail(parse, "--%s needs a value", flag->name);
        value = scan->words.items[scan->next++];
    }
    if (!check_value(parse, flag, &value))
        return false;
    if (flag->refusal)
        return !value || parse_fail(parse, "a step cannot have --%s: %s", flag->name, flag->refusal);
    if (flag->option == HARMLESS)
        return true;
    scan->given |= 1U << flag->option;
    parse->step->options[flag->option] = value && (*value || flag->option == OPTION_FILENAME) ? value : NULL;
    Words files = flag->option == OPTION_FILENAME ? words_of_list(parse->arena, value) : (Words){0};
    SPAN_EACH (file, files) {
        if (!**file)
            return parse_fail(parse, "-f was given an empty file name");
        span_append(parse->arena, parse->step->files, *file);
    }
    return true;
}

static bool refuse_unknown(const Parse *parse, const char *word)
{
    const char *flag_text = arena_strndup(parse->arena, word, strcspn(word, "="));
    Spelling spelling = {.typed = flag_text + strspn(flag_text, "-")};
    for (const Flag *flag = flags; flag < flags_end; flag++) {
        if (!flag->refusal && strlen(spelling.typed) > 1)
            spelling_consider(&spelling, flag->name);
    }
    return parse_fail(
        parse, "unknown flag %s%s", flag_text,
        step_suggestion(parse->arena, spelling.best ? arena_printf(parse->arena, "--%s", spelling.best) : NULL));
}

static bool take_long(Scan *scan, const char *word)
{
    size_t length = strcspn(word, "=");
    const char *name = g_strdelimit(arena_strndup(scan->parse->arena, word + 2, length - 2), "_", '-');
    for (const Flag *flag = flags; flag < flags_end; flag++) {
        if (g_str_equal(flag->name, name))
            return take(scan, flag, word[length] ? word + length + 1 : NULL);
    }
    return refuse_unknown(scan->parse, word);
}

static bool take_letters(Scan *scan, const char *word)
{
    for (const char *letter = word + 1; *letter; letter++) {
        const Flag *flag = flags;
        while (flag < flags_end && flag->letter != *letter)
            flag++;
        if (flag == flags_end)
            return refuse_unknown(scan->parse, word);
        if (letter[1] == '=' || (letter[1] && needs_value(flag)))
            return take(scan, flag, letter + 1 + (letter[1] == '='));
        if (!take(scan, flag, NULL))
            return false;
    }
    return true;
}

bool flags_take(const Parse *parse, Words words, Words *arguments, uint32_t *given)
{
    Scan scan = {parse, words};
    bool are_flags_over = false;
    while (scan.next < words.n) {
        const char *word = words.items[scan.next++];
        if (are_flags_over || *word != '-' || !word[1])
            span_append(parse->arena, *arguments, word);
        else if (g_str_equal(word, "--"))
            are_flags_over = true;
        else if (!(word[1] == '-' ? take_long : take_letters)(&scan, word))
            return false;
    }
    *given = scan.given;
    return true;
}

bool flags_check(const Parse *parse, uint32_t given)
{
    const StepVerb *verb = parse->step->verb;
    uint32_t foreign = given & ~(verb->options | TAKES(NAMESPACE) | TAKES(DRY_RUN));
    for (const Flag *flag = flags; foreign && flag->option != HARMLESS; flag++) {
        if (foreign & 1U << flag->option)
            return parse_fail(parse, "%s has no flag --%s; write %s %s", verb->name, flag->name, verb->name,
                              verb->usage);
    }
    return true;
}

int64_t flags_number(const Step *step, StepOption option, int64_t fallback)
{
    return step->options[option] ? g_ascii_strtoll(step->options[option], NULL, 10) : fallback;
}
