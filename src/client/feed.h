/* List and watch: keeps followers told of every object of a resource, through broken connections and expired versions.
 * Those of one client that follow the same resource and selector share one watch, and one decoding of each object. */
#pragma once
#include "client/client.h"

typedef struct Following Following;

/* An object has its apiVersion and kind, and no managedFields. It is shared: read it, during the call only. */
typedef struct {
    /* It is new or changed. One that was replaced unseen by another of its name is first reported gone. */
    void (*on_put)(void *context, const Resource *resource, const Value *object);
    /* It was deleted, or left the selector. Only metadata's namespace, name and uid are sure to be there. */
    void (*on_gone)(void *context, const Resource *resource, const Value *object);
    /* When the first list is whole, and after feed_catch_up. May be NULL. */
    void (*on_synced)(void *context, const Resource *resource);
    void *context;
    /* Each time that a list is forbidden. It is tried again all the same. May be NULL. */
    void (*on_forbidden)(void *context, const Resource *resource);
} Follower;

/* Follows all namespaces; field_selector may be NULL. Nothing is called before the loop's next turn. A resource that
 * the server does not have counts as empty, once it has served another. Any other failure is logged and tried again,
 * for ever. */
Following *feed_follow(Client *client, const Resource *resource, const char *field_selector, Follower follower);

/* The same for one object, which is all that a node may watch of Secrets and ConfigMaps. */
Following *feed_follow_one(Client *client, const Resource *resource, const char *namespace, const char *name,
                           Follower follower);

void feed_leave(Following *following); /* Accepts NULL. */

/* A watch may lag by any time. This lists again, and calls on_synced once the follower has heard of all up to now. */
void feed_catch_up(Following *following);
