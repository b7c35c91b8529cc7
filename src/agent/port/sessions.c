/* /exec, /attach and /portForward. The runtime serves each session at a URL of its own, to which the request goes on.
 */
#include "agent/cri/cri.pb-c.h"
#include "agent/port/state.h"

#define RUNTIME_TIMEOUT (30 * INSTANT_SECOND)

/* It lives in the exchange's arena. */
typedef struct {
    NodePort *port;
    Exchange *exchange;
    GList link;
    GrpcCall *call;
} Session;

static void pass_refusal(Exchange *exchange, int status, const char *text)
{
    if (status)
        port_refuse(exchange, status, "%s", text);
    else
        port_refuse(exchange, 500, "cannot reach the runtime's streaming server: %s", text);
}

static void relay_to(NodePort *port, Exchange *exchange, const char *url)
{
    Destination destination;
    bool needs_tls;
    g_autofree char *path = NULL;
    if (!g_str_has_prefix(url, "http://") ||
        !destination_parse(&exchange->arena, url, &destination, &needs_tls, NULL) ||
        !g_uri_split(url, G_URI_FLAGS_ENCODED, NULL, NULL, NULL, NULL, &path, NULL, NULL, NULL))
        port_refuse(exchange, 500,
                    "the runtime's streaming server must speak plain HTTP: turn enable_tls_streaming off");
    else
        relay_start(&port->relays, exchange, &destination, path, pass_refusal);
}

static void on_url(void *context, const GrpcResult *result)
{
    Session *session = context;
    Exchange *exchange = session->exchange;
    const Runtime__V1__ExecResponse *answer = result->answer;
    g_queue_unlink(&session->port->sessions, &session->link);
    if (answer)
        relay_to(session->port, exchange, answer->url);
    else
        port_refuse(exchange, result->code == GRPC_NOT_FOUND ? 404 : 500, "%s",
                    grpc_describe(&exchange->arena, result));
}

static void ask_for_url(const Visit *visit, const char *method, const void *message)
{
    NodePort *port = visit->port;
    Session *session = arena_new(&visit->exchange->arena, Session, 1);
    const GrpcRequest request = {method, message, &runtime__v1__exec_response__descriptor, RUNTIME_TIMEOUT};
    *session = (Session){port, visit->exchange, {session}, grpc_call(port->runtime, &request, on_url, session)};
    g_queue_push_tail_link(&port->sessions, &session->link);
}

void port_drop_sessions(NodePort *port)
{
    for (GList *link; (link = g_queue_pop_head_link(&port->sessions));) {
        Session *session = link->data;
        grpc_cancel(session->call);
        exchange_abort(session->exchange);
    }
}

static bool find_running(const Visit *visit, const Value *status, CriContainer *container)
{
    return cri_find_container(visit->port->cri, value_text_at(status, "containerID"), container) &&
           container->is_running;
}

/* What exec and attach both say. False after a refusal. */
static bool read_streams(const Visit *visit, Runtime__V1__AttachRequest *streams)
{
    const Target *target = &visit->target;
    *streams = (Runtime__V1__AttachRequest)RUNTIME__V1__ATTACH_REQUEST__INIT;
    streams->tty = target_flag(target, "tty");
    streams->stdin = target_flag(target, "input");
    streams->stdout = target_flag(target, "output");
    streams->stderr = target_flag(target, "error") && !streams->tty; /* A terminal has one output. */
    CriContainer container;
    if (!streams->stdin && !streams->stdout && !streams->stderr) {
        port_refuse(visit->exchange, 400, "you must specify at least 1 of stdin, stdout, stderr");
        return false;
    }
    if (!find_running(visit, visit->container_status, &container)) {
        port_refuse(visit->exchange, 500, "container not found (\"%s\")", visit->container_name);
        return false;
    }
    streams->container_id = (char *)container.id;
    return true;
}

void port_serve_attach(const Visit *visit)
{
    Runtime__V1__AttachRequest request;
    if (read_streams(visit, &request))
        ask_for_url(visit, CRI_RUNTIME("Attach"), &request);
}

void port_serve_exec(const Visit *visit)
{
    Runtime__V1__AttachRequest streams;
    if (!read_streams(visit, &streams))
        return;
    SPAN(char *) words = {0};
    SPAN_EACH (parameter, visit->target.parameters) {
        if (g_str_equal(parameter->name, "command"))
            span_append(&visit->exchange->arena, words, (char *)parameter->value);
    }
    const Runtime__V1__ExecRequest request = {
        PROTOBUF_C_MESSAGE_INIT(&runtime__v1__exec_request__descriptor),
        .container_id = streams.container_id,
        .n_cmd = words.n,
        .cmd = words.items,
        .tty = streams.tty,
        .stdin = streams.stdin,
        .stdout = streams.stdout,
        .stderr = streams.stderr,
    };
    ask_for_url(visit, CRI_RUNTIME("Exec"), &request);
}

/* Over WebSocket the request names the ports. Over SPDY each stream names its own. */
static bool read_ports(const Visit *visit, Runtime__V1__PortForwardRequest *request)
{
    SPAN(int32_t) ports = {0};
    SPAN_EACH (parameter, visit->target.parameters) {
        g_auto(GStrv) items = g_strsplit(g_str_equal(parameter->name, "port") ? parameter->value : "", ",", -1);
        for (char **item = items; *item; item++) {
            guint64 number;
            if (!g_ascii_string_to_unsigned(*item, 10, 1, UINT16_MAX, &number, NULL)) {
                port_refuse(visit->exchange, 400, "unable to parse \"%s\" as a port", *item);
                return false;
            }
            span_append(&visit->exchange->arena, ports, (int32_t)number);
        }
    }
    request->n_port = ports.n;
    request->port = ports.items;
    return true;
}

void port_serve_forward(const Visit *visit)
{
    static const char *const lists[] = {"containerStatuses", "initContainerStatuses"};
    Runtime__V1__PortForwardRequest request = RUNTIME__V1__PORT_FORWARD_REQUEST__INIT;
    if (!read_ports(visit, &request))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        VALUE_EACH (status, value_get(visit->pod_status, lists[i])) {
            CriContainer container;
            if (!find_running(visit, status, &container))
                continue;
            request.pod_sandbox_id = (char *)container.sandbox_id;
            ask_for_url(visit, CRI_RUNTIME("PortForward"), &request);
            return;
        }
    }
    port_refuse(visit->exchange, 500, "no container of pod \"%s\" is running", visit->pod_name);
}
