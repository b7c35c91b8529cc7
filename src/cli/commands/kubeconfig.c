/* berth kubeconfig */
#include "base/error.h"
#include "cli/command.h"
#include "cli/host/cluster_keys.h"
#include "cli/host/data_folder.h"
#include "net/loop.h"

#define USUAL_LIFETIME (INSTANT_SECOND * 3600 * 24 * 90)

static const Setting own_settings[] = {
    {"user", "NAME", "Whom it is for, as RoleBindings name them."},
    {"group", "NAME", "A group that the user is in. Repeatable."},
    {"duration", "DURATION", "For how long it is valid (default: 2160h, which is 90 days).", SETTING_DURATION},
    {"server", "URL", "Where the user reaches the cluster (default: as in the folder's own kubeconfig)."},
    {"namespace", "NAME", "The namespace that kubectl starts in.", .letter = 'n'},
    {0},
};

static bool check_name(const char *flag, const char *name, GError **error)
{
    return (*name && g_utf8_validate(name, -1, NULL)) ||
           error_set(error, BERTH_ERROR_USAGE, "--%s takes a name, in UTF-8", flag);
}

static bool read_request(Settings settings, Arena *arena, KubeconfigRequest *request, GError **error)
{
    const char *user = settings_text(settings, "user", "");
    SettingList groups = settings_list(settings, "group", arena);
    Duration lifetime = settings_number(settings, "duration", USUAL_LIFETIME);
    SPAN_EACH (group, groups) {
        if (!check_name("group", *group, error))
            return false;
    }
    span_append(arena, groups, NULL);
    *request = (KubeconfigRequest){{USE_CLIENT, user, groups.items, .expires = loop_now() + lifetime},
                                   settings_text(settings, "server", NULL),
                                   settings_text(settings, "namespace", NULL)};
    if (request->server && !g_str_has_prefix(request->server, "https://"))
        return error_set(error, BERTH_ERROR_USAGE, "--server takes a URL that starts with https://");
    if (g_str_equal(user, USER_KUBELET_CLIENT))
        return error_set(error, BERTH_ERROR_USAGE, "%s is the server's own name, which every node obeys", user);
    return check_name("user", user, error) &&
           (lifetime >= INSTANT_SECOND || error_set(error, BERTH_ERROR_USAGE, "--duration must be at least 1s"));
}

static Status run(const Options *options, Console *console)
{
    g_auto(Arena) arena = {0};
    g_autoptr(GError) error = NULL;
    KubeconfigRequest request;
    if (!read_request(options->settings, &arena, &request, &error) ||
        !cluster_keys_print_kubeconfig(data_folder_path(options->settings, &arena), &request, console->out.text,
                                       &error))
        return console_fail(console, "%s", error->message);
    return STATUS_OK;
}

static const Example examples[] = {
    {"Let Ann edit one namespace", "berth kubeconfig --user ann -n shop > ann.conf\n"
                                   "kubectl create rolebinding ann -n shop --clusterrole edit --user ann"},
    {"A week, as a member of a group", "berth kubeconfig --user bo --group auditors --duration 168h"},
    {0},
};

const Command kubeconfig_command = {
    .name = "kubeconfig",
    .usage = "--user NAME [--group NAME] [flags]",
    .summary = "Print a kubeconfig for a colleague",
    .description = "Signs a certificate with the authority in the data folder, and prints a kubeconfig that holds it "
                   "and its key. The user may do nothing until a RoleBinding or a ClusterRoleBinding names them or "
                   "their group. A certificate cannot be taken back: remove the bindings instead.",
    .examples = examples,
    .settings = (const Setting *const[]){own_settings, data_folder_settings, NULL},
    .run = run,
};
