#include "cli/flags/etcd.h"

#include "base/error.h"
#include "net/dial.h"

const Setting etcd_settings[] = {
    {"etcd-servers", "URLS", "The members of the etcd that holds the cluster, in place of SQLite."},
    {"etcd-cafile", "FILE", "The authority of their certificates (default: the system's)."},
    {"etcd-certfile", "FILE", "The certificate to show them."},
    {"etcd-keyfile", "FILE", "Its key."},
    {"etcd-prefix", "PATH", "What the cluster's keys start with (default: /berth)."},
    {"etcd-healthcheck-timeout", "DURATION", "After how long a silent member is left for the next (default: 2s).",
     SETTING_DURATION},
    {0},
};

/* A flag that would do nothing must not pass unnoticed: the cluster would be elsewhere than its operator thinks. */
static bool refuse_strays(Settings settings, GError **error)
{
    for (const Setting *setting = etcd_settings; setting->name; setting++) {
        if (settings_have(settings, setting->name))
            return error_set(error, BERTH_ERROR_USAGE, "--%s needs %s", setting->name,
                             setting == etcd_settings ? "at least one URL" : "--etcd-servers");
    }
    return true;
}

static bool read_members(SettingList urls, Arena *arena, EtcdOptions *options, GError **error)
{
    SPAN_EACH (given, urls) {
        bool wants_tls = options->tls.authority || options->tls.identity.certificate, needs_tls;
        bool is_bare = !strstr(*given, "://") && **given != '/';
        const char *url = is_bare ? arena_printf(arena, "http%s://%s", wants_tls ? "s" : "", *given) : *given;
        if (!destination_parse(arena, url, &(Destination){0}, &needs_tls, error)) {
            g_prefix_error(error, "--etcd-servers: ");
            return false;
        }
        if (wants_tls && !needs_tls)
            return error_set(error, BERTH_ERROR_USAGE,
                             "--etcd-servers: %s would be used without TLS, though certificates are given", url);
        span_append(arena, options->members, url);
    }
    return true;
}

bool etcd_settings_read(Settings settings, Arena *arena, EtcdOptions *options, GError **error)
{
    *options = (EtcdOptions){.prefix = settings_text(settings, "etcd-prefix", "/berth"),
                             .patience = settings_number(settings, "etcd-healthcheck-timeout", 0)};
    SettingList urls = settings_list(settings, "etcd-servers", arena);
    if (urls.n == 0)
        return refuse_strays(settings, error);
    KeyPair *identity = &options->tls.identity;
    if (!settings_read_file(settings, "etcd-cafile", arena, &options->tls.authority, error) ||
        !settings_read_file(settings, "etcd-certfile", arena, &identity->certificate, error) ||
        !settings_read_file(settings, "etcd-keyfile", arena, &identity->key, error))
        return false;
    if (!identity->certificate != !identity->key)
        return error_set(error, BERTH_ERROR_USAGE, "--etcd-certfile and --etcd-keyfile go together");
    return read_members(urls, arena, options, error);
}
