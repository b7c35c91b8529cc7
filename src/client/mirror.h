/* A catalog that follows a cluster. */
#pragma once
#include "api/catalog.h"
#include "client/client.h"

typedef struct Mirror Mirror;

typedef struct {
    /* After each change to the catalog. before is NULL for a new object, after for a removed one. */
    void (*observe)(void *context, const Object *before, const Object *after);
    /* May be NULL. Takes the view that came from the server, and returns the one to hold in its place. */
    const Object *(*adjust)(void *context, const Object *arrived, const Value *document);
    /* When every kind has been listed, and after mirror_catch_up. */
    void (*on_synced)(void *context);
    void *context;
} MirrorOptions;

Mirror *mirror_new(Client *client, const MirrorOptions *options);
void mirror_free(Mirror *mirror); /* Accepts NULL. Observes nothing more. */

/* Call for each kind before the loop's next turn. field_selector may be NULL. */
void mirror_follow(Mirror *mirror, Kind kind, const char *field_selector);

/* For a mirror that is synced. It is not, until it holds all that has happened to a kind up to now. */
void mirror_catch_up(Mirror *mirror, Kind kind);

const Catalog *mirror_catalog(const Mirror *mirror);
bool mirror_is_synced(const Mirror *mirror);

/* Holds object until the server next tells of it, and has that observed. Takes its own reference. */
void mirror_assume(Mirror *mirror, const Object *object);
