#include "agent/setup/naming.h"

#include "agent/setup/messages.h"

enum { LONGEST_LABEL = 63, LONGEST_HOSTNAME = 64, MOST_SERVERS = 3, MOST_SEARCHES = 32, LONGEST_SEARCH_LINE = 2048 };

typedef SPAN(char *) Words;
typedef struct {
    Words servers, searches, options;
} Resolver;

static const char *short_name(const Subject *pod)
{
    if (*value_text_at(pod->spec, "hostname"))
        return value_text_at(pod->spec, "hostname");
    size_t length = MIN(strlen(pod->name), LONGEST_LABEL);
    while (length > 0 && strchr("-.", pod->name[length - 1]))
        length--;
    return arena_strndup(pod->arena, pod->name, length);
}

/* NULL for a pod with no subdomain. */
static const char *full_name(const Subject *pod)
{
    const char *subdomain = value_text_at(pod->spec, "subdomain");
    return *subdomain ? arena_printf(pod->arena, "%s.%s.%s.svc.%s", short_name(pod), subdomain, pod->namespace,
                                     pod->site->options.cluster_domain)
                      : NULL;
}

const char *naming_hostname(const Subject *pod, GError **error)
{
    const char *name = subject_has(pod, "setHostnameAsFQDN") ? full_name(pod) : NULL;
    if (name && strlen(name) > LONGEST_HOSTNAME) {
        error_set(error, BERTH_ERROR_INPUT,
                  "failed to construct FQDN from pod hostname and cluster domain, FQDN %s is too long (%d characters "
                  "is the max, %zu characters requested)",
                  name, LONGEST_HOSTNAME, strlen(name));
        return NULL;
    }
    return name ? name : short_name(pod);
}

const char *naming_hosts_file(const Subject *pod, const char *node_hosts)
{
    GString *out = g_string_new("# Kubernetes-managed hosts file");
    if (subject_has(pod, "hostNetwork")) {
        g_string_append_printf(out, " (host network).\n%s", node_hosts);
    } else {
        g_string_append(out, ".\n127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n"
                             "fe00::0\tip6-localnet\nfe00::0\tip6-mcastprefix\n"
                             "fe00::1\tip6-allnodes\nfe00::2\tip6-allrouters\n");
        const char *full = full_name(pod);
        g_string_append_printf(out, "%s\t%s%s%s\n", pod->ip, full ? full : "", full ? "\t" : "", short_name(pod));
    }
    const Value *aliases = value_get(pod->spec, "hostAliases");
    if (value_first(aliases))
        g_string_append(out, "\n# Entries added by HostAliases.\n");
    VALUE_EACH (alias, aliases) {
        g_string_append(out, value_text_at(alias, "ip"));
        VALUE_EACH (name, value_get(alias, "hostnames"))
            g_string_append_printf(out, "\t%s", value_text(name));
        g_string_append_c(out, '\n');
    }
    return arena_adopt(pod->arena, g_string_free(out, false));
}

static void add_once(Arena *arena, Words *words, const char *word)
{
    SPAN_EACH (known, *words) {
        if (g_str_equal(*known, word))
            return;
    }
    span_append(arena, *words, arena_strdup(arena, word));
}

/* An option is name or name:value, and takes the place of another of its name. */
static void set_option(Arena *arena, Words *options, const char *option)
{
    size_t length = strcspn(option, ":");
    SPAN_EACH (known, *options) {
        if (strcspn(*known, ":") == length && strncmp(*known, option, length) == 0) {
            *known = arena_strdup(arena, option);
            return;
        }
    }
    add_once(arena, options, option);
}

static void read_line(Arena *arena, Resolver *resolver, char *line)
{
    static const char blanks[] = " \t\r";
    const char *keyword = strtok_r(line, blanks, &line);
    if (!keyword)
        return;
    if (g_str_equal(keyword, "search"))
        resolver->searches = (Words){0};
    for (char *word; (word = strtok_r(NULL, blanks, &line));) {
        if (g_str_equal(keyword, "nameserver")) {
            add_once(arena, &resolver->servers, word);
            return;
        }
        if (g_str_equal(keyword, "options"))
            set_option(arena, &resolver->options, word);
        if (g_str_equal(keyword, "search") && !g_str_equal(word, "."))
            add_once(arena, &resolver->searches,
                     arena_strndup(arena, word, strlen(word) - g_str_has_suffix(word, ".")));
    }
}

