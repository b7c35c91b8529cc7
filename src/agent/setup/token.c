#include "agent/setup/token.h"

#include "client/pace.h"

#define LONGEST_USE (24 * 3600 * INSTANT_SECOND)

enum { USUAL_SECONDS = 3600 };

struct AccountToken {
    Client *client;
    char *namespace, *account, *pod_name, *pod_uid, *audience;
    int64_t seconds;
    char *text, *failure;
    Duration expiry; /* By the uptime: the server's clock may differ from this one. */
    Duration retry;
    Pending *request;
    Timer *timer, *wake;
};

static int64_t seconds_of(const Value *source)
{
    return CLAMP(value_int(value_get(source, "expirationSeconds"), USUAL_SECONDS), 1, (int64_t)1 << 32);
}

static void on_answer(void *context, const Answer *answer)
{
    AccountToken *token = context;
    const char *text = answer_is_ok(answer) ? value_text_at(answer->object, "status.token") : "";
    token->request = NULL;
    timer_soon(token->wake);
    if (!*text) {
        g_free(token->failure);
        token->failure = g_strdup(answer_is_ok(answer) ? "the answer has none" : answer->message);
        timer_start(token->timer, back_off(&token->retry));
        return;
    }
    Duration life = seconds_of(value_get(answer->object, "spec")) * INSTANT_SECOND; /* The server may cut it short. */
    g_clear_pointer(&token->failure, g_free);
    g_free(token->text);
    token->text = g_strdup(text);
    token->expiry = loop_uptime() + life;
    token->retry = 0;
    timer_start(token->timer, jittered(MIN(life, LONGEST_USE) / 4 * 3, 1.0 / 15)); /* Before 80 % of it is over. */
}

static void ask(void *context)
{
    AccountToken *token = context;
    g_auto(Arena) arena = {0};
    Value *body = value_new(&arena, VALUE_MAP);
    value_set_text(&arena, body, "apiVersion", "authentication.k8s.io/v1");
    value_set_text(&arena, body, "kind", "TokenRequest");
    Value *spec = value_ensure(&arena, body, "spec", VALUE_MAP);
    value_set_int(&arena, spec, "expirationSeconds", token->seconds);
    if (*token->audience)
        value_append(value_ensure(&arena, spec, "audiences", VALUE_LIST), value_new_text(&arena, token->audience));
    Value *bound = value_ensure(&arena, spec, "boundObjectRef", VALUE_MAP);
    value_set_text(&arena, bound, "apiVersion", "v1");
    value_set_text(&arena, bound, "kind", "Pod");
    value_set_text(&arena, bound, "name", token->pod_name);
    value_set_text(&arena, bound, "uid", token->pod_uid);
    const Call call = {"POST",      schema_resource("v1", "ServiceAccount"), token->namespace, token->account, "token",
                       .body = body};
    token->request = client_call(token->client, &call, on_answer, token);
}

AccountToken *account_token_new(Client *client, const Subject *pod, const Value *source, Timer *wake)
{
    const char *account = value_text_at(pod->spec, "serviceAccountName");
    AccountToken *token = g_new(AccountToken, 1);
    *token = (AccountToken){
        .client = client,
        .namespace = g_strdup(pod->namespace),
        .account = g_strdup(*account ? account : "default"),
        .pod_name = g_strdup(pod->name),
        .pod_uid = g_strdup(pod->uid),
        .audience = g_strdup(value_text_at(source, "audience")),
        .seconds = seconds_of(source),
        .timer = timer_new(client_loop(client), ask, token),
        .wake = wake,
    };
    ask(token);
    return token;
}

void account_token_free(AccountToken *token)
{
    if (token->request)
        client_cancel(token->client, token->request);
    timer_free(token->timer);
    g_free(token->namespace);
    g_free(token->account);
    g_free(token->pod_name);
    g_free(token->pod_uid);
    g_free(token->audience);
    g_free(token->text);
    g_free(token->failure);
    g_free(token);
}

bool account_token_serves(const AccountToken *token, const Value *source)
{
    return token->seconds == seconds_of(source) && g_str_equal(token->audience, value_text_at(source, "audience"));
}

bool account_token_is_known(const AccountToken *token)
{
    return token->text || token->failure;
}

const char *account_token_text(const AccountToken *token, GError **error)
{
    if (token->text && (!token->failure || loop_uptime() < token->expiry))
        return token->text;
    error_set(error, BERTH_ERROR_IO, "failed to fetch token: %s", token->failure);
    return NULL;
}
