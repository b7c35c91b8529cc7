/* Durable keys with revisions. Each change has a higher revision than all before it. Every key starts with STORE_ROOT.
 *
 * There is no call to read a key. The one follower is given what the store holds and then every change, once and in
 * order, whoever wrote it; so it can serve reads and watches from memory. */
#pragma once
#include <stdint.h>

#include "base/bytes.h"
#include "net/loop.h"

#define STORE_ROOT "/registry/"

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
    /* A shared store has gone out of reach, and why; or is back, with NULL. May be NULL. */
    void (*on_reach)(void *context, const char *failure);
} StoreFollower;

typedef struct {
    const char *key;
    Bytes value;      /* data is NULL to delete the key. */
    int64_t expected; /* The revision of the key's last change, or 0 for a key that is not there. */
    /* For a write that was decided by looking at other keys. It is also a conflict if another process has made a
     * guarded write that the follower had not been told of when this one was asked for. */
    bool is_guarded;
} StoreWrite;

typedef enum {
    STORE_DONE,     /* It is on disk, and the follower has been told. */
    STORE_CONFLICT, /* Another write came first, which the follower has been told of. */
    STORE_FAILED,   /* It has had no effect, and never will. */
    STORE_UNKNOWN,  /* The store went out of reach. It takes effect once or not at all, as the follower will hear. */
} StoreResult;

/* revision is the change's; failure says why it failed, or is unknown. */
typedef void StoreWritten(void *context, StoreResult result, int64_t revision, const char *failure);

/* No callback is made from within one of these calls. */
struct Store {
    /* Call once, first. */
    void (*follow)(Store *store, StoreFollower follower);
    /* Copies write. Those that are under way together may take effect in any order. on_written may be NULL. */
    void (*write)(Store *store, const StoreWrite *write, StoreWritten *on_written, void *context);
    /* Calls back once the follower has every change that anyone was told is done. failure is NULL if so. */
    void (*sync)(Store *store, void (*on_synced)(void *context, const char *failure), void *context);
    /* Lets go of the changes up to revision, and keeps the keys as they then stood. */
    void (*compact)(Store *store, int64_t revision);
    /* Finishes the writes under way and makes their callbacks, and then those that these start. */
    void (*close)(Store *store);
    bool is_shared; /* Other processes may write to it. */
};

/* The store in folder/state.db, made if it is not there. Refuses one that another process has open, and one in a newer
 * format, untouched. */
Store *store_open_sqlite(Loop *loop, const char *folder, GError **error);
