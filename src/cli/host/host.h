/* An API server with all that it needs: a data folder, a store, keys and a port. For `server` and `up`. */
#pragma once
#include "cli/console.h"
#include "cli/settings.h"
#include "net/listener.h"
#include "server/server.h"
#include "store/etcd.h"

extern const Setting host_settings[];

/* Start from a zeroed one. */
typedef struct {
    Loop *loop;
    const char *folder;
    const char *advertise_address; /* If set before host_open, it stands in for the flag. */
    bool listens_where_advertised; /* Set before host_open: there too, whatever --bind-address says. */
    bool is_ready, is_stopping, is_awake;
    size_t arrivals;
    const char *url;
    KeyPair authority;
    Metrics *metrics;
    EtcdOptions etcd;    /* It has no members on SQLite. */
    int lock;            /* On the folder, where the store holds none. */
    const char *failure; /* Why it has stopped by itself. */
    Store *store;
    Server *server;
    Listener *listener, *second_listener;
    Arena arena;
} Host;

/* Also writes the folder's kubeconfig. The server arrives, as below, once it answers requests. */
bool host_open(Host *host, const char *folder, Settings settings, GError **error);

/* Runs the loop until host_arrive has been called n more times. False if a signal has said to stop. */
bool host_await(Host *host, size_t n);
void host_arrive(void *context); /* A Callback, whose context is the host. */

/* Makes /readyz pass, says how to connect, and runs the loop until a signal says to stop. */
void host_serve(Host *host, Console *console);

/* The exit status once it has stopped. Prints the cause, if that was no signal. */
Status host_status(const Host *host, Console *console);

/* Accepts one that is half open. Free the clients within this process first. */
void host_close(Host *host);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Host, host_close)
