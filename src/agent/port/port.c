#include "agent/port/state.h"

enum { MOST_CONNECTIONS = 1024, LARGEST_BODY = 1024 };

/* Each goes on with /NAMESPACE/POD. */
static const struct {
    const char *name;
    void (*serve)(const Visit *visit);
    bool names_container, switches;
} routes[] = {
    {"containerLogs", port_serve_logs, .names_container = true},
    {"exec", port_serve_exec, .names_container = true, .switches = true},
    {"attach", port_serve_attach, .names_container = true, .switches = true},
    {"portForward", port_serve_forward, .switches = true},
};

void port_refuse(Exchange *exchange, int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(&exchange->arena, format, arguments);
    va_end(arguments);
    exchange_add_header(exchange, "X-Content-Type-Options", "nosniff");
    exchange_reply(exchange, status, "text/plain; charset=utf-8", bytes_of_text(text));
}

/* The authority also signs for users and nodes, and whoever is let in can run anything in any container. */
static bool let_in(const NodePort *port, Exchange *exchange)
{
    const char *user = exchange->identity.user;
    if (!user)
        port_refuse(exchange, 401, "Unauthorized: the node takes only a certificate from its --client-ca-file");
    else if (!g_str_equal(user, port->client_name))
        port_refuse(exchange, 403, "Forbidden: the node takes only the API server's certificate, for %s, and not %s",
                    port->client_name, user);
    else
        return true;
    return false;
}

static bool find_subject(Visit *visit, bool names_container)
{
    const char **words = visit->target.segments.items;
    visit->pod_name = words[2];
    visit->container_name = names_container ? words[3] : "";
    if (!agent_find_pod(visit->port->agent, words[1], words[2], &visit->exchange->arena, &visit->pod_status))
        return false;
    visit->container_status =
        value_find(value_get(visit->pod_status, "containerStatuses"), "name", visit->container_name)
            ?: value_find(value_get(visit->pod_status, "initContainerStatuses"), "name", visit->container_name);
    return true;
}

static void follow_route(Visit *visit)
{
    Exchange *exchange = visit->exchange;
    const char *method = exchange->request.method;
    size_t n_words = visit->target.segments.n;
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        if (n_words != 3U + routes[i].names_container || !g_str_equal(visit->target.segments.items[0], routes[i].name))
            continue;
        if (!g_str_equal(method, "GET") && !(routes[i].switches && g_str_equal(method, "POST")))
            port_refuse(exchange, 405, "%s is not allowed here", method);
        else if (!find_subject(visit, routes[i].names_container))
            port_refuse(exchange, 404, "pod \"%s\" does not exist", visit->pod_name);
        else if (routes[i].switches && !request_asks_to_switch(&exchange->request))
            port_refuse(exchange, 400, "Upgrade request required");
        else
            routes[i].serve(visit);
        return;
    }
    port_refuse(exchange, 404, "berth's agent serves only /containerLogs, /exec, /attach, /portForward and /healthz");
}

static void handle(void *context, Exchange *exchange)
{
    Visit visit = {context, exchange};
    if (!let_in(visit.port, exchange))
        return;
    if (!target_parse(&exchange->arena, exchange->request.target, &visit.target))
        port_refuse(exchange, 400, "the URL is malformed");
    else if (visit.target.segments.n == 1 && g_str_equal(visit.target.segments.items[0], "healthz"))
        exchange_reply(exchange, 200, "text/plain; charset=utf-8", bytes_of_text("ok"));
    else
        follow_route(&visit);
}

NodePort *node_port_new(Loop *loop, const NodePortOptions *options, GError **error)
{
    NodePort *port = g_new(NodePort, 1);
    *port = (NodePort){
        .loop = loop,
        .agent = options->agent,
        .cri = options->cri,
        .runtime = options->runtime,
        .client_name = g_strdup(options->client_name ?: USER_KUBELET_CLIENT),
        .rotation = rotation_new(loop, options),
        .relays = {loop},
    };
    const ListenerOptions listening = {
        .address = options->address,
        .port = options->port,
        .serving = options->serving,
        .client_authority = options->client_authority,
        .largest_body = LARGEST_BODY,
        .most_connections = MOST_CONNECTIONS,
        .handler = {handle, port},
    };
    port->listener = listener_new(loop, &listening, error);
    if (!port->listener)
        g_clear_pointer(&port, node_port_free);
    return port;
}

void node_port_free(NodePort *port)
{
    if (!port)
        return;
    listener_free(port->listener);
    port_drop_sessions(port);
    relays_clear(&port->relays);
    rotation_free(port->rotation);
    g_free(port->client_name);
    g_free(port);
}

Listener *node_port_listener(const NodePort *port)
{
    return port->listener;
}
