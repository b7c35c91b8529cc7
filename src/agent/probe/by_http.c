/* The httpGet probe and hook: one GET on a connection of its own, and one more for each redirect to the same host. */
#include "agent/probe/call.h"
#include "net/http1.h"

enum { LARGEST_BODY = 10 * 1024, MOST_REQUESTS = 10 };

typedef struct {
    ProbeCall *call;
    Http1 *http;
    const char *url; /* Of the request under way. */
    const char *referrer;
    Headers headers;
    const char *host_header; /* The user's, or NULL. */
    int n_requests;
    int status; /* 0 until the head of the last answer has come. */
    GString *body;
} HttpProbe;

/* It believes any certificate, so one serves every probe for good. Making one takes milliseconds. */
static SSL_CTX *trusting_tls(void)
{
    static SSL_CTX *tls;
    if (!tls && !(tls = tls_client_new(&(TlsClientOptions){.skips_verification = true}, NULL)))
        g_error("cannot start TLS: out of memory");
    return tls;
}

static ProbeOutcome failure_of(HttpProbe *probe, const char *cause)
{
    return (ProbeOutcome){RESULT_FAILURE, arena_printf(&probe->call->arena, "Get \"%s\": %s", probe->url, cause)};
}

static void judge(HttpProbe *probe)
{
    ProbeCall *call = probe->call;
    ProbeOutcome outcome = {RESULT_SUCCESS, probe->body->str};
    if (!probe_accepts_http_status(probe->status)) {
        outcome.result = RESULT_FAILURE;
        outcome.output = arena_printf(&call->arena, "HTTP probe failed with statuscode: %d", probe->status);
    } else if (probe->status >= 300) {
        outcome.is_warning = true;
        outcome.output = arena_printf(&call->arena, "Probe terminated redirects, Response body: %s", probe->body->str);
    }
    probe_finish(call, outcome);
}

static bool is_redirect(int status)
{
    return (status >= 301 && status <= 303) || status == 307 || status == 308;
}

static void get(HttpProbe *probe, const char *url);

/* False for a location on another host, which leaves the answer as the last. */
static bool follow(HttpProbe *probe, const char *location)
{
    ProbeCall *call = probe->call;
    g_autofree char *escaped = g_uri_escape_string(location, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH "%?#[]", FALSE);
    g_autofree char *url = g_uri_resolve_relative(probe->url, escaped, G_URI_FLAGS_ENCODED, NULL);
    g_autoptr(GUri) uri = url ? g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL) : NULL;
    if (!uri) {
        probe_finish(call,
                     failure_of(probe, arena_printf(&call->arena, "failed to parse Location header \"%s\"", escaped)));
    } else if (g_strcmp0(g_uri_get_host(uri), call->to.host) != 0) {
        return false;
    } else if (probe->n_requests == MOST_REQUESTS) {
        probe->url = location;
        probe_finish(call, failure_of(probe, "stopped after 10 redirects"));
    } else {
        if (g_uri_peek_scheme(escaped))
            probe->host_header = NULL;
        probe->referrer = probe->url;
        get(probe, arena_strdup(&call->arena, url));
    }
    return true;
}

static void on_head(void *context, int status, Headers headers)
{
    HttpProbe *probe = context;
    const char *location = headers_get(headers, "Location");
    if (is_redirect(status) && location && *location && follow(probe, location))
        return;
    if (probe->call->is_hook) {
        probe_finish(probe->call, (ProbeOutcome){RESULT_SUCCESS});
        return;
    }
    /* The kubelet does not count a probe whose body fails to arrive. */
    probe->status = status;
    probe->call->at_deadline = (ProbeOutcome){
        RESULT_UNKNOWN, "context deadline exceeded (Client.Timeout or context cancellation while reading body)",
        .was_cut_short = true};
}

static void on_data(void *context, Bytes data)
{
    HttpProbe *probe = context;
    g_string_append_len(probe->body, data.data, (ssize_t)MIN(data.size, LARGEST_BODY - probe->body->len));
    if (probe->body->len == LARGEST_BODY)
        judge(probe);
}

/* For a hook the kubelet does this, since its old versions ignored the scheme. */
static void retry_without_tls(HttpProbe *probe)
{
    Arena *arena = &probe->call->arena;
    Headers harmless = {0};
    SPAN_EACH (header, probe->headers) {
        if (!g_str_equal(header->name, "Authorization"))
            span_append(arena, harmless, *header);
    }
    probe->headers = harmless;
    get(probe, arena_printf(arena, "http%s", probe->url + strlen("https")));
}

static void on_end(void *context, const char *failure)
{
    HttpProbe *probe = context;
    if (!failure)
        judge(probe);
    else if (probe->status)
        probe_finish(probe->call, (ProbeOutcome){RESULT_UNKNOWN, failure, .was_cut_short = true});
    else if (!g_str_has_suffix(failure, "tls: wrong version number"))
        probe_finish(probe->call, failure_of(probe, failure));
    else if (probe->call->is_hook && probe->n_requests == 1)
        retry_without_tls(probe);
    else
        probe_finish(probe->call, failure_of(probe, "http: server gave HTTP response to HTTPS client"));
}

