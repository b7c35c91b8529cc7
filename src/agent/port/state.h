/* What the files of the port share. */
#pragma once
#include "agent/port/port.h"
#include "agent/port/rotation.h"
#include "net/relay.h"

struct NodePort {
    Loop *loop;
    const Agent *agent;
    const Cri *cri;
    GrpcChannel *runtime;
    char *client_name;
    Listener *listener;
    Rotation *rotation;
    GQueue sessions; /* Those that the runtime has yet to give a URL. */
    Relays relays;
};

/* A request about a pod that the node has. It lives in the exchange's arena. */
typedef struct {
    NodePort *port;
    Exchange *exchange;
    Target target;
    const char *pod_name;
    const Value *pod_status;
    const char *container_name;    /* "" for a route that names none. */
    const Value *container_status; /* NULL if the pod has no such container. */
} Visit;

/* Each takes the exchange. */
void port_refuse(Exchange *exchange, int status, const char *format, ...) G_GNUC_PRINTF(3, 4);
void port_serve_logs(const Visit *visit);
void port_serve_exec(const Visit *visit);
void port_serve_attach(const Visit *visit);
void port_serve_forward(const Visit *visit);

void port_drop_sessions(NodePort *port);
