#include "cli/help/manual.h"

#include "cli/help/help.h"

typedef struct {
    const char *term, *meaning;
} Entry;

static const Entry statuses[] = {
    {"0", "All is well."},
    {"1", "The answer is bad news, such as a Pending pod, a blocked step or a finding."},
    {"2", "Bad input or usage, or a server cannot start."},
    {0},
};

static const Entry variables[] = {
    {"KUBECONFIG", "The files that say how to reach a cluster, in place of ~/.kube/config."},
    {"NO_COLOR", "If it is set, a terminal gets no colour."},
    {"XDG_DATA_HOME", "Holds the default data folder, in place of ~/.local/share."},
    {0},
};

/* Left alone, roff would set these as typographer's marks, which no shell takes. */
static const char *const escapes[128] = {
    ['\\'] = "\\e", ['-'] = "\\-", ['\''] = "\\(aq", ['"'] = "\\(dq", ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",
};

static void put_text(GString *out, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '.' && out->str[out->len - 1] == '\n')
            g_string_append(out, "\\&"); /* Or it would start a request. */
        if (*c < G_N_ELEMENTS(escapes) && escapes[*c])
            g_string_append(out, escapes[*c]);
        else
            g_string_append_c(out, (char)*c);
    }
}

/* Roff as it is, and then text to the end of the line. */
static void put_line(GString *out, const char *roff, const char *text)
{
    g_string_append(out, roff);
    put_text(out, text);
    g_string_append_c(out, '\n');
}

static void put_entry(GString *out, const char *term, const char *meaning)
{
    put_line(out, ".TP\n.B ", term);
    put_line(out, "", meaning);
}

static void put_section(GString *out, const char *heading, const Entry *entries)
{
    put_line(out, ".SH ", heading);
    for (const Entry *entry = entries; entry->term; entry++)
        put_entry(out, entry->term, entry->meaning);
}

static void put_flag(GString *out, const Flag *flag)
{
    g_string_append(out, ".TP\n");
    if (flag_has_letter(flag))
        g_string_append_printf(out, "\\fB\\-%c\\fR, ", flag->key);
    g_string_append(out, "\\fB\\-\\-");
    put_text(out, flag->name);
    if (flag->value) {
        g_string_append(out, " \\fI");
        put_text(out, flag->value);
    }
    put_line(out, "\\fR\n", flag->help);
}

static void put_example(GString *out, const Example *example)
{
    put_line(out, ".PP\n.RS 2\n# ", example->purpose);
    g_auto(GStrv) lines = g_strsplit(example->command, "\n", -1);
    for (char **line = lines; *line; line++)
        put_line(out, ".br\n.B ", *line);
    g_string_append(out, ".RE\n");
}

static void put_command(GString *out, const Command *command)
{
    put_line(out, ".SS berth ", command->name);
    put_line(out, ".B berth ", command->name);
    put_line(out, "", command->usage);
    g_auto(GStrv) paragraphs = g_strsplit(command->description, "\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++)
        put_line(out, ".PP\n", *paragraph);
    for (const Example *example = command->examples; example->command; example++)
        put_example(out, example);
    g_auto(Arena) arena = {0};
    Flags flags = options_offered(&arena, command->flags, command->settings);
    SPAN_EACH (flag, flags) {
        if (flag->help)
            put_flag(out, flag);
    }
}

void manual_write(GString *out, const Command *const *commands)
{
    g_string_append(out, ".TH BERTH 1 \"\" \"berth " BERTH_VERSION "\"\n.nh\n.ad l\n");
    put_line(out, ".SH NAME\n", "berth - plan, explain and run the scheduling of Kubernetes pods");
    put_line(out, ".SH SYNOPSIS\n.B berth\n", "COMMAND [flags]");
    put_line(out, ".br\n.B kubectl berth\n", "COMMAND [flags]");
    put_line(out, ".SH DESCRIPTION\n", HELP_PURPOSE);
    put_line(out, "",
             "It follows Kubernetes " KUBERNETES_VERSION ", and can also schedule a real cluster, or be one. "
             "As a plugin of kubectl it reads the kubeconfig's cluster, as with --live.");
    for (const Command *const *command = commands; *command; command++)
        put_entry(out, (*command)->name, (*command)->summary);
    put_line(out, ".SH ", "COMMANDS");
    for (const Command *const *command = commands; *command; command++)
        put_command(out, *command);
    put_section(out, "EXIT STATUS", statuses);
    put_section(out, "ENVIRONMENT", variables);
    put_line(out, ".SH SEE ALSO\n.BR kubectl (1)\n.PP\n",
             "The guides and the reference are in share/doc/berth, under /usr or wherever berth is installed.");
}
