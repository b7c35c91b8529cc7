#include "agent/probe/call.h"
#include "api/container.h"
#include "doc/schema.h"

void prober_cancel(ProbeCall *call)
{
    if (!call)
        return;
    timer_free(call->deadline);
    arena_clear(&call->arena);
    g_free(call);
}

void probe_finish(ProbeCall *call, ProbeOutcome outcome)
{
    g_autofree char *output = g_utf8_make_valid(outcome.output ?: "", -1);
    outcome.output = output;
    ProbeHandler *on_done = call->on_done;
    void *context = call->context;
    prober_cancel(call);
    on_done(context, &outcome);
}

void probe_finish_soon(ProbeCall *call, ProbeOutcome outcome)
{
    call->at_deadline = outcome;
    timer_soon(call->deadline);
}

const char *probe_user_agent(ProbeCall *call)
{
    const char *version = KUBERNETES_VERSION;
    return arena_printf(&call->arena, "kube-%s/%.*s", call->is_hook ? "lifecycle" : "probe",
                        (int)(strrchr(version, '.') - version), version);
}

static void on_deadline(void *context)
{
    ProbeCall *call = context;
    probe_finish(call, call->at_deadline);
}

typedef struct {
    ProbeCall *call;
    Dial *dial;
} TcpProbe;

static void on_connected(void *context, struct bufferevent *connection, const char *failure)
{
    TcpProbe *probe = context;
    probe->dial = NULL;
    g_clear_pointer(&connection, bufferevent_free);
    probe_finish(probe->call, (ProbeOutcome){failure ? RESULT_FAILURE : RESULT_SUCCESS, failure});
}

static void stop_dialing(void *probe)
{
    dial_cancel(((TcpProbe *)probe)->dial);
}

static void probe_by_tcp(ProbeCall *call, G_GNUC_UNUSED const Value *tcp_socket)
{
    Arena *arena = &call->arena;
    TcpProbe *probe = arena_new(arena, TcpProbe, 1);
    *probe = (TcpProbe){call, dial_start(call->loop, &call->to, INSTANT_NEVER, on_connected, probe)};
    arena_defer(arena, stop_dialing, probe);
    call->at_deadline.output = arena_printf(arena, "dial tcp %s: i/o timeout", destination_authority(arena, &call->to));
}

/* Returns why the action leads nowhere, or NULL. */
static const char *aim(ProbeCall *call, const Value *action, const ProbeRequest *request)
{
    const Value *port = value_get(action, "port");
    int64_t number = value_int(port, 0);
    if (value_is(port, VALUE_STRING)) {
        const Value *named = container_port_named(request->container, port->text);
        number = value_int(value_get(named, "containerPort"), 0);
        if (!named && !g_ascii_string_to_signed(port->text, 10, INT64_MIN, INT64_MAX, &number, NULL))
            return arena_printf(&call->arena, "strconv.Atoi: parsing \"%s\": invalid syntax", port->text);
    }
    if (number < 1 || number > UINT16_MAX)
        return arena_printf(&call->arena, "invalid port number: %" G_GINT64_FORMAT, number);
    const char *host = *value_text_at(action, "host") ? value_text_at(action, "host") : request->pod_ip;
    if (!host || !*host)
        return "the pod has no address";
    call->to = (Destination){arena_strdup(&call->arena, host), (int)number};
    return NULL;
}

ProbeCall *prober_start(Loop *loop, const ProbeRequest *request, ProbeHandler *on_done, void *context)
{
    static const struct {
        const char *field;
        void (*start)(ProbeCall *call, const Value *action);
    } kinds[] = {{"httpGet", probe_by_http}, {"tcpSocket", probe_by_tcp}, {"grpc", probe_by_grpc}};

    ProbeCall *call = g_new(ProbeCall, 1);
    *call = (ProbeCall){
        .loop = loop,
        .timeout = request->timeout ?: INSTANT_NEVER,
        .is_hook = request->is_hook,
        .deadline = timer_new(loop, on_deadline, call),
        .at_deadline = {RESULT_FAILURE},
        .on_done = on_done,
        .context = context,
    };
    timer_start(call->deadline, call->timeout);
    const char *fault = "missing probe handler";
    for (size_t i = 0; i < G_N_ELEMENTS(kinds) && fault; i++) {
        const Value *action = value_get(request->action, kinds[i].field);
        if (action && !(fault = aim(call, action, request)))
            kinds[i].start(call, action);
    }
    if (fault)
        probe_finish_soon(call, (ProbeOutcome){call->is_hook ? RESULT_FAILURE : RESULT_UNKNOWN, fault});
    return call;
}
