/* The Kubernetes API over a store. */
#pragma once
#include "doc/schema.h"
#include "doc/value.h"
#include "net/certificate.h"
#include "net/exchange.h"
#include "net/metrics.h"
#include "store/store.h"

typedef struct Server Server;

/* Of a request, and of a stored object. */
enum { LARGEST_BODY = 3 << 20 };

#define DEFAULT_SERVICE_RANGE "10.96.0.0/12"

/* The keys by which servers know of each other. They are of no use in a backup. */
#define SERVER_PRESENCE_KEYS STORE_ROOT "servers/"

typedef struct {
    const char *service_range; /* Of cluster IPs; NULL for the default. */
    const char *address;       /* As clients reach it. */
    Duration history;          /* How long a watch can resume; 0 for five minutes. */
    Duration event_lifetime;   /* 0 for an hour. */
    KeyPair authority;         /* Of the cluster. Borrowed. Without it there are no tokens, and no node can join. */
    const char *advertised;    /* The IPv4 address at which pods reach it, or NULL for none. */
    int port;
    Duration node_certificate_lifetime; /* 0 for a year. */
    Metrics *metrics;
    /* PEM, borrowed: who signs the certificates of the nodes' ports, if not the cluster's authority. */
    const char *node_authority;
    bool trusts_any_node;
    /* Once the store is read, and the namespaces and other objects that every cluster has are there. */
    Callback *on_ready;
    void *context;
} ServerOptions;

/* Borrows store. To stop: free the listener and the transports, close the store, and then free the server. */
Server *server_new(Loop *loop, Store *store, const ServerOptions *options, GError **error);
void server_free(Server *server); /* Accepts NULL. */

/* Before the store is closed: has the other servers take this one out of the Service `kubernetes` at once. */
void server_withdraw(Server *server);

Handler server_handler(Server *server);

/* Stores an object of another cluster as it stands, with its uid, times and status, past admission.
 * on_done gets NULL, or why not. */
void server_import(Server *server, const Resource *resource, const Value *object,
                   void (*on_done)(void *context, const char *failure), void *context);
