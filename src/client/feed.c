/* When to list, when to watch, and when to wait. */
#include "client/feed.h"

#include "client/audience.h"
#include "client/listing.h"
#include "client/pace.h"
#include "client/watch_stream.h"
#include "net/log.h"

#define SHORTEST_WATCH (300 * INSTANT_SECOND)
#define WATCH_GRACE (30 * INSTANT_SECOND) /* For the server to end a watch, before its connection counts as dead. */
#define STEADY (10 * INSTANT_SECOND)      /* A watch that lasts this long ends the back-off. */
#define ABSENT_RECHECK (60 * INSTANT_SECOND)

enum { FIRST_PAGE_SIZE = 500, LARGEST_PAGE_SIZE = 64 * FIRST_PAGE_SIZE };

typedef struct Feed {
    Client *client;
    const Resource *resource;
    char *namespace, *field_selector; /* Each NULL for all. */
    Audience audience;
    Timer *timer;
    Listing *listing;
    Pending *watch;
    WatchStream stream;
    GString *version; /* Where the next watch starts. Empty when a list must come first. */
    size_t page_size;
    Duration back_off, watch_began;
    bool watch_advanced;
    bool was_served;   /* A list has succeeded. */
    bool knew_server;  /* When this list began, so had one of any feed. */
    bool has_newcomer; /* The feed keeps no objects, so a follower that comes late needs a new list. */
    bool is_calling;   /* Followers are being called, so nothing of theirs may be freed. */
} Feed;

static void hang_up(Feed *feed)
{
    g_clear_pointer(&feed->listing, listing_free);
    if (feed->watch)
        client_cancel(feed->client, g_steal_pointer(&feed->watch));
    watch_stream_clear(&feed->stream);
}

/* The feed may be gone after this. */
static void end_calls(Feed *feed)
{
    feed->is_calling = false;
    if (audience_prune(&feed->audience))
        return;
    g_queue_remove(client_feeds(feed->client), feed);
    hang_up(feed);
    audience_clear(&feed->audience);
    timer_free(feed->timer);
    g_string_free(feed->version, true);
    g_free(feed->namespace);
    g_free(feed->field_selector);
    g_free(feed);
}

static void go_on_after(Feed *feed, Duration delay)
{
    hang_up(feed);
    timer_start(feed->timer, feed->has_newcomer ? 0 : delay);
}

static void list_again(Feed *feed, const char *cause)
{
    log_info("listing again", "resource", feed->resource->plural, "cause", cause);
    g_string_truncate(feed->version, 0);
    go_on_after(feed, back_off(&feed->back_off));
}

/* Whether no watch will ever start from this version: it is compacted away, or from a future that a restore undid. */
static bool is_version_lost(int64_t code, const Value *status)
{
    return code == 410 || value_find(value_at(status, "details.causes"), "reason", "ResourceVersionTooLarge") ||
           strstr(value_text_at(status, "message"), "Too large resource version");
}

static void end_back_off_if_steady(Feed *feed)
{
    if (loop_uptime() - feed->watch_began >= STEADY)
        feed->back_off = 0;
}

/* Returns false if that ended the watch. */
static bool take_event(Feed *feed, WatchEvent event)
{
    if (event.type == WATCH_ERROR || event.type == WATCH_GARBLED) {
        end_back_off_if_steady(feed);
        if (value_int(value_get(event.object, "code"), 0) == 429)
            go_on_after(feed, back_off(&feed->back_off));
        else
            list_again(feed, event.object ? value_text_at(event.object, "message") : "an event cannot be read");
        return false;
    }
    if (event.type == WATCH_PUT)
        audience_put(&feed->audience, event.object);
    else if (event.type == WATCH_DELETED)
        audience_remove(&feed->audience, event.object);
    const char *version = value_text(value_get(value_get(event.object, "metadata"), "resourceVersion"));
    if (*version && !g_str_equal(version, feed->version->str)) {
        g_string_assign(feed->version, version);
        feed->watch_advanced = true;
    }
    return true;
}

static void on_watch_data(void *context, Bytes data, bool is_protobuf)
{
    Feed *feed = context;
    feed->is_calling = true;
    WatchEvent event;
    while (watch_stream_next(&feed->stream, &data, is_protobuf, &event) && take_event(feed, event))
        continue;
    end_calls(feed);
}

static void on_watch_end(void *context, const Answer *answer)
{
    Feed *feed = context;
    feed->watch = NULL;
    end_back_off_if_steady(feed);
    if (is_version_lost(answer->status, answer->object) || answer->status == 400 || answer->status == 404) {
        list_again(feed, answer->message);
        return;
    }
    if (!answer_is_ok(answer))
        log_warning("a watch failed", "resource", feed->resource->plural, "cause", answer->message);
    bool went_well = answer_is_ok(answer) && (feed->watch_advanced || loop_uptime() - feed->watch_began >= STEADY);
    go_on_after(feed, went_well ? 0 : back_off(&feed->back_off));
}

