#include "client/mirror.h"

#include "client/feed.h"

typedef struct {
    Mirror *mirror;
    Kind kind;
    Following *following;
} Source;

struct Mirror {
    Client *client;
    MirrorOptions options;
    Catalog *catalog;
    Source sources[KIND_COUNT];
    size_t n_followed, n_synced;
};

static void hold(Mirror *mirror, const Object *object)
{
    AUTO_UNREF const Object *before = catalog_put(mirror->catalog, object);
    mirror->options.observe(mirror->options.context, before, object);
}

static void on_put(void *context, G_GNUC_UNUSED const Resource *resource, const Value *document)
{
    const Source *source = context;
    const MirrorOptions *options = &source->mirror->options;
    AUTO_UNREF const Object *object = object_new(source->kind, document);
    if (options->adjust)
        object = options->adjust(options->context, object, document);
    hold(source->mirror, object);
}

static void on_gone(void *context, G_GNUC_UNUSED const Resource *resource, const Value *document)
{
    const Source *source = context;
    Mirror *mirror = source->mirror;
    const Value *metadata = value_get(document, "metadata");
    const Object *held = catalog_find(mirror->catalog, source->kind, value_text(value_get(metadata, "namespace")),
                                      value_text(value_get(metadata, "name")));
    if (!held)
        return;
    AUTO_UNREF const Object *before = catalog_remove(mirror->catalog, held);
    mirror->options.observe(mirror->options.context, before, NULL);
}

static void on_synced(void *context, G_GNUC_UNUSED const Resource *resource)
{
    Mirror *mirror = ((const Source *)context)->mirror;
    if (++mirror->n_synced == mirror->n_followed && mirror->options.on_synced)
        mirror->options.on_synced(mirror->options.context);
}

Mirror *mirror_new(Client *client, const MirrorOptions *options)
{
    Mirror *mirror = g_new(Mirror, 1);
    *mirror = (Mirror){client, *options, catalog_new()};
    return mirror;
}

void mirror_free(Mirror *mirror)
{
    if (!mirror)
        return;
    for (Kind kind = 0; kind < KIND_COUNT; kind++)
        feed_leave(mirror->sources[kind].following);
    catalog_free(mirror->catalog);
    g_free(mirror);
}

void mirror_follow(Mirror *mirror, Kind kind, const char *field_selector)
{
    Source *source = &mirror->sources[kind];
    g_assert(!source->following);
    const Follower follower = {on_put, on_gone, on_synced, source};
    *source = (Source){mirror, kind, feed_follow(mirror->client, kind_resource(kind), field_selector, follower)};
    mirror->n_followed++;
}

void mirror_catch_up(Mirror *mirror, Kind kind)
{
    g_assert(mirror_is_synced(mirror));
    mirror->n_synced--;
    feed_catch_up(mirror->sources[kind].following);
}

const Catalog *mirror_catalog(const Mirror *mirror)
{
    return mirror->catalog;
}

bool mirror_is_synced(const Mirror *mirror)
{
    return mirror->n_followed && mirror->n_synced == mirror->n_followed;
}

void mirror_assume(Mirror *mirror, const Object *object)
{
    /* The observer may replace it in the catalog while it still looks at it. */
    AUTO_UNREF const Object *held = object_ref(object);
    hold(mirror, held);
}
