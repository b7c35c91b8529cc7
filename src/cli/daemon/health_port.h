/* A component's HTTPS port: its health, and its metrics for callers whom the cluster allows. */
#pragma once
#include "cli/settings.h"
#include "client/client.h"
#include "net/health.h"

typedef struct HealthPort HealthPort;

/* All of it must outlive the port. */
typedef struct {
    int port;
    Client *client; /* Checks callers, unless the flags name another kubeconfig for that. */
    const Metrics *metrics;
    const HealthCheck *checks;
    void *context;
} HealthPortOptions;

/* --secure-port, --bind-address, and the flags for TLS, authentication and authorization. */
extern const Setting health_port_settings[];

HealthPort *health_port_new(Settings settings, const HealthPortOptions *options, GError **error);
void health_port_free(HealthPort *port); /* Accepts NULL. */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HealthPort, health_port_free)