static Resolver read_resolver(Arena *arena, const char *text)
{
    Resolver resolver = {0};
    for (char *rest = arena_strdup(arena, text), *line; (line = strsep(&rest, "\n"));)
        read_line(arena, &resolver, line);
    return resolver;
}

static Resolver cluster_resolver(const Subject *pod, Words node_searches)
{
    Arena *arena = pod->arena;
    const char *domain = pod->site->options.cluster_domain;
    Resolver resolver = read_resolver(arena, "options ndots:5");
    for (const char *const *server = pod->site->options.cluster_dns; *server; server++)
        add_once(arena, &resolver.servers, *server);
    if (*domain) {
        add_once(arena, &resolver.searches, arena_printf(arena, "%s.svc.%s", pod->namespace, domain));
        add_once(arena, &resolver.searches, arena_printf(arena, "svc.%s", domain));
        add_once(arena, &resolver.searches, domain);
    }
    SPAN_EACH (search, node_searches)
        add_once(arena, &resolver.searches, *search);
    return resolver;
}

static Resolver resolver_of_policy(Subject *pod, const char *node_resolver)
{
    const char *policy = value_text_at(pod->spec, "dnsPolicy");
    if (g_str_equal(policy, "None"))
        return (Resolver){0};
    Resolver node = read_resolver(pod->arena, node_resolver ? node_resolver : "");
    if (g_str_equal(policy, "ClusterFirstWithHostNet") ||
        (!g_str_equal(policy, "Default") && !subject_has(pod, "hostNetwork"))) {
        if (*pod->site->options.cluster_dns)
            return cluster_resolver(pod, node.searches);
        subject_warn(pod, "MissingClusterDNS",
                     "pod: \"%s\". kubelet does not have ClusterDNS IP configured and cannot create Pod using "
                     "\"ClusterFirst\" policy. Falling back to \"Default\" policy.",
                     subject_title(pod));
    }
    if (!node_resolver) { /* Given nothing, the runtime would copy the node's file. */
        add_once(pod->arena, &node.servers, "127.0.0.1");
        add_once(pod->arena, &node.searches, ".");
    }
    return node;
}

static const char *as_line(Arena *arena, Words words)
{
    GString *line = g_string_new(NULL);
    SPAN_EACH (word, words)
        g_string_append_printf(line, "%s%s", line->len ? " " : "", *word);
    return arena_adopt(arena, g_string_free(line, false));
}

static void hold_to_limits(Subject *pod, Resolver *resolver)
{
    if (resolver->servers.n > MOST_SERVERS) {
        resolver->servers.n = MOST_SERVERS;
        subject_warn(pod, "DNSConfigForming",
                     "Nameserver limits were exceeded, some nameservers have been omitted, the applied nameserver "
                     "line is: %s",
                     as_line(pod->arena, resolver->servers));
    }
    size_t wanted = resolver->searches.n;
    resolver->searches.n = MIN(wanted, MOST_SEARCHES);
    while (strlen(as_line(pod->arena, resolver->searches)) > LONGEST_SEARCH_LINE)
        resolver->searches.n--;
    if (resolver->searches.n < wanted)
        subject_warn(pod, "DNSConfigForming",
                     "Search Line limits were exceeded, some search paths have been omitted, the applied search line "
                     "is: %s",
                     as_line(pod->arena, resolver->searches));
}

Runtime__V1__DNSConfig *naming_resolver(Subject *pod, const char *node_resolver)
{
    Arena *arena = pod->arena;
    Resolver resolver = resolver_of_policy(pod, node_resolver);
    VALUE_EACH (server, value_at(pod->spec, "dnsConfig.nameservers"))
        add_once(arena, &resolver.servers, value_text(server));
    VALUE_EACH (search, value_at(pod->spec, "dnsConfig.searches"))
        add_once(arena, &resolver.searches, value_text(search));
    VALUE_EACH (option, value_at(pod->spec, "dnsConfig.options")) {
        const char *name = value_text_at(option, "name"), *value = value_text_at(option, "value");
        char *text = arena_printf(arena, "%s%s%s", name, *value ? ":" : "", value);
        set_option(arena, &resolver.options, g_strdelimit(text, "\r\n", ' ')); /* It must not start another line. */
    }
    hold_to_limits(pod, &resolver);

    Runtime__V1__DNSConfig *config = new_message(arena, Runtime__V1__DNSConfig, dnsconfig);
    config->servers = resolver.servers.items;
    config->n_servers = resolver.servers.n;
    config->searches = resolver.searches.items;
    config->n_searches = resolver.searches.n;
    config->options = resolver.options.items;
    config->n_options = resolver.options.n;
    return config;
}
