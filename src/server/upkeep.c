#include "server/upkeep.h"

#include "api/policy.h"
#include "doc/reader.h"
#include "doc/writer.h"
#include "net/log.h"
#include "server/commit.h"
#include "server/follower.h"
#include "server/roles.h"
#include "server/verbs.h"
#include "server/watch.h"

#define LONGEST_PAUSE (10 * INSTANT_SECOND)

enum { HTTPS_PORT = 443, MOST_EXPIRED_AT_ONCE = 10000 };

static void on_ensured(void *context, const Call *call, const char *failure)
{
    Server *server = context;
    if (failure && call->status != 409 && call->status != 503)
        log_warning("cannot create an object that the cluster needs", "kind", call->route.resource->kind, "name",
                    call->route.name, "err", failure);
    /* Only a failing store is worth waiting for. */
    server->is_incomplete |= call->status >= 500;
    if (--server->n_bootstrapping == 0)
        timer_soon(server->announcement);
}

/* members is the YAML of all but its type, name and namespace. */
static void submit(Call *call, Step *step, const char *members)
{
    Server *server = call->server;
    Value *object = reader_parse(&call->arena, members, NULL);
    value_set_text(&call->arena, value_ensure(&call->arena, object, "metadata", VALUE_MAP), "name", call->route.name);
    call->given = object;
    call->on_done = on_ensured;
    call->context = server;
    server->n_bootstrapping++;
    call_schedule(call, step);
}

static void ensure(Server *server, const Resource *resource, const char *namespace, const char *name,
                   const char *members)
{
    g_auto(Arena) arena = {0};
    if (!collection_get(server_collection(server, resource), record_path(&arena, namespace, name)))
        submit(call_new(server, resource, namespace, name), create_object, members);
}

void upkeep_ensure(Server *server, const char *kind, const char *namespace, const char *name)
{
    ensure(server, schema_resource("v1", kind), namespace, name, "{}");
}

static void ensure_class(Server *server, Arena *arena, const char *name, const char *description)
{
    ensure(server, kind_resource(KIND_PRIORITY_CLASS), "", name,
           arena_printf(arena, "{\"value\": %d, \"description\": \"%s\"}", priority_class_built_in(name)->value,
                        description));
}

static void ensure_own_service(Server *server, Arena *arena)
{
    const char *colon = strrchr(server->options.address, ':');
    guint64 port = HTTPS_PORT;
    if (colon)
        g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT16_MAX, &port, NULL);
    ensure(server, kind_resource(KIND_SERVICE), "default", "kubernetes",
           arena_printf(arena,
                        "metadata: {labels: {component: apiserver, provider: kubernetes}}\n"
                        "spec: {clusterIP: %s, ports: [{name: https, port: %d, targetPort: %d}]}",
                        address_book_first(server->addresses, arena), HTTPS_PORT, (int)port));
}

/* Where the scheduler and other components look for the authority of those who ask for their metrics. One that the
 * cluster no longer has must not stay there. */
static void ensure_client_authority(Server *server, Arena *arena)
{
    static const char namespace[] = "kube-system", name[] = "extension-apiserver-authentication";
    const char *authority = server->options.authority.certificate;
    const Record *stored =
        collection_get(server_core_collection(server, "ConfigMap"), record_path(arena, namespace, name));
    if (!authority ||
        (stored && strstr(value_text_at(record_print(arena, stored, 0), "data.client-ca-file"), authority)))
        return;
    g_autoptr(GString) quoted = g_string_new(NULL);
    writer_json(quoted, value_new_text(arena, authority), JSON_COMPACT);
    Call *call = call_new(server, kind_resource(KIND_CONFIG_MAP), namespace, name);
    call->route.verb = stored ? "update" : "create";
    submit(call, stored ? update_object : create_object,
           arena_printf(arena, "{\"data\": {\"client-ca-file\": %s}}", quoted->str));
}

/* The calls run in one turn, and each is admitted as if those before it were done: so they share one commit. */
static void bootstrap(Server *server, Arena *arena)
{
    static const char *const namespaces[] = {"default", "kube-system", "kube-public", "kube-node-lease"};
    server->is_incomplete = false;
    for (size_t i = 0; i < G_N_ELEMENTS(namespaces); i++)
        upkeep_ensure(server, "Namespace", "", namespaces[i]);
    ensure_class(server, arena, PRIORITY_NODE_CRITICAL, "For pods that their node cannot do without.");
    ensure_class(server, arena, PRIORITY_CLUSTER_CRITICAL, "For pods that the cluster cannot do without.");
    ensure_own_service(server, arena);
    ensure_client_authority(server, arena);
    if (!server->is_ready) /* Only at the start, as in Kubernetes. */
        server->n_bootstrapping += roles_restore(server, on_ensured);
    if (server->n_bootstrapping == 0)
        timer_soon(server->announcement);
}

static bool has_expired(const Server *server, const Record *event, Instant now)
{
    return event && now - event->written >= server->options.event_lifetime;
}

static void end_expiry(Call *call)
{
    call_answer(call, 200);
}

static void expire(Call *call)
{
    if (!commit_take_turn(call, call->collection, call_path(call)))
        return;
    const Record *event = collection_get(call->collection, call_path(call));
    if (has_expired(call->server, event, loop_now()))
        commit_remove(call, call->collection, event, end_expiry);
}

/* One that could not be removed is tried again the next time. */
static void ignore_result(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const Call *call,
                          G_GNUC_UNUSED const char *failure)
{
}

static void expire_events(Server *server)
{
    const Collection *events = server_core_collection(server, "Event");
    Instant now = loop_now();
    size_t count = 0;
    for (GTreeNode *node = g_tree_node_first(events->by_path); node && count < MOST_EXPIRED_AT_ONCE;
         node = g_tree_node_next(node)) {
        const Record *event = g_tree_node_value(node);
        if (!has_expired(server, event, now))
            continue;
        Call *call = call_new(server, events->resource, event->namespace, event->name);
        call->on_done = ignore_result;
        call_schedule(call, expire);
        count++;
    }
}

static void forget_old_changes(Server *server)
{
    history_trim(&server->history, loop_uptime() - server->options.history, LARGEST_HISTORY);
    if (server->history.forgotten > server->compacted) {
        server->compacted = server->history.forgotten;
        server->store->compact(server->store, server->compacted);
    }
}

void upkeep_run(Server *server)
{
    const ServerOptions *options = &server->options;
    timer_start(server->housekeeping, MIN(LONGEST_PAUSE, MIN(options->history, options->event_lifetime) / 4));
    if (!server->is_current || server->is_cut_off)
        return;
    g_auto(Arena) arena = {0};
    if (server->n_bootstrapping == 0)
        bootstrap(server, &arena);
    expire_events(server);
    watchers_tend(server);
    forget_old_changes(server);
}
