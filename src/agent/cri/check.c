/* Probes and hooks: a command in the container, or a request to it. */
#include "agent/cri/state.h"
#include "doc/writer.h"
#include "net/log.h"

enum {
    PROBE_TRIES = 3, /* Of a command that cannot be run at all. */
    LONGEST_OUTPUT = 10 << 10,
};

void cri_check_cancel(CriCheck *check)
{
    grpc_cancel(check->exec);
    prober_cancel(check->request);
    recipe_unref(check->recipe);
    *check = (CriCheck){0};
}

static bool is_hook(const CriCheck *check)
{
    return check->news.kind == NEWS_HOOKED;
}

static void conclude(CriCheck *check, Result result, const char *output)
{
    const CriSlot *container = check->container;
    News news = check->news;
    news.container = container->index;
    news.result = result;
    news.message = output;
    if (is_hook(check) && result != RESULT_SUCCESS)
        log_warning("a container's hook has failed", "uid", container->pod->uid, "container",
                    cri_container_recipe(container)->name, "error", output);
    cri_check_cancel(check);
    cri_pod_tell(container->pod, news);
}

static void on_outcome(void *context, const ProbeOutcome *outcome)
{
    CriCheck *check = context;
    check->request = NULL;
    check->news.reason = outcome->is_warning ? "ProbeWarning" : outcome->was_cut_short ? "failure" : NULL;
    conclude(check, outcome->result, outcome->output);
}

/* NULL-terminated. Only a probe's words may name variables. */
static char **command_of(const CriCheck *check, Arena *arena)
{
    const Value *command = value_at(check->action, "exec.command");
    char **words = arena_new(arena, char *, value_count(command) + 1), **next = words;
    const Value *spec = cri_container_recipe(check->container)->spec;
    VALUE_EACH (word, command)
        *next++ = (char *)(is_hook(check) ? value_text(word) : setup_expand_for_probe(spec, value_text(word), arena));
    return words;
}

static const char *output_of(const Runtime__V1__ExecSyncResponse *answer, Arena *arena)
{
    const ProtobufCBinaryData streams[] = {answer->stdout, answer->stderr};
    g_autoptr(GString) output = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++)
        g_string_append_len(output, (char *)streams[i].data, (gssize)MIN(streams[i].len, LONGEST_OUTPUT - output->len));
    g_autofree char *text = g_utf8_make_valid(output->str, (gssize)output->len);
    return arena_strdup(arena, text);
}

static void run_command(CriCheck *check);

static void on_command_ended(void *context, const GrpcResult *result)
{
    CriCheck *check = context;
    const Runtime__V1__ExecSyncResponse *answer = result->answer;
    g_auto(Arena) arena = {0};
    check->exec = NULL;
    if (answer) {
        conclude(check, answer->exit_code ? RESULT_FAILURE : RESULT_SUCCESS, output_of(answer, &arena));
    } else if (result->code == GRPC_DEADLINE_EXCEEDED) {
        g_autofree char *command = g_strjoinv(" ", command_of(check, &arena));
        g_autoptr(GString) output = g_string_new("command timed out: ");
        writer_json(output, value_new_text(&arena, command), JSON_COMPACT);
        g_string_append_printf(output, " timed out after %s", duration_format(&arena, check->timeout));
        conclude(check, RESULT_FAILURE, output->str);
    } else if (!is_hook(check) && ++check->n_tries < PROBE_TRIES) {
        run_command(check);
    } else {
        conclude(check, RESULT_UNKNOWN, grpc_describe(&arena, result));
    }
}

/* The runtime counts the timeout from the command's start, so a node that is slow to start one fails no probe. */
static void run_command(CriCheck *check)
{
    g_auto(Arena) arena = {0};
    Runtime__V1__ExecSyncRequest exec = RUNTIME__V1__EXEC_SYNC_REQUEST__INIT;
    exec.container_id = check->container->last.id;
    exec.cmd = command_of(check, &arena);
    exec.n_cmd = g_strv_length(exec.cmd);
    exec.timeout = check->timeout / INSTANT_SECOND;
    GrpcRequest request = {CRI_RUNTIME("ExecSync"), &exec, &runtime__v1__exec_sync_response__descriptor,
                           check->timeout ? check->timeout + CALL_TIMEOUT : 0};
    check->exec = grpc_call(check->container->pod->cri->channel, &request, on_command_ended, check);
}

static void begin(CriCheck *check, CriSlot *container, News news, const Value *action, Duration timeout)
{
    const CriPod *pod = container->pod;
    cri_check_cancel(check);
    if (container->step != RUN_LIVE)
        return;
    *check = (CriCheck){container, news, action, recipe_ref(pod->recipe), timeout};
    if (value_get(action, "exec")) {
        run_command(check);
    } else if (is_hook(check) && !value_get(action, "httpGet")) {
        conclude(check, RESULT_FAILURE, "a hook can only be exec, httpGet or sleep");
    } else {
        ProbeRequest request = {action, cri_container_recipe(container)->spec,
                                pod->recipe->has_host_network ? pod->cri->node_ip : pod->ip, timeout, is_hook(check)};
        check->request = prober_start(pod->cri->loop, &request, on_outcome, check);
    }
}

void cri_check_probe(CriSlot *container, ProbeKind kind)
{
    const Probe *probe = &cri_container_recipe(container)->probes[kind];
    begin(&container->probes[kind], container, (News){NEWS_PROBED, .probe = kind}, probe->spec, probe->timeout);
}

void cri_check_hook(CriSlot *container, HookKind kind)
{
    begin(&container->hook, container, (News){NEWS_HOOKED}, cri_container_recipe(container)->hooks[kind].action, 0);
}