static void start_watch(Feed *feed)
{
    Duration length = jittered(SHORTEST_WATCH, 1);
    g_autoptr(GString) query = g_string_new(NULL);
    g_string_printf(query, "watch=true&allowWatchBookmarks=true&timeoutSeconds=%d", (int)(length / INSTANT_SECOND));
    if (feed->field_selector)
        http_append_escaped(g_string_append(query, "&fieldSelector="), feed->field_selector);
    http_append_escaped(g_string_append(query, "&resourceVersion="), feed->version->str);
    const Call call = {"GET",
                       feed->resource,
                       feed->namespace,
                       .query = query->str,
                       .timeout = length + WATCH_GRACE,
                       .on_data = on_watch_data};
    feed->watch_began = loop_uptime();
    feed->watch_advanced = false;
    feed->watch = client_call(feed->client, &call, on_watch_end, feed);
}

static void on_item(void *context, Value *object, G_GNUC_UNUSED Arena *arena)
{
    Feed *feed = context;
    feed->is_calling = true; /* Until the page is over: the listing cannot be freed from here. */
    audience_put(&feed->audience, object);
}

static bool any_was_served(Client *client)
{
    for (const GList *link = client_feeds(client)->head; link; link = link->next) {
        if (((const Feed *)link->data)->was_served)
            return true;
    }
    return false;
}

static void on_list_failure(Feed *feed, const Answer *failure)
{
    /* A proxy that has lost its server says 404 too: to everything, and of resources that were served before. */
    bool may_be_absent = failure->status == 404 && !feed->was_served;
    if (may_be_absent && feed->knew_server) {
        log_debug("the server does not have this resource", "resource", feed->resource->plural);
        go_on_after(feed, jittered(ABSENT_RECHECK, 1));
        audience_end_list(&feed->audience);
        return;
    }
    if (failure->status == 403)
        audience_tell_forbidden(&feed->audience);
    /* The version expired between two pages. Fewer pages take less time. */
    if (failure->status == 410)
        feed->page_size = MIN(4 * feed->page_size, LARGEST_PAGE_SIZE);
    if (!may_be_absent || (feed->back_off >= INSTANT_SECOND && !any_was_served(feed->client)))
        log_warning("a list failed", "resource", feed->resource->plural, "cause", failure->message);
    go_on_after(feed, back_off(&feed->back_off));
}

static void on_list_end(void *context, const Answer *failure, const char *version)
{
    Feed *feed = context;
    feed->is_calling = true;
    if (failure) {
        on_list_failure(feed, failure);
    } else {
        feed->was_served = true;
        g_string_assign(feed->version, version);
        go_on_after(feed, *version ? 0 : back_off(&feed->back_off));
        audience_end_list(&feed->audience);
    }
    end_calls(feed);
}

static void on_page_end(void *context)
{
    end_calls(context);
}

static void start_list(Feed *feed)
{
    const ListingOptions options = {
        .resource = feed->resource,
        .namespace = feed->namespace,
        .field_selector = feed->field_selector,
        .page_size = feed->page_size,
        .on_item = on_item,
        .on_page = on_page_end,
        .on_end = on_list_end,
        .context = feed,
    };
    feed->has_newcomer = false;
    feed->knew_server = any_was_served(feed->client);
    g_string_truncate(feed->version, 0);
    audience_begin_list(&feed->audience);
    feed->listing = listing_new(feed->client, &options);
}

static void go_on(void *context)
{
    Feed *feed = context;
    hang_up(feed);
    if (feed->has_newcomer || !feed->version->len)
        start_list(feed);
    else
        start_watch(feed);
}

static Feed *find_or_make_feed(Client *client, const Resource *resource, const char *namespace,
                               const char *field_selector)
{
    for (const GList *link = client_feeds(client)->head; link; link = link->next) {
        Feed *feed = link->data;
        if (feed->resource == resource && g_strcmp0(feed->namespace, namespace) == 0 &&
            g_strcmp0(feed->field_selector, field_selector) == 0)
            return feed;
    }
    Feed *feed = g_new(Feed, 1);
    *feed = (Feed){
        .client = client,
        .resource = resource,
        .namespace = g_strdup(namespace),
        .field_selector = g_strdup(field_selector),
        .audience.resource = resource,
        .timer = timer_new(client_loop(client), go_on, feed),
        .stream.resource = resource,
        .version = g_string_new(NULL),
        .page_size = FIRST_PAGE_SIZE,
    };
    g_queue_push_tail(client_feeds(client), feed);
    return feed;
}

static Following *join(Feed *feed, Follower follower)
{
    Following *following = audience_join(&feed->audience, follower);
    following->feed = feed;
    feed->has_newcomer = true;
    timer_soon(feed->timer);
    return following;
}

Following *feed_follow(Client *client, const Resource *resource, const char *field_selector, Follower follower)
{
    return join(find_or_make_feed(client, resource, NULL, field_selector && *field_selector ? field_selector : NULL),
                follower);
}

Following *feed_follow_one(Client *client, const Resource *resource, const char *namespace, const char *name,
                           Follower follower)
{
    g_autofree char *selector = g_strconcat("metadata.name=", name, NULL);
    return join(find_or_make_feed(client, resource, namespace, selector), follower);
}

void feed_catch_up(Following *following)
{
    Feed *feed = following->feed;
    following->is_synced = false;
    following->awaited_list = feed->audience.list + 1;
    feed->has_newcomer = true;
    timer_soon(feed->timer);
}

void feed_leave(Following *following)
{
    if (!following)
        return;
    following->has_left = true;
    if (!following->feed->is_calling)
        end_calls(following->feed);
}
