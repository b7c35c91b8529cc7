/* Durable keys with revisions. Each change has the next revision of the whole store, and none is used twice.
 *
 * There is no call to read a key. The one follower is given what the store holds and then every change, once and in
 * order, whoever wrote it; so it can serve reads and watches from memory. */
#pragma once
#include <stdint.h>

#include "base/bytes.h"
#include "net/loop.h"

typedef struct Store Store;

typedef struct {
    const char *key;
    Bytes value; /* data is NULL when the key was deleted. */
    int64_t revision;
} StoreChange;

/* What a callback is given is valid during it. */
typedef struct {
    /* Forget everything: the keys as they stood at revision follow, and then the changes since. */
    void (*on_reset)(void *context, int64_t revision);
    void (*on_key)(void *context, const StoreChange *key);
    void (*on_change)(void *context, const StoreChange *change);
    /* After each reset, once the follower is up to date. */
    Callback *on_current;
    void *context;
} StoreFollower;

typedef enum {
    STORE_DONE,     /* It is on disk, and the follower has been told. */
    STORE_CONFLICT, /* The key has another revision, which the follower has been told of. */
    STORE_FAILED,
} StoreResult;

/* revision is the change's; failure says why it failed. */
typedef void StoreWritten(void *context, StoreResult result, int64_t revision, const char *failure);

/* No callback is made from within one of these calls. */
struct Store {
    /* Call once, first. */
    void (*follow)(Store *store, StoreFollower follower);
    /* Sets or deletes key if its last change has the expected revision, where 0 stands for a key that is not there.
     * Copies its arguments. Writes take effect, and are answered, in the order of the calls. */
    void (*write)(Store *store, const char *key, Bytes value, int64_t expected, StoreWritten *on_written,
                  void *context);
    /* Calls back once the follower has every change that anyone was told is done. failure is NULL if so. */
    void (*sync)(Store *store, void (*on_synced)(void *context, const char *failure), void *context);
    /* Lets go of the changes up to revision, and keeps the keys as they then stood. */
    void (*compact)(Store *store, int64_t revision);
    /* Finishes the writes under way and makes their callbacks, and then those that these start. */
    void (*close)(Store *store);
};

/* The store in folder/state.db, made if it is not there. Refuses one that another process has open, and one in a newer
 * format, untouched. */
Store *store_open_sqlite(Loop *loop, const char *folder, GError **error);
