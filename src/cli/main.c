/* Finds the command, parses its flags and runs it. */
#include "base/error.h"
#include "base/spelling.h"
#include "cli/files.h"
#include "cli/help.h"
#include "cli/memory.h"

static const Command help_command;

static const Command *const commands[] = {
    &plan_command, &why_command,  &audit_command,  &capacity_command,    &validate_command, &scheduler_command,
    &up_command,   &down_command, &server_command, &controllers_command, &agent_command,    &version_command,
    &help_command, NULL,
};

/* NULL after printing the error. */
static const Command *find_command(const char *name, Console *console)
{
    if (g_str_equal(name, "--help") || g_str_equal(name, "-h"))
        return &help_command;
    if (g_str_equal(name, "--version"))
        return &version_command;
    Spelling spelling = {.typed = name};
    for (const Command *const *command = commands; *command; command++) {
        if (g_str_equal(name, (*command)->name))
            return *command;
        spelling_consider(&spelling, (*command)->name);
    }
    if (*name == '-')
        console_fail(console, "the command comes before %s: berth COMMAND [flags]", name);
    else if (spelling.best)
        console_fail(console, "unknown command \"%s\"; did you mean %s?", name, spelling.best);
    else
        console_fail(console, "unknown command \"%s\"", name);
    page_line(&console->err, 0, TONE_PLAIN, "Run 'berth --help' for the commands.");
    return NULL;
}

static Status run_help(const Options *options, Console *console)
{
    if (options->arguments.n == 0) {
        help_print_overview(&console->out, commands);
        return STATUS_OK;
    }
    const Command *command = find_command(options->arguments.items[0], console);
    if (!command)
        return STATUS_ERROR;
    help_print_command(&console->out, command);
    return STATUS_OK;
}

static const Command help_command = {
    .name = "help",
    .usage = "[COMMAND]",
    .summary = "Show the help of a command",
    .description = "Lists the commands, or shows the flags and examples of one.",
    .examples = (const Example[]){{"Learn about why", "berth help why"}, {0}},
    .most_arguments = 1,
    .run = run_help,
};

static Status refuse(Console *console, const Command *command, const char *message)
{
    console_fail(console, "%s", message);
    page_line(&console->err, 0, TONE_PLAIN, "Run 'berth %s --help' for its flags and examples.", command->name);
    return STATUS_ERROR;
}

/* A manifest among the arguments is a missing -f, or a shell pattern that gave one -f several names. */
static bool check_arguments(const Command *command, Texts arguments, GError **error)
{
    SPAN_EACH (word, arguments) {
        if ((command->flags & FLAGS_INPUT) && files_has_manifest_extension(*word) &&
            g_file_test(*word, G_FILE_TEST_EXISTS))
            return error_set(error, BERTH_ERROR_USAGE, "unexpected argument \"%s\"; each file needs its own -f", *word);
        if (word == arguments.items + command->most_arguments)
            return error_set(error, BERTH_ERROR_USAGE, "unexpected argument \"%s\"", *word);
    }
    return true;
}

static Status run_command(const Command *command, int argc, char **argv, Console *console)
{
    g_auto(Options) options = {0};
    g_autoptr(GError) error = NULL;
    if (!options_parse(&options, command->flags, command->settings, argc, argv, &error))
        return refuse(console, command, error->message);
    if (options.help) {
        help_print_command(&console->out, command);
        return STATUS_OK;
    }
    if (!check_arguments(command, options.arguments, &error))
        return refuse(console, command, error->message);
    if (!command->keeps_running)
        memory_prepare();
    console->out.wide = console->err.wide = options.format == FORMAT_WIDE;
    return command->run(&options, console);
}

static Status run(int argc, char **argv, Console *console)
{
    if (argc < 2) {
        help_print_overview(&console->err, commands);
        return STATUS_ERROR;
    }
    const Command *command = find_command(argv[1], console);
    return command ? run_command(command, argc - 1, argv + 1, console) : STATUS_ERROR;
}

int main(int argc, char **argv)
{
    Console console = console_open();
    return (int)console_close(&console, run(argc, argv, &console));
}
