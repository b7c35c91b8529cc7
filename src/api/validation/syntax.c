#include "api/validation/syntax.h"

#include <arpa/inet.h>
#include <glib.h>
#include <string.h>

enum { LONGEST_LABEL = 63, LONGEST_SUBDOMAIN = 253, LONGEST_PORT_NAME = 15 };

typedef enum { LOWER = 1, UPPER = 2, DIGIT = 4, DASH = 8, DOT = 16, UNDERSCORE = 32 } Alphabet;

#define DNS_END (LOWER | DIGIT)
#define ALNUM (LOWER | UPPER | DIGIT)
#define LABEL_MARKS (DASH | DOT | UNDERSCORE)

static const guint8 alphabet_of[256] = {
    ['a' ... 'z'] = LOWER, ['A' ... 'Z'] = UPPER, ['0' ... '9'] = DIGIT, ['-'] = DASH, ['.'] = DOT, ['_'] = UNDERSCORE,
};

static bool is_in(char c, unsigned alphabet)
{
    return alphabet_of[(guchar)c] & alphabet;
}

static size_t span_of(const char *text, unsigned alphabet)
{
    size_t n = 0;
    while (is_in(text[n], alphabet))
        n++;
    return n;
}

/* The end of a word of ends and marks that neither starts nor stops with a mark. NULL when text starts with none. */
static const char *skip_word(const char *text, unsigned ends, unsigned marks)
{
    size_t n = span_of(text, ends | marks);
    return n && is_in(text[0], ends) && is_in(text[n - 1], ends) ? text + n : NULL;
}

static const char *skip_domain(const char *text, unsigned ends, unsigned marks)
{
    while ((text = skip_word(text, ends, marks)) && *text == '.')
        text++;
    return text;
}

static bool is_end(const char *rest)
{
    return rest && !*rest;
}

const char *syntax_dns_label(const char *text)
{
    if (!is_end(skip_word(text, DNS_END, DASH)))
        return "must be lower-case letters, digits and `-`, and start and end with a letter or a digit";
    return strlen(text) > LONGEST_LABEL ? "is longer than 63 characters" : NULL;
}

const char *syntax_service_name(const char *text)
{
    return is_in(*text, DIGIT) ? "must start with a letter" : syntax_dns_label(text);
}

static const char *judge_domain(const char *text, unsigned ends)
{
    if (!is_end(skip_domain(text, ends, DASH)))
        return "must be lower-case letters, digits, `-` and `.`, and each part must start and end with a letter or a "
               "digit";
    return strlen(text) > LONGEST_SUBDOMAIN ? "is longer than 253 characters" : NULL;
}

const char *syntax_subdomain(const char *text)
{
    return judge_domain(text, DNS_END);
}

const char *syntax_search_domain(const char *text)
{
    if (g_str_equal(text, "."))
        return NULL;
    const char *rest = text;
    do
        rest = skip_word(rest + (*rest == '_'), DNS_END, DASH | UNDERSCORE);
    while (rest && *rest == '.' && *++rest);
    if (!is_end(rest))
        return "must be a domain name in lower case";
    return rest - text - (rest[-1] == '.') > LONGEST_SUBDOMAIN ? "is longer than 253 characters" : NULL;
}

const char *syntax_path_segment(const char *text)
{
    if (g_str_equal(text, ".") || g_str_equal(text, ".."))
        return "cannot be a name";
    return strpbrk(text, "/%") ? "must not hold `/` or `%`" : NULL;
}

static const char *judge_qualified_name(const char *text, unsigned prefix_ends)
{
    const char *slash = strchr(text, '/'), *name = slash ? slash + 1 : text;
    if (slash && strchr(name, '/'))
        return "has more than one `/`";
    if (slash && skip_domain(text, prefix_ends, DASH) != slash)
        return "must have a lower-case domain name before the `/`";
    if (slash && slash - text > LONGEST_SUBDOMAIN)
        return "has more than 253 characters before the `/`";
    if (!is_end(skip_word(name, ALNUM, LABEL_MARKS)))
        return strchr(name, '=')
                   ? "must not hold `=`: give the key and the value apart"
                   : "must be letters, digits, `-`, `_` and `.`, and start and end with a letter or a digit";
    return strlen(name) > LONGEST_LABEL ? "is longer than 63 characters, not counting a prefix" : NULL;
}

const char *syntax_label_key(const char *text)
{
    return judge_qualified_name(text, DNS_END);
}

