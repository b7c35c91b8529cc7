/* Requests to a Kubernetes API server: credentials, the rate limit, and waiting when the server asks for it. */
#pragma once
#include "client/kubeconfig.h"
#include "doc/schema.h"
#include "doc/value.h"
#include "net/metrics.h"
#include "net/transport.h"

typedef struct Client Client;
typedef struct Pending Pending;

typedef struct {
    const char *agent; /* "scheduler": the end of the User-Agent. */
    double qps;        /* 0 for no limit. Watches and urgent calls do not count; background calls count apart. */
    int burst;
    size_t most_in_flight;  /* Of normal calls. 0 for a number that suits the transport. */
    bool wants_json;        /* Else answers are asked for as protobuf first. Bodies are always JSON. */
    bool wants_compression; /* Unless the kubeconfig forbids it. It pays over a long way. */
    bool is_read_only;      /* Any method but GET is then a bug, and aborts. */
    Metrics *metrics;       /* For rest_client_requests_total and the like, or NULL. */
} ClientOptions;

/* Takes access. */
Client *client_new(Loop *loop, Access *access, const ClientOptions *options, GError **error);

/* Takes transport, and sends no credentials. */
Client *client_new_over(Loop *loop, Transport *transport, const ClientOptions *options);

/* Accepts NULL. Cancels every call. Free its users first, and do not call it from a handler. */
void client_free(Client *client);

Loop *client_loop(const Client *client);
const Access *client_access(const Client *client); /* NULL for one that was given its transport. */

typedef enum { PATCH_STRATEGIC, PATCH_MERGE, PATCH_JSON, PATCH_APPLY } PatchType;

/* Calls wait their turn, behind the rate limit and a bound on those in flight. */
typedef enum {
    URGENCY_NORMAL,
    URGENCY_URGENT,     /* Waits for nothing: a leader's lease. */
    URGENCY_BACKGROUND, /* Goes when no other waits for a place in flight: events. */
} Urgency;

typedef struct {
    const char *method;
    const Resource *resource;
    const char *namespace, *name, *subresource; /* Each NULL or empty for none. */
    const char *path;                           /* In place of the four above. */
    const char *query;                          /* Encoded, with no "?"; or NULL. */
    const char *manager;                        /* The fieldManager, or NULL. */
    const Value *body;
    PatchType patch;
    Urgency urgency;
    Duration timeout;    /* From when it is first sent, for all tries together. 0 for 30 seconds. */
    bool ignores_object; /* A success is not parsed. */
    /* Makes it a watch: the body of a success comes here piece by piece, before the handler is called. */
    void (*on_data)(void *context, Bytes data, bool is_protobuf);
} Call;

/* Valid during the handler only. */
typedef struct {
    int status;          /* 0 when none came: the request may or may not have had its effect. */
    const char *reason;  /* Of a failure's Status: "NotFound", "Conflict". Else "". */
    const char *message; /* Says why it failed. Else "". */
    Value *object;       /* The body, or NULL. */
    Arena *arena;
    GString *body; /* As it came, or NULL. The handler may overwrite it. */
    bool is_protobuf;
} Answer;

static inline bool answer_is_ok(const Answer *answer)
{
    return answer->status >= 200 && answer->status < 300;
}

typedef void AnswerHandler(void *context, const Answer *answer);

/* Copies call. on_answer may be NULL; else it is called once, on a later turn of the loop. A call is repeated only
 * where that is safe: after a Retry-After, after a 401 with fresh credentials, and a GET after a broken connection. */
Pending *client_call(Client *client, const Call *call, AnswerHandler *on_answer, void *context);

/* Its handler is not called. One that is not sent yet never is. Not valid once the handler has been called. */
void client_cancel(Client *client, Pending *pending);

/* For a leader: from this uptime on, a write of normal urgency fails unsent. So what was decided before a freeze is not
 * carried out after it. The server is told to drop one that it has not carried out within grace after that. */
void client_fence_writes(Client *client, Duration uptime, Duration grace);

/* For feed.c. */
GQueue *client_feeds(Client *client);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)
