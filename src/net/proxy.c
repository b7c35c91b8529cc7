#include "net/proxy.h"

#include <arpa/inet.h>
#include <stdbool.h>
#include <string.h>

typedef struct {
    int bits; /* 0 for a text that is no address. */
    unsigned char bytes[16];
} Address;

static Address address_parse(const char *text)
{
    Address address = {0};
    if (inet_pton(AF_INET, text, address.bytes) == 1)
        address.bits = 32;
    else if (inet_pton(AF_INET6, text, address.bytes) == 1)
        address.bits = 128;
    return address;
}

/* range is an address, or an address, a slash and a count of bits. */
static bool is_in_range(Address address, const char *range)
{
    const char *slash = strchr(range, '/');
    g_autofree char *first = g_strndup(range, strcspn(range, "/"));
    Address start = address_parse(first);
    guint64 bits = start.bits;
    if (start.bits != address.bits || (slash && !g_ascii_string_to_unsigned(slash + 1, 10, 0, bits, &bits, NULL)))
        return false;
    for (size_t bit = 0; bit < bits; bit++) {
        if ((address.bytes[bit / 8] ^ start.bytes[bit / 8]) & (0x80 >> bit % 8))
            return false;
    }
    return true;
}

/* "a.b" is itself and all below it; ".a.b" and "*.a.b" are only what is below. */
static bool is_in_domain(const char *host, const char *domain)
{
    domain += g_str_has_prefix(domain, "*.");
    if (!*domain || !g_str_has_suffix(host, domain))
        return false;
    size_t before = strlen(host) - strlen(domain);
    return *domain == '.' || before == 0 || host[before - 1] == '.';
}

/* Cuts entry's port and brackets off. */
static bool is_excepted_by(char *entry, const char *host, int port)
{
    char *colon = strrchr(entry, ':');
    if (colon && (colon == strchr(entry, ':') || colon[-1] == ']')) {
        if (g_ascii_strtoll(colon + 1, NULL, 10) != port)
            return false;
        *colon = '\0';
    }
    g_strstrip(g_strdelimit(entry, "[]", ' '));
    Address address = address_parse(host);
    return g_str_equal(entry, "*") || (address.bits ? is_in_range(address, entry) : is_in_domain(host, entry));
}

static const char *read_variable(char **environment, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const char *value = g_environ_getenv(environment, name);
    if (!value || !*value)
        value = g_environ_getenv(environment, lower);
    return value && *value ? value : NULL;
}

const char *proxy_for(char **environment, const char *scheme, const char *host, int port)
{
    const char *proxy = read_variable(environment, g_str_equal(scheme, "https") ? "HTTPS_PROXY" : "HTTP_PROXY");
    const char *given = read_variable(environment, "NO_PROXY");
    g_autofree char *all = g_strconcat("localhost,127.0.0.0/8,::1,", given, NULL);
    g_autofree char *exceptions = g_ascii_strdown(all, -1), *name = g_ascii_strdown(host, -1);
    g_auto(GStrv) entries = g_strsplit(exceptions, ",", -1);
    for (char **entry = entries; *entry; entry++) {
        if (is_excepted_by(*entry, name, port))
            return NULL;
    }
    return proxy;
}
