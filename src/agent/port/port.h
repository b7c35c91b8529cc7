/* A node's HTTPS port, on which the API server asks for logs, exec, attach and port-forward by the kubelet's routes.
 * It also rotates the containers' logs. */
#pragma once
#include "agent/agent.h"
#include "agent/cri/cri.h"
#include "net/listener.h"

typedef struct NodePort NodePort;

typedef struct {
    /* These three are borrowed. */
    const Agent *agent;
    const Cri *cri;
    GrpcChannel *runtime;

    const char *address; /* --address, or NULL for all. */
    int port;            /* --port; 0 for any that is free. */
    KeyPair serving;
    const char *client_authority; /* PEM, from --client-ca-file. With none, nobody is let in. */
    const char *client_name;      /* The one user who is let in; NULL for kube-apiserver-kubelet-client. */
    int64_t largest_log;          /* --container-log-max-size in bytes; 0 for 10Mi. */
    int most_logs;                /* --container-log-max-files, at least 2; 0 for 5. */
} NodePortOptions;

NodePort *node_port_new(Loop *loop, const NodePortOptions *options, GError **error);
void node_port_free(NodePort *port); /* Accepts NULL. Ends every stream. */

/* For listener_port, and for listener_rekey after a certificate was renewed. */
Listener *node_port_listener(const NodePort *port);
