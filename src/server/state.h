/* What the files of the server share. */
#pragma once
#include "net/relay.h"
#include "net/signer.h"
#include "registry/access/rbac.h"
#include "registry/addresses.h"
#include "registry/quota.h"
#include "server/collection.h"
#include "server/server.h"

typedef struct Presence Presence;

struct Server {
    Loop *loop;
    Store *store;
    ServerOptions options; /* With its defaults, and its own texts. */
    Arena arena;
    Rng rng;
    bool is_current; /* It has read the store. */
    bool is_ready;   /* And has made what every cluster has. */
    bool is_cut_off; /* From a shared store. */
    Presence *presence;

    Collection **collections; /* By the index of a resource in the schema; NULL for one that is not stored. */
    History history;
    int64_t revision, compacted;
    GQueue watchers;
    Relays relays; /* To nodes. */

    /* What admission goes by. See books.h. */
    Catalog *catalog;
    QuotaLedger *quotas;
    AddressBook *addresses;

    /* Each is NULL until it is needed. See access.h and tokens.h. */
    Rbac *rbac;
    Signer *signer;

    /* For the one step of a call that is running. */
    Arena scratch;
    GString *out;

    GQueue runnable; /* The calls whose next step is due. */
    Timer *turn, *housekeeping, *announcement, *aggregation;
    size_t n_bootstrapping; /* The calls under way that make what every cluster has. */
    bool is_incomplete;     /* The store failed one of them. */
};

/* Where the objects of a resource are kept, in whichever version it serves them. */
Collection *server_collection(const Server *server, const Resource *resource);

/* The same for a kind of the core group. */
Collection *server_core_collection(const Server *server, const char *kind);
