/* A pod's log, exec, attach and portforward: the request is checked here, and goes on to the pod's node. */
#include "doc/writer.h"
#include "net/relay.h"
#include "server/enrolment.h"
#include "server/status.h"
#include "server/verbs.h"

enum { USUAL_NODE_PORT = 10250 };

/* Each connection gets a certificate of its own. This is room for clocks that differ. */
#define CERTIFICATE_LIFETIME (24 * 3600 * INSTANT_SECOND)

/* The API's name for a parameter, and the node's. */
typedef struct {
    const char *name, *on_node;
    bool is_flag;
} Parameter;

static const Parameter log_parameters[] = {
    {"follow", "follow", true},         {"previous", "previous", true},
    {"timestamps", "timestamps", true}, {"sinceSeconds", "sinceSeconds"},
    {"sinceTime", "sinceTime"},         {"tailLines", "tailLines"},
    {"limitBytes", "limitBytes"},       {0},
};
static const Parameter session_parameters[] = {
    {"stdin", "input", true}, {"stdout", "output", true}, {"stderr", "error", true},
    {"tty", "tty", true},     {"command", "command"},     {0},
};
static const Parameter forward_parameters[] = {{"ports", "port"}, {0}};

typedef struct {
    const char *subresource, *on_node;
    const Parameter *parameters;
    bool names_container;
} Stream;

static const Stream *find_stream(const Route *route)
{
    static const Stream streams[] = {
        {"log", "containerLogs", log_parameters, true},
        {"exec", "exec", session_parameters, true},
        {"attach", "attach", session_parameters, true},
        {"portforward", "portForward", forward_parameters},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++) {
        if (g_str_equal(route_part(route), streams[i].subresource))
            return &streams[i];
    }
    return NULL;
}

bool route_leads_to_node(const Route *route)
{
    return find_stream(route);
}

static bool check_least(Call *call, const char *parameter, int64_t least)
{
    const char *text = target_parameter(&call->target, parameter);
    int64_t number = least;
    if (text && !g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &number, NULL))
        return call_refuse(call, REASON_BAD_REQUEST, "%s must be a whole number, not \"%s\"", parameter, text);
    return number >= least ||
           call_refuse_option(call, "PodLogOptions", parameter, FAULT_INVALID,
                              least ? "must be greater than 0" : "must be greater than or equal to 0");
}

static bool check_log_options(Call *call)
{
    if (call_parameter(call, "sinceTime") && call_parameter(call, "sinceSeconds"))
        return call_refuse_option(call, "PodLogOptions", "sinceSeconds", FAULT_FORBIDDEN,
                                  "at most one of `sinceTime` or `sinceSeconds` may be specified");
    return check_least(call, "tailLines", 0) && check_least(call, "limitBytes", 1) &&
           check_least(call, "sinceSeconds", 1);
}

/* NULL after a refusal. */
static const char *choose_container(Call *call, const Value *spec)
{
    static const char *const lists[] = {"initContainers", "containers", "ephemeralContainers"};
    const char *wanted = call_parameter(call, "container");
    const Value *containers = value_get(spec, "containers");
    if (!wanted && value_count(containers) == 1)
        return value_text_at(value_first(containers), "name");
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        VALUE_EACH (container, value_get(spec, lists[i])) {
            const char *name = value_text_at(container, "name");
            if (g_strcmp0(name, wanted) == 0)
                return name;
            g_string_append_printf(names, "%s%s", names->len ? " " : "", name);
        }
    }
    if (wanted)
        call_refuse(call, REASON_BAD_REQUEST, "container %s is not valid for pod %s", wanted, call->route.name);
    else
        call_refuse(call, REASON_BAD_REQUEST, "a container name must be specified for pod %s, choose one of: [%s]",
                    call->route.name, names->str);
    return NULL;
}

static void append_segment(GString *target, const char *text)
{
    http_append_escaped(g_string_append_c(target, '/'), text);
}

static void append_parameter(GString *target, const char *name, const char *value)
{
    g_string_append_printf(target, "%c%s=", strchr(target->str, '?') ? '&' : '?', name);
    http_append_escaped(target, value);
}

static const char *target_on_node(Call *call, const Stream *stream, const char *container)
{
    g_autoptr(GString) target = g_string_new(NULL);
    append_segment(target, stream->on_node);
    append_segment(target, call->route.namespace);
    append_segment(target, call->route.name);
    if (stream->names_container)
        append_segment(target, container);
    for (const Parameter *known = stream->parameters; known->name; known++) {
        if (known->is_flag && target_flag(&call->target, known->name))
            append_parameter(target, known->on_node, "1");
        SPAN_EACH (given, call->target.parameters) {
            if (!known->is_flag && g_str_equal(given->name, known->name))
                append_parameter(target, known->on_node, given->value);
        }
    }
    return arena_strdup(call->scratch, target->str);
}

