/* Asks the cluster who sent a request, and whether they may: a TokenReview for a bearer token, then a
 * SubjectAccessReview for the path. Verdicts are remembered briefly. */
#pragma once
#include "client/client.h"

typedef struct Gate Gate;

typedef struct {
    Client *authenticator, *authorizer;
    Duration allowed_for, refused_for; /* How long a verdict is remembered. */
    bool reviews_anonymous;            /* Else one without credentials is refused, whatever the cluster would say. */
    Handler handler;                   /* Gets the exchanges that are allowed. The gate answers the others. */
} GateOptions;

Gate *gate_new(const GateOptions *options);
void gate_free(Gate *gate); /* Accepts NULL. Aborts the exchanges that wait. */

/* For a GET of path, which must live as long as the exchange. */
void gate_admit(Gate *gate, Exchange *exchange, const char *path);
