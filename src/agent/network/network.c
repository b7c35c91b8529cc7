#include "agent/network/network.h"

struct Network {
    NetworkOptions options;
    Timer *synced;
};

Network *network_new(Client *client, const NetworkOptions *options, G_GNUC_UNUSED GError **error)
{
    Network *network = g_new0(Network, 1);
    network->options = *options;
    if (options->on_synced) {
        network->synced = timer_new(client_loop(client), options->on_synced, options->context);
        timer_soon(network->synced);
    }
    return network;
}

void network_free(Network *network)
{
    if (!network)
        return;
    timer_free(network->synced);
    g_free(network);
}

const char *network_fault(G_GNUC_UNUSED const Network *network)
{
    return NULL;
}
