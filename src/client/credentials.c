#include "client/credentials.h"

#include "client/exec_plugin.h"
#include "net/log.h"

#define REREAD_PERIOD (60 * INSTANT_SECOND)
/* A plugin's answer, even a failure or a token that has expired, stands this long, so that it is not run in a loop. */
#define LEAST_LIFE (2 * INSTANT_SECOND)

enum { SHORTEST_SECRET = 8 };

struct Credentials {
    Loop *loop;
    Access *access;
    Transport *transport;
    Callback *on_settled;
    void *context;
    char *authorization, *certificate, *key, *failure; /* Each may be NULL. */
    uint64_t generation;
    Duration good_until; /* An uptime. */
    PluginRun *run;
};

static void replace(char **place, char *text)
{
    g_free(*place);
    *place = text;
}

static void set_token(Credentials *credentials, const char *token)
{
    replace(&credentials->authorization, token ? g_strconcat("Bearer ", token, NULL) : NULL);
}

static void set_certificate(Credentials *credentials, const char *certificate, const char *key)
{
    if (!certificate || !key ||
        (!g_strcmp0(certificate, credentials->certificate) && !g_strcmp0(key, credentials->key)))
        return;
    replace(&credentials->certificate, g_strdup(certificate));
    replace(&credentials->key, g_strdup(key));
    credentials->transport->identify(credentials->transport, certificate, key);
}

static bool has_files(const Access *access)
{
    return access->token.path || (access->certificate.path && access->key.path);
}

Credentials *credentials_new(Loop *loop, Access *access, Transport *transport, Callback *on_settled, void *context)
{
    Credentials *credentials = g_new(Credentials, 1);
    *credentials = (Credentials){loop, access, transport, on_settled, context};
    set_token(credentials, access->token.text);
    if (access->basic)
        replace(&credentials->authorization, g_strconcat("Basic ", access->basic, NULL));
    set_certificate(credentials, access->certificate.text, access->key.text);
    if (!access->plugin.arguments.n)
        credentials->good_until = has_files(access) ? loop_uptime() + REREAD_PERIOD : INSTANT_NEVER;
    return credentials;
}

void credentials_free(Credentials *credentials)
{
    if (!credentials)
        return;
    plugin_run_free(credentials->run);
    access_free(credentials->access);
    g_free(credentials->authorization);
    g_free(credentials->certificate);
    g_free(credentials->key);
    g_free(credentials->failure);
    g_free(credentials);
}

/* What was last read stands while a file is missing or empty, as it may be in the midst of a rotation. */
static void read_files(Credentials *credentials)
{
    const Access *access = credentials->access;
    g_auto(Arena) arena = {0};
    g_autoptr(GError) error = NULL;
    const char *token = access->token.path ? access_read_token(&arena, access->token.path, &error) : NULL;
    if (token)
        set_token(credentials, token);
    else if (error)
        log_warning("keeping the token that was last read", "cause", error->message);
    if (access->certificate.path && access->key.path) {
        Bytes certificate = access_read_file(&arena, access->certificate.path, NULL);
        Bytes key = access_read_file(&arena, access->key.path, NULL);
        if (certificate.size && key.size)
            set_certificate(credentials, certificate.data, key.data);
    }
    credentials->generation++;
    credentials->good_until = loop_uptime() + REREAD_PERIOD;
}

static void on_plugin_result(void *context, const PluginResult *result)
{
    Credentials *credentials = context;
    replace(&credentials->failure, g_strdup(result->failure));
    set_token(credentials, result->token);
    set_certificate(credentials, result->certificate, result->key);
    credentials->generation++;
    credentials->good_until = result->expires == INSTANT_NEVER
                                  ? INSTANT_NEVER
                                  : loop_uptime() + MAX(result->expires - loop_now(), LEAST_LIFE);
    g_clear_pointer(&credentials->run, plugin_run_free);
    credentials->on_settled(credentials->context);
}

CredentialsState credentials_prepare(Credentials *credentials)
{
    const ExecPlugin *plugin = &credentials->access->plugin;
    if (!credentials->run && loop_uptime() >= credentials->good_until) {
        if (plugin->arguments.n)
            credentials->run = plugin_run_new(credentials->loop, plugin, on_plugin_result, credentials);
        else
            read_files(credentials);
    }
    return credentials->run ? CREDENTIALS_COMING : credentials->failure ? CREDENTIALS_FAILED : CREDENTIALS_READY;
}

const char *credentials_failure(const Credentials *credentials)
{
    return credentials->failure;
}

void credentials_add_headers(const Credentials *credentials, Arena *arena, Headers *headers)
{
    if (credentials->authorization)
        span_append(arena, *headers, (Header){"Authorization", credentials->authorization});
    SPAN_EACH (header, credentials->access->impersonation)
        span_append(arena, *headers, *header);
}

uint64_t credentials_generation(const Credentials *credentials)
{
    return credentials->generation;
}

bool credentials_refused(Credentials *credentials, uint64_t generation)
{
    if (!credentials->access->plugin.arguments.n && !has_files(credentials->access))
        return false;
    if (generation == credentials->generation)
        credentials->good_until = 0;
    return true;
}

bool credentials_appear_in(const Credentials *credentials, const char *text)
{
    const char *secret = credentials->authorization ? strchr(credentials->authorization, ' ') + 1 : "";
    return strlen(secret) >= SHORTEST_SECRET && strstr(text, secret);
}
