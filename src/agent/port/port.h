/* A node's HTTPS port, on which the API server asks for logs, exec, attach and port-forward by the kubelet's routes.
 * It finds a container by its pod's status, and asks the runtime for the rest. It also rotates the containers' logs. */
#pragma once
#include "client/client.h"
#include "net/dial.h"
#include "net/listener.h"

typedef struct NodePort NodePort;

typedef struct {
    const char *node_name;
    const char *address; /* --address, or NULL for all. */
    int port;            /* --port; 0 for any that is free. */
    KeyPair serving;
    const char *client_authority; /* PEM, from --client-ca-file. With none, nobody is let in. */
    const char *client_name;      /* The one user who is let in; NULL for kube-apiserver-kubelet-client. */
    Destination runtime;          /* --container-runtime-endpoint */
    const char *logs_folder;      /* --pod-logs-dir */
    int64_t largest_log;          /* --container-log-max-size in bytes; 0 for 10Mi. */
    int most_logs;                /* --container-log-max-files, at least 2; 0 for 5. */
} NodePortOptions;

/* Borrows client, and copies options. */
NodePort *node_port_new(Client *client, const NodePortOptions *options, GError **error);
void node_port_free(NodePort *port); /* Accepts NULL. Ends every stream. */

/* For listener_port, and for listener_rekey after a certificate was renewed. */
Listener *node_port_listener(const NodePort *port);
