/* The store on etcd v3, which several servers can share. docs/reference/storage.md describes what is kept there. */
#pragma once
#include "base/span.h"
#include "net/tls.h"
#include "store/store.h"

typedef struct {
    SPAN(const char *) members; /* Their URLs. */
    TlsClientOptions tls;       /* For those with https. */
    const char *prefix;         /* Of all keys. */
    Duration patience;          /* After which a silent member is left for the next; 0 for two seconds. */
    const bool *is_stopping;    /* Ends the wait of a call that blocks. May be NULL. */
    /* The cluster under prefix has been replaced, as by a restore, and this store is out of reach for good. */
    void (*on_replaced)(void *context, const char *why);
    void *context;
} EtcdOptions;

/* These run the loop until they are done, and wait for an etcd that is starting. */

/* Marks an unused prefix as berth's. Refuses a newer format, a restore that did not finish and the keys of others. */
Store *store_open_etcd(Loop *loop, const EtcdOptions *options, GError **error);

/* One value beside the keys of a store that has been opened, on which all its servers agree: the first that was
 * proposed. Its data is NULL on failure. */
Bytes etcd_agree_on_secrets(Loop *loop, const EtcdOptions *options, Bytes proposal, Arena *arena, GError **error);
