/* Finds the command, parses its flags and runs it. */
#include "base/error.h"
#include "base/spelling.h"
#include "cli/help/completer.h"
#include "cli/help/help.h"
#include "cli/help/manual.h"
#include "cli/input/files.h"
#include "cli/input/live.h"
#include "cli/late_libraries.h"
#include "cli/memory.h"
#include "fleet/keeper.h"

#define PLUGIN_NAME "kubectl-berth"
#define PLUGIN_COMPLETER_NAME "kubectl_complete-berth"

static const Command help_command;

static const Command *const commands[] = {
    &plan_command,      &why_command,        &audit_command,
    &capacity_command,  &validate_command,   &snapshot_command,
    &scheduler_command, &up_command,         &down_command,
    &image_command,     &server_command,     &controllers_command,
    &agent_command,     &backup_command,     &restore_command,
    &token_command,     &kubeconfig_command, &completion_command,
    &version_command,   &help_command,       NULL,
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
    if (settings_switch(options->settings, "man", false)) {
        manual_write(console->out.text, commands);
        return STATUS_OK;
    }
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

static const Setting help_settings[] = {
    {"man", NULL, "Print the help of all commands as a man page.", SETTING_SWITCH},
    {0},
};

static const Command help_command = {
    .name = "help",
    .usage = "[COMMAND]",
    .summary = "Show the help of a command",
    .description = "Lists the commands, or shows the flags and examples of one.",
    .examples =
        (const Example[]){{"Learn about why", "berth help why"}, {"Read it all", "berth help --man | man -l -"}, {0}},
    .settings = (const Setting *const[]){help_settings, NULL},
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
        if (word < arguments.items + command->most_arguments)
            continue;
        bool is_folder = (command->flags & FLAGS_INPUT) && g_file_test(*word, G_FILE_TEST_IS_DIR);
        return error_set(error, BERTH_ERROR_USAGE, "unexpected argument \"%s\"%s", *word,
                         is_folder ? "; a folder needs -f before it" : "");
    }
    return true;
}

static bool check_cluster_flags(const Options *options, GError **error)
{
    const char *flag = options->kubeconfig ? "--kubeconfig" : options->context ? "--context" : NULL;
    return options->wants_live || !flag || error_set(error, BERTH_ERROR_USAGE, "%s has no effect without --live", flag);
}

static Status run_command(const Command *command, bool is_plugin, int argc, char **argv, Console *console)
{
    bool is_live = (command->flags & FLAGS_LIVE) ? is_plugin : command->flags & FLAGS_CLUSTER;
    g_auto(Options) options = {.wants_live = is_live};
    g_autoptr(GError) error = NULL;
    if (!options_parse(&options, command->flags, command->settings, argc, argv, &error))
        return refuse(console, command, error->message);
    if (options.help) {
        help_print_command(&console->out, command);
        return STATUS_OK;
    }
    if (!check_arguments(command, options.arguments, &error) || !check_cluster_flags(&options, &error))
        return refuse(console, command, error->message);
    bool only_reads_files = (command->flags & FLAGS_INPUT) && !options.wants_live;
    if (!only_reads_files && !late_libraries_load(&error))
        return console_fail(console, "%s", error->message);
    g_autoptr(Live) live = options.wants_live ? live_new(&options, &error) : NULL;
    options.live = live;
    if (error)
        return console_fail(console, "%s", error->message);
    if (!command->keeps_running)
        memory_prepare();
    console->out.wide = console->err.wide = options.format == FORMAT_WIDE;
    return command->run(&options, console);
}

/* How many words a flag takes that kubectl's users put before the command. 0 for any other word. */
static int length_of_kubectl_flag(const char *word)
{
    static const char *const flags[] = {"-n", "--namespace", "--context", "--kubeconfig", "--request-timeout", NULL};
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    return !g_strv_contains(flags, name) ? 0 : strchr(word, '=') ? 1 : 2;
}

static void move_command_to_front(int argc, char **argv)
{
    int place = 1;
    while (place < argc && length_of_kubectl_flag(argv[place]))
        place += length_of_kubectl_flag(argv[place]);
    if (place >= argc)
        return;
    char *command = argv[place];
    memmove(argv + 2, argv + 1, (size_t)(place - 1) * sizeof *argv);
    argv[1] = command;
}

/* argv[0] is skipped. The last word is the one under the cursor, and so stays last. */
static Status complete(int argc, char **argv, bool is_plugin, Console *console)
{
    if (is_plugin)
        move_command_to_front(argc - 1, argv);
    completer_answer(console->out.text, commands, (Texts){(const char **)argv + 1, (size_t)argc - 1});
    return STATUS_OK;
}

static Status run(int argc, char **argv, Console *console)
{
    if (argc < 2) {
        help_print_overview(&console->err, commands);
        return STATUS_ERROR;
    }
    g_autofree char *program = g_path_get_basename(argv[0]);
    if (g_str_equal(program, PLUGIN_COMPLETER_NAME))
        return complete(argc, argv, true, console);
    if (argc > 2 && g_str_equal(argv[1], COMPLETER_COMMAND))
        return complete(argc - 1, argv + 1, false, console);
    bool is_plugin = g_str_equal(program, PLUGIN_NAME);
    if (is_plugin)
        move_command_to_front(argc, argv);
    const Command *command = find_command(argv[1], console);
    return command ? run_command(command, is_plugin, argc - 1, argv + 1, console) : STATUS_ERROR;
}

static int run_keeper(char **argv)
{
    g_autoptr(GError) error = NULL;
    if (late_libraries_load(&error))
        return keeper_run(argv[2], (const char *const *)argv + 3);
    g_printerr("%s\n", error->message);
    return STATUS_ERROR;
}

int main(int argc, char **argv)
{
    if (argc > 3 && g_str_equal(argv[1], KEEPER_COMMAND))
        return run_keeper(argv);
    Console console = console_open();
    return (int)console_close(&console, run(argc, argv, &console));
}
