#include "server/server.h"

#include "registry/versions.h"
#include "server/call.h"
#include "server/follower.h"
#include "server/presence.h"
#include "server/roles.h"
#include "server/upkeep.h"

#define DEFAULT_HISTORY (300 * INSTANT_SECOND)
#define DEFAULT_EVENT_LIFETIME (3600 * INSTANT_SECOND)

Collection *server_collection(const Server *server, const Resource *resource)
{
    return server->collections[versions_stored(resource) - schema_resources];
}

Collection *server_core_collection(const Server *server, const char *kind)
{
    return server_collection(server, schema_resource("v1", kind));
}

/* No step may judge by a store that is half read. */
static void on_turn(void *context)
{
    Server *server = context;
    if (server->is_current)
        calls_run_due(server, false);
}

static void on_housekeeping(void *context)
{
    upkeep_run(context);
}

static void on_bootstrapped(void *context)
{
    Server *server = context;
    if (server->is_ready || server->is_incomplete)
        return;
    server->is_ready = true;
    presence_tend(server->presence);
    if (server->options.on_ready)
        server->options.on_ready(server->options.context);
}

Server *server_new(Loop *loop, Store *store, const ServerOptions *options, GError **error)
{
    AddressBook *addresses =
        address_book_new(options->service_range ? options->service_range : DEFAULT_SERVICE_RANGE, error);
    if (!addresses)
        return NULL;
    Server *server = g_new(Server, 1);
    *server = (Server){
        .loop = loop,
        .store = store,
        .options = *options,
        .rng = {loop_random()},
        .catalog = catalog_new(),
        .addresses = addresses,
        .relays = {loop},
        .out = g_string_new(NULL),
        .turn = timer_new(loop, on_turn, server),
        .housekeeping = timer_new(loop, on_housekeeping, server),
        .announcement = timer_new(loop, on_bootstrapped, server),
        .aggregation = timer_new(loop, roles_aggregate, server),
    };
    server->quotas = quota_ledger_new(server->catalog);
    server->options.address = arena_strdup(&server->arena, options->address ? options->address : "");
    server->options.history = options->history > 0 ? options->history : DEFAULT_HISTORY;
    server->options.event_lifetime = options->event_lifetime > 0 ? options->event_lifetime : DEFAULT_EVENT_LIFETIME;
    server->collections = arena_new(&server->arena, Collection *, schema_n_resources);
    RESOURCE_EACH (resource) {
        if (versions_stored(resource) == resource && g_strv_contains(resource->verbs, "list"))
            server->collections[resource - schema_resources] = collection_new(resource);
    }
    server->presence = presence_new(server);
    store->follow(store, follower_of(server));
    return server;
}

void server_free(Server *server)
{
    if (!server)
        return;
    while (server->runnable.length > 0)
        calls_run_due(server, true);
    relays_clear(&server->relays);
    follower_forget(server, 0);
    for (size_t i = 0; i < schema_n_resources; i++)
        collection_free(server->collections[i]);
    presence_free(server->presence);
    timer_free(server->turn);
    timer_free(server->housekeeping);
    timer_free(server->announcement);
    timer_free(server->aggregation);
    signer_free(server->signer);
    quota_ledger_free(server->quotas);
    catalog_free(server->catalog);
    address_book_free(server->addresses);
    g_string_free(server->out, true);
    arena_clear(&server->scratch);
    arena_clear(&server->arena);
    g_free(server);
}
