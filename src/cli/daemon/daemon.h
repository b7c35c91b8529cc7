/* Runs one component against a cluster until it is told to stop: its connection, its lease, its health port, and a
 * clean end. A command offers the tables of the flags that it wants: those of flags/daemon.h and health_port.h. */
#pragma once
#include "cli/console.h"
#include "cli/daemon/health_port.h"
#include "cli/flags/daemon.h"
#include "client/events.h"

/* What a component is given. It calls on_synced once, when it has read the cluster. */
typedef struct {
    Client *client;
    Recorder *recorder;
    Metrics *metrics;
    Callback *on_synced;
    void *context;
} Footing;

typedef struct {
    ClientOptions client;   /* Its agent names the component. */
    const char *lease;      /* The default, or NULL for a component that holds no election. */
    int port;               /* The default; 0 for none. */
    const char *sync_check; /* What /readyz calls having synced. */
    /* Gives the self of the calls below, or NULL with *error set. */
    void *(*start)(void *context, const Footing *footing, GError **error);
    /* Once it is synced and holds the lease. election is NULL where there is none. May be NULL. */
    void (*lead)(void *self, const Election *election);
    /* Finishes what is under way, and then calls on_done. May be NULL. */
    void (*stop)(void *self, Callback *on_done, void *context);
    void (*free)(void *self);
    void *context;
} Component;

/* STATUS_OK after SIGTERM or SIGINT, STATUS_BAD_NEWS after a lost lease, and STATUS_ERROR if it cannot start. */
Status daemon_run(const Component *component, Settings settings, Console *console);

/* By the name of the Lease. */
extern const Metric leader_metric;
