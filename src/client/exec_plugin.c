#include "client/exec_plugin.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "doc/input_limits.h"
#include "doc/reader.h"
#include "doc/writer.h"
#include "net/process.h"

/* Long enough to sign in with a browser. */
#define PATIENCE (300 * INSTANT_SECOND)

struct PluginRun {
    const ExecPlugin *plugin;
    PluginHandler *on_result;
    void *context;
    Process *process;     /* NULL once it has ended. */
    struct event *output; /* NULL once it is closed. */
    GString *printed;
    Timer *timer; /* Concludes the run: at its deadline, or sooner. */
    const char *failure;
    Arena arena;
};

G_GNUC_PRINTF(2, 3)
static void fail(PluginRun *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *what = arena_vprintf(&run->arena, format, arguments);
    va_end(arguments);
    if (!run->failure)
        run->failure = arena_printf(&run->arena, "the credential plugin %s %s", run->plugin->arguments.items[0], what);
}

static void close_output(PluginRun *run)
{
    if (!run->output)
        return;
    int fd = event_get_fd(run->output);
    g_clear_pointer(&run->output, event_free);
    close(fd);
}

static void stop(PluginRun *run)
{
    close_output(run);
    process_end(g_steal_pointer(&run->process), SIGKILL);
}

static const char *text_or_null(const Value *map, const char *key)
{
    const char *text = value_text_at(map, key);
    return *text ? text : NULL;
}

static PluginResult read_result(PluginRun *run)
{
    const Value *printed = reader_parse(&run->arena, run->printed->str, NULL), *status = value_get(printed, "status");
    PluginResult result = {
        .token = text_or_null(status, "token"),
        .certificate = text_or_null(status, "clientCertificateData"),
        .key = text_or_null(status, "clientKeyData"),
        .expires = INSTANT_NEVER,
    };
    const Value *expires = value_get(status, "expirationTimestamp");
    if (!value_text_is(value_get(printed, "kind"), "ExecCredential"))
        fail(run, "printed no ExecCredential");
    else if (!value_text_is(value_get(printed, "apiVersion"), run->plugin->api_version))
        fail(run, "printed another apiVersion than the kubeconfig's %s", run->plugin->api_version);
    else if (!result.certificate != !result.key)
        fail(run, "gave only one of a certificate and its key");
    else if (!result.token && !result.certificate)
        fail(run, "gave neither a token nor a certificate");
    else if (result.token && !access_fits_header(result.token))
        fail(run, "gave a token with a line break or another control character");
    else if (expires && !instant_parse(value_text(expires), &result.expires))
        fail(run, "gave an expirationTimestamp that is no time");
    return result;
}

static void conclude(void *context)
{
    PluginRun *run = context;
    if (run->output || run->process)
        fail(run, "gave no answer in %d minutes", (int)(PATIENCE / INSTANT_SECOND / 60));
    stop(run);
    PluginResult result = read_result(run);
    run->on_result(run->context, run->failure ? &(PluginResult){run->failure} : &result);
}

static void conclude_if_over(PluginRun *run)
{
    if (run->failure || (!run->output && !run->process))
        timer_soon(run->timer);
}

static void on_ended(void *context, int status, G_GNUC_UNUSED const char *output)
{
    PluginRun *run = context;
    run->process = NULL;
    if (WIFSIGNALED(status))
        fail(run, "was ended by signal %d", WTERMSIG(status));
    else if (WEXITSTATUS(status) != 0)
        fail(run, "failed with exit status %d", WEXITSTATUS(status));
    conclude_if_over(run);
}

static void on_output(int fd, G_GNUC_UNUSED short what, void *context)
{
    PluginRun *run = context;
    char buffer[4096];
    ssize_t count = read(fd, buffer, sizeof buffer);
    if (count < 0 && errno == EINTR)
        return;
    if (count > 0)
        g_string_append_len(run->printed, buffer, count);
    if (run->printed->len > MEBIBYTE)
        fail(run, "printed more than a mebibyte");
    if (count <= 0 || run->failure) {
        close_output(run);
        conclude_if_over(run);
    }
}

static GStrv make_environment(PluginRun *run, bool is_interactive)
{
    Arena *arena = &run->arena;
    Value *info = value_new(arena, VALUE_MAP);
    value_set_text(arena, info, "kind", "ExecCredential");
    value_set_text(arena, info, "apiVersion", run->plugin->api_version);
    Value *spec = value_ensure(arena, info, "spec", VALUE_MAP);
    if (run->plugin->cluster)
        value_set(spec, "cluster", value_alias(arena, run->plugin->cluster));
    value_set_bool(arena, spec, "interactive", is_interactive);
    g_autoptr(GString) json = g_string_new(NULL);
    writer_json(json, info, JSON_COMPACT);
    GStrv environment = g_get_environ();
    SPAN_EACH (variable, run->plugin->environment)
        environment = g_environ_setenv(environment, variable->name, variable->value, true);
    return g_environ_setenv(environment, "KUBERNETES_EXEC_INFO", json->str, true);
}

/* Its output goes to a pipe, not to a file: one that never stops printing must be noticed. */
static void launch(PluginRun *run, Loop *loop, const char *const *arguments, bool is_interactive)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        fail(run, "cannot be run: %s", g_strerror(errno));
        return;
    }
    run->output = event_new(loop_base(loop), ends[0], EV_READ | EV_PERSIST, on_output, run);
    event_add(run->output, NULL);
    g_auto(GStrv) environment = make_environment(run, is_interactive);
    g_autoptr(GError) error = NULL;
    Launch how = {arguments, (const char *const *)environment, .output = ends[1], .shares_input = is_interactive};
    run->process = process_start(loop, how, on_ended, run, &error);
    close(ends[1]);
    if (!run->process)
        fail(run, "cannot be run: %s", error->message);
}

static void start(PluginRun *run, Loop *loop)
{
    const ExecPlugin *plugin = run->plugin;
    bool is_interactive = plugin->prompting != PROMPTS_NEVER && plugin->may_use_stdin && isatty(STDIN_FILENO);
    if (plugin->prompting == PROMPTS_ALWAYS && !is_interactive) {
        fail(run, "must ask questions, but standard input is %s", plugin->may_use_stdin ? "no terminal" : "in use");
        return;
    }
    g_autofree char *program = g_find_program_in_path(plugin->arguments.items[0]);
    if (!program) {
        const char *hint = plugin->install_hint;
        fail(run, "is not installed, or not executable%s%s", hint ? ": " : "", hint ? hint : "");
        return;
    }
    const char **arguments = arena_new(&run->arena, const char *, plugin->arguments.n + 1);
    memcpy(arguments, plugin->arguments.items, plugin->arguments.n * sizeof *arguments);
    arguments[0] = program;
    launch(run, loop, arguments, is_interactive);
}

PluginRun *plugin_run_new(Loop *loop, const ExecPlugin *plugin, PluginHandler *on_result, void *context)
{
    PluginRun *run = g_new(PluginRun, 1);
    *run = (PluginRun){plugin, on_result, context, .printed = g_string_new(NULL)};
    run->timer = timer_new(loop, conclude, run);
    start(run, loop);
    timer_start(run->timer, run->failure ? 0 : PATIENCE);
    return run;
}

void plugin_run_free(PluginRun *run)
{
    if (!run)
        return;
    stop(run);
    timer_free(run->timer);
    g_string_free(run->printed, true);
    arena_clear(&run->arena);
    g_free(run);
}
