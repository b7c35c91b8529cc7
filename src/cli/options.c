#include "cli/options.h"

#include <argp.h>
#include <errno.h>

#include "api/validation/syntax.h"
#include "base/error.h"
#include "base/spelling.h"
#include "plan/limits.h"

enum {
    KEY_CONFIG = FIRST_LONG_KEY,
    KEY_SEED,
    KEY_DO,
    KEY_MAX,
    KEY_SCHEDULER_ONLY,
    KEY_IGNORE,
    KEY_FAIL_ON,
    KEY_LIVE,
    KEY_KUBECONFIG,
    KEY_CONTEXT,
    KEY_REQUEST_TIMEOUT,
    FIRST_SETTING_KEY,
};

static const Flag shared_flags[] = {
    {"filename", "PATH", 'f', FLAGS_INPUT,
     "A YAML or JSON file, a folder of them, or - for standard input. Repeatable: later objects are applied over "
     "earlier ones."},
    {"recursive", NULL, 'R', FLAGS_INPUT, "Read subfolders too."},
    {"live", NULL, KEY_LIVE, FLAGS_LIVE, "Read the kubeconfig's cluster, before any -f. Nothing is written to it."},
    {"kubeconfig", "FILE", KEY_KUBECONFIG, FLAGS_CLUSTER, "In place of $KUBECONFIG or ~/.kube/config."},
    {"context", "NAME", KEY_CONTEXT, FLAGS_CLUSTER, "In place of the kubeconfig's current context."},
    {"request-timeout", "TIME", KEY_REQUEST_TIMEOUT, FLAGS_CLUSTER,
     "How long to wait for each page of a list (default: 90s)."},
    {"namespace", "NAME", 'n', FLAGS_INPUT,
     "The namespace of objects that name none (default: default, or a live cluster's context's)."},
    {"namespace", "NAME", 'n', FLAGS_SNAPSHOT,
     "The one namespace to read, if it may not read them all (default: the context's)."},
    {"config", "FILE", KEY_CONFIG, FLAGS_INPUT, "A KubeSchedulerConfiguration."},
    {"seed", "NUMBER", KEY_SEED, FLAGS_INPUT, "Breaks ties and draws generated names (default: 0)."},
    {"do", "COMMAND", KEY_DO, FLAGS_STEPS,
     "A kubectl command to try once the input has settled, such as 'drain n1'; or 'fail nodes NAME', or 'add nodes "
     "--like NAME --count N'. Repeatable. Nothing is changed but berth's own copy."},
    {"scheduler-only", NULL, KEY_SCHEDULER_ONLY, FLAGS_SETTLING,
     "Run no controller and no node admission: bound pods stay as they are."},
    {"max", "NUMBER", KEY_MAX, FLAGS_CAPACITY, "Stop after this many more replicas (default: 50000)."},
    {"ignore", "RULE|ID", KEY_IGNORE, FLAGS_AUDIT,
     "Set aside the findings of a rule, or one finding. Repeatable, and * stands for any text."},
    {"fail-on", "SEVERITY", KEY_FAIL_ON, FLAGS_AUDIT,
     "The least severity that gives status 1: info (default), warning, error or never."},
    {"output", "FORMAT", 'o', FLAGS_OUTPUT, "table (default), wide, json or yaml; for plan and audit also html."},
};

static const char *const format_names[] = {"table", "wide", "json", "yaml", "html"};

typedef struct {
    Options *options;
    FlagSets sets;
    Flags flags;
    GError **error;
    int next; /* The first word of argv that is not yet understood. */
} Parse;

Flags options_offered(Arena *arena, FlagSets sets, const Setting *const *tables)
{
    Flags flags = {0};
    for (const Flag *flag = shared_flags; flag < shared_flags + G_N_ELEMENTS(shared_flags); flag++) {
        if (flag->set & sets)
            span_append(arena, flags, *flag);
    }
    for (; tables && *tables; tables++) {
        for (const Setting *setting = *tables; setting->name; setting++) {
            int key = setting->letter ? setting->letter : FIRST_SETTING_KEY + (int)flags.n;
            span_append(arena, flags, (Flag){setting->name, setting->value, key, 0, setting->help, setting});
        }
    }
    span_append(arena, flags, (Flag){"help", NULL, 'h', 0, "Show this help."});
    return flags;
}

static Format last_format(FlagSets sets)
{
    return sets & FLAGS_HTML ? FORMAT_HTML : FORMAT_YAML;
}

static const char *fail_on_name(Severity severity)
{
    return severity < SEVERITY_COUNT ? severity_name(severity) : "never";
}

Texts options_choices(Arena *arena, FlagSets sets, const Flag *flag)
{
    Texts choices = {0};
    if (flag->setting) {
        for (const char *const *choice = flag->setting->choices; choice && *choice; choice++)
            span_append(arena, choices, *choice);
    } else if (flag->key == 'o') {
        for (Format format = 0; format <= last_format(sets); format++)
            span_append(arena, choices, format_names[format]);
    } else if (flag->key == KEY_FAIL_ON) {
        for (Severity severity = 0; severity <= SEVERITY_COUNT; severity++)
            span_append(arena, choices, fail_on_name(severity));
    }
    return choices;
}