/* *own_certificate is "" unless the node's signs itself. */
static bool find_node(Call *call, const char *name, Destination *destination, const char **own_certificate)
{
    static const char *const preferred[] = {"InternalIP", "ExternalIP", "InternalDNS", "ExternalDNS", "Hostname"};
    Collection *nodes = server_core_collection(call->server, "Node");
    const Record *record = collection_get(nodes, name);
    if (!record)
        return call_refuse_missing(call, nodes->resource, name);
    const Value *node = record_open(call->scratch, record, nodes->resource);
    if (value_text_is(value_get(value_at(node, "metadata.labels"), LABEL_SIMULATED), "true"))
        return call_refuse(
            call, REASON_BAD_REQUEST,
            "pod %s is on the simulated node %s, which runs no containers: `berth up --nodes N` has real ones",
            call->route.name, name);
    *own_certificate = value_text(value_get(value_at(node, "metadata.annotations"), ANNOTATION_SERVING_CERTIFICATE));
    const Value *address = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(preferred) && !address; i++)
        address = value_find(value_at(node, "status.addresses"), "type", preferred[i]);
    int64_t port = value_int(value_at(node, "status.daemonEndpoints.kubeletEndpoint.Port"), 0);
    *destination =
        (Destination){value_text_at(address, "address"), port > 0 && port <= UINT16_MAX ? (int)port : USUAL_NODE_PORT};
    destination->server_name = enrolment_serving_name(call->server, call->scratch, name);
    return *destination->host || call_refuse(call, REASON_INTERNAL_ERROR, "node %s has no address", name);
}

static const char *authority_of_node(const Call *call, const Destination *destination, const char *own_certificate)
{
    const ServerOptions *options = &call->server->options;
    if (destination->server_name) /* It has joined. */
        return options->authority.certificate;
    return options->node_authority ?: *own_certificate ? own_certificate : options->authority.certificate;
}

/* The certificate is in no group: a node that names another server's address gains nothing by it. */
static SSL_CTX *tls_for_node(Call *call, const char *trusted, bool skips_verification)
{
    const ServerOptions *options = &call->server->options;
    const CertificateRequest request = {USE_CLIENT, USER_KUBELET_CLIENT, .expires = loop_now() + CERTIFICATE_LIFETIME};
    TlsClientOptions tls = {trusted, skips_verification || options->trusts_any_node};
    g_autoptr(GError) error = NULL;
    SSL_CTX *context = NULL;
    if (options->authority.key &&
        certificate_issue(call->scratch, &request, &options->authority, &tls.identity, &error))
        context = tls_client_new(&tls, &error);
    if (!context)
        call_refuse(call, REASON_INTERNAL_ERROR, "cannot set up TLS for the node: %s",
                    error ? error->message : "the server has no authority");
    return context;
}

static void answer_status(Exchange *exchange, Reason reason, const char *message)
{
    const Value *status = status_failure(&exchange->arena, reason, message);
    g_autoptr(GString) body = g_string_new(NULL);
    writer_json(body, status, JSON_COMPACT);
    exchange_reply(exchange, (int)value_int(value_get(status, "code"), 500), "application/json", bytes_of_string(body));
}

/* kubectl takes a refused WebSocket as its cue to try SPDY, and shows the text of a refusal of that. */
static void on_refusal(Exchange *exchange, int status, const char *text)
{
    Arena *arena = &exchange->arena;
    const char *hint = strstr(text, "certificate") || strstr(text, "mismatch")
                           ? " (see --kubelet-certificate-authority of berth server)"
                           : "";
    if (!status)
        answer_status(exchange, REASON_UNKNOWN, arena_printf(arena, "error dialing backend: %s%s", text, hint));
    else if (request_asks_to_switch(&exchange->request) && status >= 400)
        exchange_reply(exchange, status, "text/plain; charset=utf-8", bytes_of_text(text));
    else if (status == 400 || status == 404)
        answer_status(exchange, status == 400 ? REASON_BAD_REQUEST : REASON_NOT_FOUND, text);
    else
        answer_status(exchange, REASON_UNKNOWN, arena_printf(arena, "the node answered %d: %s", status, text));
}

static void relay_to_node(Call *call, const char *node, const char *target, bool is_log)
{
    Destination destination = {0};
    const char *own_certificate = "";
    if (!find_node(call, node, &destination, &own_certificate))
        return;
    if (!is_log && !request_asks_to_switch(&call->exchange->request)) {
        call_refuse(call, REASON_BAD_REQUEST, "Upgrade request required");
        return;
    }
    g_autoptr(SSL_CTX) tls = tls_for_node(call, authority_of_node(call, &destination, own_certificate),
                                          is_log && target_flag(&call->target, "insecureSkipTLSVerifyBackend"));
    if (!tls)
        return;
    destination.tls = tls;
    call->status = is_log ? 200 : 101;
    relay_start(&call->server->relays, g_steal_pointer(&call->exchange), &destination, target, on_refusal);
}

void stream_from_node(Call *call)
{
    const Route *route = &call->route;
    const Stream *stream = find_stream(route);
    bool is_log = stream->parameters == log_parameters;
    if (is_log && !check_log_options(call))
        return;
    const Record *pod = collection_get(call->collection, call_path(call));
    if (!pod) {
        call_refuse_missing(call, route->resource, route->name);
        return;
    }
    const Value *spec = value_get(record_open(call->scratch, pod, route->resource), "spec");
    const char *container = stream->names_container ? choose_container(call, spec) : "";
    const char *node = value_text_at(spec, "nodeName");
    if (!container)
        return;
    if (*node) {
        relay_to_node(call, node, target_on_node(call, stream, container), is_log);
    } else if (is_log) {
        call_answer(call, 204);
        call->content_type = "text/plain";
    } else {
        call_refuse(call, REASON_BAD_REQUEST, "pod %s does not have a host assigned", route->name);
    }
}
