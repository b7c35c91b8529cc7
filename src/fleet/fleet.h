/* The real nodes of `up`. */
#pragma once
#include "client/client.h"
#include "fleet/wiring.h"
#include "net/certificate.h"

typedef struct Fleet Fleet;

/* All is borrowed. */
typedef struct {
    const char *data_folder;
    size_t n_nodes;
    Subnet pods, services;
    SPAN(int) registry_ports; /* Of this machine's loopback, which each node has on its own too. */
    SPAN(const char *) agent_flags;
} FleetOptions;

/* How many nodes the last `up` of a folder had. */
size_t fleet_recall(const char *data_folder);

bool fleet_is_running(const char *data_folder);

/* Waits until nothing is left of the nodes of an `up` that has ended, and removes what a killed keeper could not. */
bool fleet_await_end(const char *data_folder, GError **error);

/* Makes the nodes' network. */
Fleet *fleet_new(const FleetOptions *options, GError **error);

/* The address at which the API server must listen for the nodes. */
const char *fleet_gateway(const Fleet *fleet);

/* Starts the nodes, and deletes those that an earlier `up` had beyond them. on_settled is called once: when all are
 * Ready, or when one cannot start. */
bool fleet_start(Fleet *fleet, Client *client, const KeyPair *authority, int port, Callback *on_settled, void *context,
                 GError **error);
bool fleet_has_failed(const Fleet *fleet);

/* Accepts NULL. Runs the loop until the nodes have ended. */
void fleet_free(Fleet *fleet);
