/* berth token */
#include "base/error.h"
#include "cli/command.h"
#include "cli/host/data_folder.h"
#include "client/client.h"
#include "net/certificate.h"
#include "registry/access/joining.h"

#define USUAL_LIFETIME (INSTANT_SECOND * 3600 * 24)

static const Setting own_settings[] = {
    {"ttl", "DURATION", "For how long a new token lets nodes join (default: 24h).", SETTING_DURATION},
    {"kubeconfig", "FILE", "How to reach the cluster (default: $KUBECONFIG or ~/.kube/config)."},
    {"data-dir", "DIR", "Reach it by the kubeconfig in this data folder."},
    {0},
};

typedef struct {
    Loop *loop;
    Client *client;
    Console *console;
    Arena arena;
    /* Of the last call. */
    bool is_answered;
    const Value *object;
    const char *failure;
} Office;

static void office_clear(Office *office)
{
    client_free(office->client);
    loop_free(office->loop);
    arena_clear(&office->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Office, office_clear)

static bool office_open(Office *office, Settings settings, GError **error)
{
    AccessOptions where = {settings_text(settings, "kubeconfig", NULL)};
    if (where.path && settings_have(settings, "data-dir"))
        return error_set(error, BERTH_ERROR_USAGE, "give --kubeconfig or --data-dir, not both");
    if (settings_have(settings, "data-dir"))
        where.path = arena_printf(&office->arena, "%s/kubeconfig", data_folder_path(settings, &office->arena));
    Access *access = access_load(&where, error);
    office->loop = loop_new();
    office->client =
        access ? client_new(office->loop, access, &(ClientOptions){"token", .wants_json = true}, error) : NULL;
    return office->client;
}

static void on_answer(void *context, const Answer *answer)
{
    Office *office = context;
    office->is_answered = true;
    office->object = value_copy(&office->arena, answer->object);
    office->failure = answer_is_ok(answer) ? NULL : arena_strdup(&office->arena, answer->message);
}

static bool ask(Office *office, const Call *call, const char *purpose, GError **error)
{
    office->is_answered = false;
    client_call(office->client, call, on_answer, office);
    loop_run(office->loop, &office->is_answered);
    return !office->failure || error_set(error, BERTH_ERROR_IO, "cannot %s: %s", purpose, office->failure);
}

static Call on_secrets(const char *method, const char *name)
{
    return (Call){method, schema_resource("v1", "Secret"), JOIN_NAMESPACE, name};
}

static const char *random_digits(Arena *arena, size_t count)
{
    g_autoptr(GString) digits = g_string_new(NULL);
    while (digits->len < count)
        g_string_append_printf(digits, "%016" G_GINT64_MODIFIER "x", loop_random());
    return arena_strndup(arena, digits->str, count);
}

static bool create_token(Office *office, Duration lifetime, GError **error)
{
    Arena *arena = &office->arena;
    if (lifetime < INSTANT_SECOND)
        return error_set(error, BERTH_ERROR_USAGE, "--ttl must be at least 1s: every token expires");
    if (!ask(office, &(Call){"GET", .path = JOIN_PATH_AUTHORITY}, "get the authority of a berth server", error))
        return false;
    const JoinToken token = {certificate_fingerprint(arena, value_text_at(office->object, "certificate"), error),
                             random_digits(arena, JOIN_ID_DIGITS), random_digits(arena, JOIN_SECRET_DIGITS)};
    Call call = on_secrets("POST", NULL);
    call.body = join_token_document(arena, &token, loop_now() + lifetime);
    if (!token.pin || !ask(office, &call, "store the token", error))
        return false;
    g_string_append_printf(office->console->out.text, "%s\n", join_token_format(arena, &token));
    return true;
}

static bool list_tokens(Office *office, GError **error)
{
    Call call = on_secrets("GET", NULL);
    call.query = "fieldSelector=type%3D" JOIN_TOKEN_TYPE;
    if (!ask(office, &call, "list the tokens", error))
        return false;
    Page *out = &office->console->out;
    page_line(out, 0, TONE_PLAIN, "%-*s  EXPIRES", JOIN_ID_DIGITS, "ID");
    VALUE_EACH (document, value_get(office->object, "items")) {
        Instant expires = join_token_expiry(document);
        page_line(out, 0, TONE_PLAIN, "%s  %s%s", join_token_id(document), instant_format(&office->arena, expires),
                  expires <= loop_now() ? " (expired)" : "");
    }
    return true;
}

static bool delete_token(Office *office, const char *named, GError **error)
{
    JoinToken token = {.id = named};
    join_token_parse(&office->arena, named, &token);
    Call call = on_secrets("DELETE", join_token_document_name(&office->arena, token.id));
    if (!ask(office, &call, "delete the token", error))
        return false;
    page_line(&office->console->out, 0, TONE_PLAIN, "Deleted the token %s. Nodes that have joined with it stay.",
              token.id);
    return true;
}

static Status run(const Options *options, Console *console)
{
    const Texts words = options->arguments;
    const char *action = words.n > 0 ? words.items[0] : "";
    bool is_create = g_str_equal(action, "create"), is_delete = g_str_equal(action, "delete");
    if ((!is_create && !is_delete && !g_str_equal(action, "list")) || words.n != (is_delete ? 2 : 1))
        return console_fail(console, "say what to do: berth token create, berth token list or berth token delete ID");
    g_auto(Office) office = {.console = console};
    g_autoptr(GError) error = NULL;
    bool is_done = office_open(&office, options->settings, &error) &&
                   (is_create ? create_token(&office, settings_number(options->settings, "ttl", USUAL_LIFETIME), &error)
                    : is_delete ? delete_token(&office, words.items[1], &error)
                                : list_tokens(&office, &error));
    return is_done ? STATUS_OK : console_fail(console, "%s", error->message);
}

static const Example examples[] = {
    {"Let machines join for an hour", "berth token create --data-dir lab --ttl 1h"},
    {"Take a token back", "berth token list\nberth token delete 5f3a9c01"},
    {0},
};

const Command token_command = {
    .name = "token",
    .usage = "create | list | delete ID [flags]",
    .summary = "Make the tokens with which machines join as nodes",
    .description = "A token lets 'berth agent --server URL --token TOKEN' join the cluster until it expires. It also "
                   "names the cluster's certificate authority, so the agent joins no other. It is printed once, and "
                   "the cluster keeps only its hash.",
    .examples = examples,
    .settings = (const Setting *const[]){own_settings, NULL},
    .most_arguments = 2,
    .run = run,
};
