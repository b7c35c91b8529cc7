/* berth completion */
#include "cli/command.h"

/* The files of cli/help/shells/. */
extern const char bash_completion[], zsh_completion[], fish_completion[];

static const struct {
    const char *name, *script;
} shells[] = {{"bash", bash_completion}, {"zsh", zsh_completion}, {"fish", fish_completion}};

static Status run(const Options *options, Console *console)
{
    if (options->arguments.n == 0)
        return console_fail(console, "name a shell: bash, zsh or fish");
    const char *name = options->arguments.items[0];
    for (size_t i = 0; i < G_N_ELEMENTS(shells); i++) {
        if (g_str_equal(name, shells[i].name)) {
            g_string_append(console->out.text, shells[i].script);
            return STATUS_OK;
        }
    }
    return console_fail(console, "there is no completion for \"%s\", only for bash, zsh and fish", name);
}

static const Example examples[] = {
    {"Complete in every later fish", "berth completion fish >~/.config/fish/completions/berth.fish"},
    {"Complete in this bash", "source <(berth completion bash)"},
    {"Complete in this zsh, after compinit", "source <(berth completion zsh)"},
    {0},
};

const Command completion_command = {
    .name = "completion",
    .usage = "bash|zsh|fish",
    .summary = "Print a shell's completion script",
    .description = "Prints the script by which a shell completes berth's commands, flags and their values. The script "
                   "asks berth each time, so it stays right after an upgrade. An installed berth has put all three "
                   "where the shells look.",
    .examples = examples,
    .most_arguments = 1,
    .run = run,
};
