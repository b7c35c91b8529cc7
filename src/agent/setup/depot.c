#include "agent/setup/depot.h"

#include "agent/setup/disk.h"
#include "agent/setup/trash.h"
#include "api/storage.h"
#include "client/feed.h"
#include "client/pace.h"
#include "net/log.h"

struct Depot {
    Client *client;
    const Resource *resource;
    const char *node_name;
    char *folder;
    Trash *trash;
    Following *following;
    GQueue released; /* The uid and then the name of each that is to go. */
    Pending *request;
    Timer *timer;
    Duration retry;
};

static bool keeps(const Depot *depot, const Value *volume)
{
    const char *name = value_text_at(volume, "metadata.name");
    g_autofree char *path = g_build_filename(depot->folder, name, NULL);
    return value_text_is(value_get(value_at(volume, "metadata.annotations"), ANNOTATION_KEPT_ON), depot->node_name) &&
           g_str_has_prefix(name, "pvc-") && value_text_is(value_at(volume, "spec.local.path"), path);
}

bool depot_provide(const Depot *depot, const Value *volume, GError **error)
{
    return !keeps(depot, volume) || disk_make_folder(value_text_at(volume, "spec.local.path"), 0777, error);
}

static void on_put(void *context, G_GNUC_UNUSED const Resource *resource, const Value *volume)
{
    Depot *depot = context;
    if (!keeps(depot, volume) || !value_text_is(value_at(volume, "status.phase"), "Released") ||
        !value_text_is(value_at(volume, "spec.persistentVolumeReclaimPolicy"), "Delete"))
        return;
    g_autoptr(GError) error = NULL;
    if (!trash_put(depot->trash, value_text_at(volume, "spec.local.path"), &error)) {
        log_warning("a released volume stays", "cause", error->message);
    } else if (!value_at(volume, "metadata.deletionTimestamp")) {
        g_queue_push_tail(&depot->released, g_strdup(value_text_at(volume, "metadata.uid")));
        g_queue_push_tail(&depot->released, g_strdup(value_text_at(volume, "metadata.name")));
        timer_soon(depot->timer);
    }
}

static void on_gone(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const Resource *resource,
                    G_GNUC_UNUSED const Value *volume)
{
}

/* Whether the same request may fare better later. Then it is made again. */
static bool will_retry(Depot *depot, const Answer *answer)
{
    bool may_pass = answer->status == 0 || answer->status == 401 || answer->status == 429 || answer->status >= 500;
    depot->request = NULL;
    if (may_pass)
        timer_start(depot->timer, back_off(&depot->retry));
    return may_pass;
}

static void on_deleted(void *context, const Answer *answer)
{
    Depot *depot = context;
    if (will_retry(depot, answer))
        return;
    if (answer->status == 403)
        log_warning("a released volume is removed, but its object stays", "cause", answer->message);
    g_free(g_queue_pop_head(&depot->released));
    g_free(g_queue_pop_head(&depot->released));
    depot->retry = 0;
    timer_soon(depot->timer);
}

static void on_first_look(void *context, const Answer *answer)
{
    Depot *depot = context;
    if (!will_retry(depot, answer) && answer_is_ok(answer))
        depot->following = feed_follow(depot->client, depot->resource, NULL, (Follower){on_put, on_gone, NULL, depot});
}

static void go_on(void *context)
{
    Depot *depot = context;
    if (depot->request)
        return;
    if (!depot->following) { /* kube-apiserver does not let a node list volumes, and a feed would ask for ever. */
        const Call look = {"GET", depot->resource, .query = "limit=1", .ignores_object = true};
        depot->request = client_call(depot->client, &look, on_first_look, depot);
    } else if (depot->released.length) {
        g_auto(Arena) arena = {0};
        Value *options = value_new(&arena, VALUE_MAP);
        value_set_text(&arena, value_ensure(&arena, options, "preconditions", VALUE_MAP), "uid",
                       g_queue_peek_nth(&depot->released, 0));
        const Call call = {"DELETE", depot->resource, .name = g_queue_peek_nth(&depot->released, 1), .body = options};
        depot->request = client_call(depot->client, &call, on_deleted, depot);
    }
}

Depot *depot_new(Client *client, const Site *site)
{
    Depot *depot = g_new(Depot, 1);
    *depot = (Depot){
        .client = client,
        .resource = schema_resource("v1", "PersistentVolume"),
        .node_name = site->options.node_name,
        .folder = g_build_filename(site->options.root_dir, "volumes", NULL),
        .timer = timer_new(client_loop(client), go_on, depot),
    };
    depot->trash = trash_new(client_loop(client), depot->folder);
    timer_soon(depot->timer);
    return depot;
}

void depot_free(Depot *depot)
{
    if (!depot)
        return;
    if (depot->request)
        client_cancel(depot->client, depot->request);
    feed_leave(depot->following);
    timer_free(depot->timer);
    trash_free(depot->trash);
    g_queue_clear_full(&depot->released, g_free);
    g_free(depot->folder);
    g_free(depot);
}