static Headers request_headers(HttpProbe *probe)
{
    Arena *arena = &probe->call->arena;
    Headers headers = {0};
    if (probe->host_header)
        span_append(arena, headers, (Header){"Host", probe->host_header});
    SPAN_EACH (header, probe->headers)
        span_append(arena, headers, *header);
    if (probe->referrer && !headers_get(headers, "Referer"))
        span_append(arena, headers, (Header){"Referer", probe->referrer});
    span_append(arena, headers, (Header){"Connection", "close"});
    return headers;
}

static void get(HttpProbe *probe, const char *url)
{
    ProbeCall *call = probe->call;
    g_clear_pointer(&probe->http, http1_free);
    probe->url = url;
    probe->n_requests++;
    /* GLib would tidy the escapes of the rest, which must go out as the user wrote them. */
    const char *authority = strstr(url, "://") + strlen("://"), *rest = authority + strcspn(authority, "/?#");
    g_autofree char *origin = g_strndup(url, rest - url), *scheme = NULL;
    int port;
    if (!g_uri_split_network(origin, G_URI_FLAGS_NONE, &scheme, NULL, &port, NULL) || port == 0) {
        probe_finish_soon(call, failure_of(probe, "invalid URL"));
        return;
    }
    bool is_secure = g_str_equal(scheme, "https");
    if (!is_secure && !g_str_equal(scheme, "http")) {
        const char *cause = arena_printf(&call->arena, "unsupported protocol scheme \"%s\"", scheme);
        probe_finish_soon(call, failure_of(probe, cause));
        return;
    }
    call->at_deadline = failure_of(probe, "context deadline exceeded (Client.Timeout exceeded while awaiting headers)");
    const Destination to = {call->to.host, port > 0 ? port : is_secure ? 443 : 80, is_secure ? trusting_tls() : NULL};
    const char *target = arena_printf(&call->arena, "%s%.*s", *rest == '/' ? "" : "/", (int)strcspn(rest, "#"), rest);
    probe->http = http1_new(call->loop, &to);
    http1_send(probe->http, &(HttpRequest){"GET", target, request_headers(probe)},
               (Receiver){on_head, on_data, on_end, probe});
}

/* As Go sends it: Content-Type. */
static const char *canonical(Arena *arena, const char *name)
{
    char *copy = arena_strdup(arena, name);
    for (char *next = copy; *next; next++)
        *next = next == copy || next[-1] == '-' ? g_ascii_toupper(*next) : g_ascii_tolower(*next);
    return copy;
}

/* The user's take the place of the two usual ones, and an empty one drops them. */
static void choose_headers(HttpProbe *probe, const Value *given)
{
    static const char *const framing[] = {"Host", "Content-Length", "Transfer-Encoding", "Trailer", NULL};
    static const char *const usual[] = {"User-Agent", "Accept", NULL};
    Arena *arena = &probe->call->arena;
    Headers all = {0};
    VALUE_EACH (header, given)
        headers_add(arena, &all, canonical(arena, value_text_at(header, "name")), value_text_at(header, "value"));
    if (!headers_get(all, "User-Agent"))
        headers_add(arena, &all, "User-Agent", probe_user_agent(probe->call));
    if (!headers_get(all, "Accept"))
        headers_add(arena, &all, "Accept", "*/*");
    const char *host = headers_get(all, "Host");
    probe->host_header = host && *host ? host : NULL;
    SPAN_EACH (header, all) {
        if (!g_strv_contains(framing, header->name) && (*header->value || !g_strv_contains(usual, header->name)))
            span_append(arena, probe->headers, *header);
    }
}

/* A path may bring a query and escapes of its own. One with a broken escape is taken letter by letter. */
static const char *first_url(ProbeCall *call, const Value *http_get)
{
    const char *path = value_text_at(http_get, "path");
    g_autoptr(GBytes) plain = g_uri_unescape_bytes(path, (ssize_t)strcspn(path, "?"), NULL, NULL);
    g_autofree char *escaped = g_uri_escape_string(
        path, plain ? G_URI_RESERVED_CHARS_ALLOWED_IN_PATH "%?#[]" : G_URI_RESERVED_CHARS_ALLOWED_IN_PATH, FALSE);
    return arena_printf(&call->arena, "%s://%s%s%s",
                        value_text_is(value_get(http_get, "scheme"), "HTTPS") ? "https" : "http",
                        destination_authority(&call->arena, &call->to), strchr("/?#", *escaped) ? "" : "/", escaped);
}

static void stop(void *context)
{
    HttpProbe *probe = context;
    http1_free(probe->http);
    g_string_free(probe->body, TRUE);
}

void probe_by_http(ProbeCall *call, const Value *http_get)
{
    HttpProbe *probe = arena_new(&call->arena, HttpProbe, 1);
    *probe = (HttpProbe){call, .body = g_string_new(NULL)};
    arena_defer(&call->arena, stop, probe);
    choose_headers(probe, value_get(http_get, "httpHeaders"));
    get(probe, first_url(call, http_get));
}
