/* /healthz, /livez and /readyz, answered as Kubernetes' components answer them. */
#pragma once
#include "net/exchange.h"
#include "net/metrics.h"

enum { PROBE_HEALTHZ = 1, PROBE_LIVEZ = 2, PROBE_READYZ = 4 };

/* A table ends with a zeroed one. */
typedef struct {
    const char *name;
    unsigned probes;               /* Those that ask it. */
    bool (*passes)(void *context); /* NULL for one that always does. */
} HealthCheck;

typedef struct {
    const HealthCheck *checks;
    void *context;
    Metrics *results; /* For kubernetes_healthcheck and kubernetes_healthchecks_total, or NULL. */
} Health;

/* Understands ?verbose, ?exclude=NAME and /readyz/NAME. False, with the exchange untouched, for any other path. */
bool health_answer(const Health *health, Exchange *exchange, const Target *target);