static const Setting *setting_with_key(Flags flags, int key)
{
    SPAN_EACH (flag, flags) {
        if (flag->key == key)
            return flag->setting;
    }
    return NULL;
}

static bool set_format(Options *options, FlagSets sets, const char *text, GError **error)
{
    Spelling spelling = {.typed = text};
    for (Format i = 0; i <= last_format(sets); i++) {
        if (g_ascii_strcasecmp(text, format_names[i]) == 0) {
            options->format = i;
            return true;
        }
        spelling_consider(&spelling, format_names[i]);
    }
    return error_set(error, BERTH_ERROR_USAGE, "unknown output format \"%s\": -o takes table, wide, json%s%s", text,
                     sets & FLAGS_HTML ? ", yaml or html" : " or yaml",
                     spelling.best ? arena_printf(&options->arena, "; did you mean %s?", spelling.best) : "");
}

static bool set_seed(Options *options, const char *text, GError **error)
{
    return g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, &options->seed, NULL) ||
           error_set(error, BERTH_ERROR_USAGE, "--seed takes a whole number from 0 to 2^64-1, not \"%s\"", text);
}

static bool set_max(Options *options, const char *text, GError **error)
{
    return g_ascii_string_to_signed(text, 10, 1, MAX_PODS, &options->max, NULL) ||
           error_set(error, BERTH_ERROR_USAGE, "--max takes a whole number from 1 to %d, not \"%s\"", MAX_PODS, text);
}

/* kubectl takes a bare number for seconds. */
static bool set_request_timeout(Options *options, const char *text, GError **error)
{
    bool is_bare = !text[strspn(text, G_CSET_DIGITS)];
    const char *duration = is_bare ? arena_printf(&options->arena, "%ss", text) : text;
    return (duration_parse(duration, &options->request_timeout) && options->request_timeout >= 0) ||
           error_set(error, BERTH_ERROR_USAGE, "--request-timeout takes a duration such as 30s or 2m, not \"%s\"",
                     text);
}

/* An empty one is the same as none, as for kubectl. */
static bool set_namespace(Options *options, const char *text, GError **error)
{
    if (*text && syntax_dns_label(text))
        return error_set(error, BERTH_ERROR_USAGE,
                         "-n takes a namespace (up to 63 lower-case letters, digits and inner hyphens), not \"%s\"",
                         text);
    options->namespace = *text ? text : NULL;
    return true;
}

/* kubectl splits at commas. A file that has one in its name is spared. */
static bool add_files(Options *options, const char *text, GError **error)
{
    const char *separators = g_file_test(text, G_FILE_TEST_EXISTS) ? "" : ",";
    do {
        size_t length = strcspn(text, separators);
        if (length == 0)
            return error_set(error, BERTH_ERROR_USAGE, "-f was given an empty file name");
        span_append(&options->arena, options->files, arena_strndup(&options->arena, text, length));
        text += length;
    } while (*text++);
    return true;
}

static bool add_ignored(Options *options, const char *text, GError **error)
{
    do {
        const char *pattern = arena_strndup(&options->arena, text, strcspn(text, ","));
        if (!audit_check_ignore(pattern, error)) {
            g_prefix_error(error, "--ignore: ");
            return false;
        }
        span_append(&options->arena, options->ignore, pattern);
        text += strlen(pattern);
    } while (*text++);
    return true;
}

static bool set_fail_on(Options *options, const char *text, GError **error)
{
    for (Severity severity = 0; severity <= SEVERITY_COUNT; severity++) {
        if (g_ascii_strcasecmp(text, fail_on_name(severity)) == 0) {
            options->fail_on = severity;
            return true;
        }
    }
    return error_set(error, BERTH_ERROR_USAGE, "--fail-on takes info, warning, error or never, not \"%s\"", text);
}

static bool set_flag(Options *options, FlagSets sets, int key, const char *text, GError **error)
{
    switch (key) {
    case 'f':
        return add_files(options, text, error);
    case 'n':
        return set_namespace(options, text, error);
    case 'o':
        return set_format(options, sets, text, error);
    case KEY_MAX:
        return set_max(options, text, error);
    case KEY_IGNORE:
        return add_ignored(options, text, error);
    case KEY_FAIL_ON:
        return set_fail_on(options, text, error);
    case KEY_SEED:
        return set_seed(options, text, error);
    case KEY_DO:
        span_append(&options->arena, options->steps, text);
        return true;
    case KEY_CONFIG:
        options->config = *text ? text : NULL;
        return true;
    case KEY_KUBECONFIG:
        options->kubeconfig = *text ? text : NULL;
        return true;
    case KEY_CONTEXT:
        options->context = *text ? text : NULL;
        return true;
    case KEY_REQUEST_TIMEOUT:
        return set_request_timeout(options, text, error);
    default:
        g_assert_not_reached();
    }
}

