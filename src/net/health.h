/* /healthz, /livez and /readyz, answered as Kubernetes' components answer them. */
#pragma once
#include "net/exchange.h"

/* A table ends with a zeroed one. */
typedef struct {
    const char *name;
    bool (*passes)(void *context); /* NULL for one that always does. */
    bool is_for_readiness;         /* Only /readyz asks it. */
} HealthCheck;

/* Understands ?verbose, ?exclude=NAME and /readyz/NAME. False, with the exchange untouched, for any other path. */
bool health_answer(Exchange *exchange, const Target *target, const HealthCheck *checks, void *context);
