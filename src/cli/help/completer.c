#include "cli/help/completer.h"

/* What the shell adds. The numbers are kubectl's. */
typedef enum { OFFER_FILES = 0, OFFER_NOTHING = 4, OFFER_FOLDERS = 16 } Directive;

typedef struct {
    GString *out;
    const Command *const *commands;
    const Command *command;
    Flags flags;
    const char *typed; /* How every candidate starts. */
    Arena arena;
} Completer;

/* A description is cut to its first sentence. It may be NULL. */
static void offer(Completer *completer, const char *word, const char *description)
{
    if (!g_str_has_prefix(word, completer->typed))
        return;
    g_string_append(completer->out, word);
    if (description) {
        const char *stop = strstr(description, ". ");
        int length = stop ? (int)(stop + 1 - description) : (int)strlen(description);
        g_string_append_printf(completer->out, "\t%.*s", length, description);
    }
    g_string_append_c(completer->out, '\n');
}

static Directive offer_commands(Completer *completer)
{
    for (const Command *const *command = completer->commands; *command; command++)
        offer(completer, (*command)->name, (*command)->summary);
    return OFFER_NOTHING;
}

static Directive offer_flags(Completer *completer)
{
    SPAN_EACH (flag, completer->flags) {
        if (!flag->help)
            continue;
        offer(completer, arena_printf(&completer->arena, "--%s", flag->name), flag->help);
        if (flag_has_letter(flag))
            offer(completer, arena_printf(&completer->arena, "-%c", flag->key), flag->help);
    }
    return OFFER_NOTHING;
}

/* By what the help calls a value. */
static Directive directive_for(const char *placeholder)
{
    static const char *const files[] = {"FILE", "PATH", "ARCHIVE", NULL};
    if (g_strv_contains(files, placeholder))
        return OFFER_FILES;
    return g_str_equal(placeholder, "DIR") ? OFFER_FOLDERS : OFFER_NOTHING;
}

static Directive offer_values(Completer *completer, const Flag *flag)
{
    if (!flag->value) {
        offer(completer, "true", NULL);
        offer(completer, "false", NULL);
        return OFFER_NOTHING;
    }
    Texts choices = options_choices(&completer->arena, completer->command->flags, flag);
    SPAN_EACH (choice, choices)
        offer(completer, *choice, NULL);
    return directive_for(flag->value);
}

/* Reads the usage up to its flags. In "load|pause ARCHIVE... [flags]" a verb comes first, and then files. */
static Directive offer_arguments(Completer *completer, size_t n_given)
{
    const char *usage = completer->command->usage;
    if (n_given >= completer->command->most_arguments)
        return OFFER_NOTHING;
    g_auto(GStrv) words = g_strsplit_set(arena_strndup(&completer->arena, usage, strcspn(usage, "-")), " |[].", -1);
    bool wants_verb = n_given == 0 && g_ascii_islower(*usage);
    for (char **word = words; *word; word++) {
        if (wants_verb && g_ascii_islower(**word) && !g_str_equal(*word, "flags"))
            offer(completer, *word, NULL);
        else if (g_str_equal(*word, "COMMAND"))
            return offer_commands(completer);
        else if (!wants_verb && directive_for(*word) != OFFER_NOTHING)
            return directive_for(*word);
    }
    return OFFER_NOTHING;
}

static const Flag *flag_with_letter(Flags flags, char letter)
{
    SPAN_EACH (flag, flags) {
        if (flag->key == letter)
            return flag;
    }
    return NULL;
}

/* The flag that the first length bytes of word end with: --output, -o or the f of -Rf. NULL for -oyaml. */
static const Flag *find_flag(Flags flags, const char *word, size_t length)
{
    if (!g_str_has_prefix(word, "--")) {
        for (size_t i = 1; i < length; i++) {
            const Flag *flag = flag_with_letter(flags, word[i]);
            if (!flag || flag->value || i == length - 1)
                return i == length - 1 ? flag : NULL;
        }
        return NULL;
    }
    SPAN_EACH (flag, flags) {
        if (length == 2 + strlen(flag->name) && g_str_has_prefix(word + 2, flag->name))
            return flag;
    }
    return NULL;
}

/* words are those between the command and the cursor. */
static Directive offer_after(Completer *completer, Texts words)
{
    const Flag *waiting = NULL; /* For its value. */
    bool takes_flags = true;
    size_t n_arguments = 0;
    SPAN_EACH (word, words) {
        if (waiting) {
            waiting = NULL;
        } else if (!takes_flags || **word != '-' || g_str_equal(*word, "-")) {
            n_arguments++;
        } else {
            const Flag *flag = find_flag(completer->flags, *word, strlen(*word));
            waiting = flag && flag->value ? flag : NULL;
            takes_flags = !g_str_equal(*word, "--");
        }
    }
    if (waiting)
        return offer_values(completer, waiting);
    const char *typed = completer->typed, *equals = strchr(typed, '=');
    if (!takes_flags || *typed != '-')
        return offer_arguments(completer, n_arguments);
    if (!equals)
        return offer_flags(completer);
    const Flag *flag = find_flag(completer->flags, typed, (size_t)(equals - typed));
    completer->typed = equals + 1;
    return flag ? offer_values(completer, flag) : OFFER_NOTHING;
}

static Directive offer_all(Completer *completer, Texts words)
{
    if (words.n == 1)
        return offer_commands(completer);
    const Command *const *command = completer->commands;
    while (*command && !g_str_equal((*command)->name, words.items[0]))
        command++;
    if (!*command)
        return OFFER_NOTHING;
    completer->command = *command;
    completer->flags = options_offered(&completer->arena, (*command)->flags, (*command)->settings);
    return offer_after(completer, (Texts){words.items + 1, words.n - 2});
}

void completer_answer(GString *out, const Command *const *commands, Texts words)
{
    Completer completer = {out, commands, .typed = words.items[words.n - 1]};
    g_string_append_printf(out, ":%d\n", offer_all(&completer, words));
    arena_clear(&completer.arena);
}
