#include "cli/flags/join.h"

#include "net/file.h"

const Setting join_settings[] = {
    {"token", "TOKEN",
     "Join the cluster at --server with this, from 'berth token create'. Needed only the first time."},
    {"token-file", "FILE", "The same from a file, which keeps it out of the list of processes."},
    {0},
};

bool join_is_wanted(Settings settings, const char *root)
{
    return settings_have(settings, "token") || settings_have(settings, "token-file") ||
           (!settings_have(settings, "kubeconfig") && membership_is_held(root));
}

bool join_settings_read(Settings settings, Arena *arena, MembershipOptions *options, GError **error)
{
    SettingList servers = settings_list(settings, "server", arena);
    options->servers = (ServerList){servers.items, servers.n};
    const char *path = settings_text(settings, "token-file", NULL), *text = settings_text(settings, "token", NULL);
    if (text && path)
        return error_set(error, BERTH_ERROR_USAGE, "give --token or --token-file, not both");
    if (path && !(text = file_read(arena, path, error)))
        return false;
    if (!text)
        return true;
    if (settings_have(settings, "kubeconfig"))
        return error_set(error, BERTH_ERROR_USAGE, "a node that joins with a token takes no --kubeconfig");
    JoinToken *token = arena_new(arena, JoinToken, 1);
    options->token = token;
    return join_token_parse(arena, g_strstrip(arena_strdup(arena, text)), token) ||
           error_set(error, BERTH_ERROR_USAGE, "the token is not one that 'berth token create' prints: is it whole?");
}

void join_settings_complete(Settings *settings, Arena *arena, const Papers *papers)
{
    static const Setting kubeconfig = {"kubeconfig"}, server = {"server"};
    span_append(arena, *settings, (GivenSetting){&kubeconfig, papers->kubeconfig});
    if (settings_have(*settings, server.name))
        return;
    SPAN_EACH (url, papers->servers)
        span_append(arena, *settings, (GivenSetting){&server, *url});
}