const char *syntax_annotation_key(const char *text)
{
    return judge_qualified_name(text, ALNUM);
}

const char *syntax_label_value(const char *text)
{
    if (*text && !is_end(skip_word(text, ALNUM, LABEL_MARKS)))
        return "must be letters, digits, `-`, `_` and `.`, and start and end with a letter or a digit";
    return strlen(text) > LONGEST_LABEL ? "is longer than 63 characters" : NULL;
}

const char *syntax_port_name(const char *text)
{
    if (*text && !text[span_of(text, DIGIT)])
        return "is read as the name of a port, which needs a letter: write a number without quotes";
    if (!is_end(skip_word(text, DNS_END, DASH)) || strstr(text, "--") || !text[span_of(text, DIGIT | DASH)])
        return "must be lower-case letters and digits, with at least one letter, and with single `-` between them";
    return strlen(text) > LONGEST_PORT_NAME ? "is longer than 15 characters" : NULL;
}

const char *syntax_config_key(const char *text)
{
    if (!*text || text[span_of(text, ALNUM | LABEL_MARKS)])
        return "must be letters, digits, `-`, `_` and `.`";
    if (g_str_equal(text, ".") || g_str_has_prefix(text, ".."))
        return "must not be `.` or start with `..`";
    return strlen(text) > LONGEST_SUBDOMAIN ? "is longer than 253 characters" : NULL;
}

const char *syntax_env_name(const char *text)
{
    for (; *text; text++) {
        if (*text == '=' || !g_ascii_isprint(*text))
            return "must be printable ASCII with no `=`";
    }
    return NULL;
}

const char *syntax_header_name(const char *text)
{
    return !*text || text[span_of(text, ALNUM | DASH)] ? "must be letters, digits and `-`" : NULL;
}

const char *syntax_driver_name(const char *text)
{
    return strlen(text) > LONGEST_LABEL ? "is longer than 63 characters" : judge_domain(text, ALNUM);
}

const char *syntax_sysctl(const char *text)
{
    const char *rest = text;
    while ((rest = skip_word(rest, DNS_END, DASH | UNDERSCORE)) && (*rest == '.' || *rest == '/'))
        rest++;
    if (!is_end(rest))
        return "must be lower-case words joined by `.` or `/`";
    return rest - text > LONGEST_SUBDOMAIN ? "is longer than 253 characters" : NULL;
}

/* Leading zeros are allowed, as the server allows them in all older fields. */
static const char *skip_number(const char *text, unsigned most)
{
    size_t n = span_of(text, DIGIT);
    return n && g_ascii_strtoull(text, NULL, 10) <= most ? text + n : NULL;
}

bool syntax_is_ipv6(const char *address_or_cidr)
{
    return strchr(address_or_cidr, ':') && !g_str_has_prefix(address_or_cidr, "::ffff:");
}

static const char *skip_address(const char *text)
{
    if (strchr(text, ':')) {
        char address[INET6_ADDRSTRLEN];
        struct in6_addr parsed;
        size_t length = strcspn(text, "/");
        if (length >= sizeof address)
            return NULL;
        g_strlcpy(address, text, length + 1);
        return inet_pton(AF_INET6, address, &parsed) == 1 ? text + length : NULL;
    }
    for (int dots = 0; (text = skip_number(text, 255)) && dots < 3; dots++) {
        if (*text++ != '.')
            return NULL;
    }
    return text;
}

const char *syntax_ip(const char *text)
{
    return is_end(skip_address(text)) ? NULL : "is not an IP address";
}

const char *syntax_cidr(const char *text)
{
    const char *rest = skip_address(text);
    if (rest && *rest == '/' && is_end(skip_number(rest + 1, strchr(text, ':') ? 128 : 32)))
        return NULL;
    return "is not an address range such as 10.0.0.0/8";
}

const char *syntax_no_backsteps(const char *text)
{
    for (const char *dots = text; (dots = strstr(dots, "..")); dots++) {
        if ((dots == text || dots[-1] == '/') && (!dots[2] || dots[2] == '/'))
            return "must not step up with `..`";
    }
    return NULL;
}

const char *syntax_relative_path(const char *text)
{
    return *text == '/' ? "must be a relative path" : syntax_no_backsteps(text);
}

const char *syntax_file_path(const char *text)
{
    return g_str_has_prefix(text, "..") ? "must not start with `..`" : syntax_relative_path(text);
}