static error_t on_key(int key, char *text, struct argp_state *state)
{
    Parse *parse = state->input;
    Options *options = parse->options;
    bool is_valid = true;
    const Setting *setting = setting_with_key(parse->flags, key);
    if (key != ARGP_KEY_ARG && text && *text == '=' && text != state->argv[state->next - 1])
        text++; /* argp reads -o=yaml as the value "=yaml". */
    if (key == ARGP_KEY_ARG)
        span_append(&options->arena, options->arguments, text);
    else if (setting)
        is_valid = settings_add(&options->arena, &options->settings, setting, text, parse->error);
    else if (key == 'R')
        is_valid = switch_parse(&options->recursive, "recursive", text, parse->error);
    else if (key == KEY_SCHEDULER_ONLY)
        is_valid = switch_parse(&options->scheduler_only, "scheduler-only", text, parse->error);
    else if (key == KEY_LIVE)
        is_valid = switch_parse(&options->wants_live, "live", text, parse->error);
    else if (key == 'h')
        is_valid = switch_parse(&options->help, "help", text, parse->error);
    else if (text)
        is_valid = set_flag(options, parse->sets, key, text, parse->error);
    else
        return ARGP_ERR_UNKNOWN;
    parse->next = state->next;
    return is_valid ? 0 : EINVAL;
}

static const struct argp_option *argp_options(Arena *arena, Flags flags)
{
    struct argp_option *table = arena_new(arena, struct argp_option, 2 * flags.n + 1), *next = table;
    SPAN_EACH (flag, flags) {
        /* Of two entries with one letter the first counts: -Rf DIR takes no value, while --recursive=true does. */
        if (!flag->value && flag_has_letter(flag))
            *next++ = (struct argp_option){.key = flag->key};
        *next++ = (struct argp_option){flag->name, flag->key, "VALUE", flag->value ? 0 : OPTION_ARG_OPTIONAL};
    }
    return table;
}

static bool names_flag(const char *word, const Flag *flag)
{
    if (g_str_has_prefix(word, "--"))
        return g_str_equal(word + 2, flag->name);
    return word[1 + strspn(word + 1, "Rh")] == flag->key;
}

/* argp says only that it failed, and its own messages suggest nothing. */
static bool explain_refusal(const char *command, const char *word, Flags flags, GError **error)
{
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    Spelling spelling = {.typed = name + strspn(name, "-")};
    SPAN_EACH (flag, flags) {
        if (flag->value && names_flag(name, flag))
            return error_set(error, BERTH_ERROR_USAGE, "%s needs a value: %s %s", name, name, flag->value);
        spelling_consider(&spelling, flag->name);
    }
    if (spelling.best)
        return error_set(error, BERTH_ERROR_USAGE, "%s has no flag %s; did you mean --%s?", command, name,
                         spelling.best);
    return error_set(error, BERTH_ERROR_USAGE, "%s has no flag %s", command, name);
}

bool options_parse(Options *options, FlagSets sets, const Setting *const *tables, int argc, char **argv, GError **error)
{
    Parse parse = {options, sets, options_offered(&options->arena, sets, tables), error, .next = 1};
    struct argp argp = {argp_options(&options->arena, parse.flags), on_key};
    if (argp_parse(&argp, argc, argv, ARGP_SILENT | ARGP_IN_ORDER, NULL, &parse) == 0)
        return true;
    return !*error && explain_refusal(argv[0], argv[MIN(parse.next, argc - 1)], parse.flags, error);
}

void options_clear(Options *options)
{
    arena_clear(&options->arena);
}

const char *options_name(const Options *options, Arena *arena)
{
    Texts arguments = options->arguments;
    if (arguments.n == 2)
        return arena_printf(arena, "%s/%s", arguments.items[0], arguments.items[1]);
    return arguments.n ? arguments.items[0] : NULL;
}

bool options_read_stdin(const Options *options)
{
    SPAN_EACH (file, options->files) {
        if (g_str_equal(*file, "-"))
            return true;
    }
    return g_strcmp0(options->config, "-") == 0;
}

static const char *flag_with(Arena *arena, const char *flag, const char *value)
{
    return value ? arena_printf(arena, " %s %s", flag, text_shell_word(arena, value)) : "";
}

const char *options_repeat_for_kubectl(const Options *options, Arena *arena)
{
    return arena_printf(arena, "%s%s", flag_with(arena, "--kubeconfig", options->kubeconfig),
                        flag_with(arena, "--context", options->context));
}

const char *options_repeat(const Options *options, Arena *arena)
{
    g_autoptr(GString) words = g_string_new(options->live ? " --live" : "");
    g_string_append(words, options_repeat_for_kubectl(options, arena));
    g_string_append(words, options->recursive ? " -R" : "");
    SPAN_EACH (file, options->files)
        g_string_append_printf(words, " -f %s", text_shell_word(arena, *file));
    g_string_append(words, flag_with(arena, "-n", options->namespace));
    g_string_append(words, flag_with(arena, "--config", options->config));
    if (options->seed)
        g_string_append_printf(words, " --seed %" G_GUINT64_FORMAT, options->seed);
    SPAN_EACH (step, options->steps)
        g_string_append_printf(words, " --do %s", text_shell_word(arena, *step));
    if (options->scheduler_only)
        g_string_append(words, " --scheduler-only");
    return arena_strdup(arena, words->str);
}
