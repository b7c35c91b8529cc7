/* What the files of the store on etcd share. Revisions in here are etcd's own, without the offset.
 *
 * feed.c loads the keys and follows them by one watch. A *probe* is a linearizable read of the marks. Every write
 * changes a mark, so the probe tells how far the watch must come for the follower to have all that was done before it
 * began; it is then *confirmed*. Probes answer syncs, settle writes, and find out a member that hangs.
 *
 * Handlers note what they learn, and leave all that follows from it to the store's next turn. */
#pragma once
#include "store/etcd/layout.h"

typedef struct {
    GrpcCall *probe, *page, *watch;
    Timer *pause;   /* Before the next member is tried. */
    Timer *silence; /* Of a watch that owes changes. */
    bool is_connected, is_loaded, is_watching, is_current;
    int64_t revision; /* The follower has every change up to it. */
    int64_t watched_from;

    int64_t load_at;  /* 0 for where the next probe finds etcd. */
    bool has_reset;   /* The follower has been told of load_at. */
    bool has_met_gap; /* Since it was last current. */
    KeyRange unloaded;
    int64_t page_size;
    Arena loading;

    uint64_t n_probes, wanted_probe, confirmed_probe;
    bool is_awaiting; /* The last probe has been answered, and is not yet confirmed. */
    int64_t latest;   /* Of the marks, by that answer. */
    int64_t probed_fence;
    int64_t revision_before_probe;

    int64_t fenced_at;  /* The last change of the format mark. */
    int64_t guarded_at; /* The last guarded write of another process. */
} Feed;

typedef struct {
    GQueue waiting, waiting_guarded;
    GQueue sent; /* And not yet answered. */
    bool has_sent_guarded;
    uint64_t identity, n_tickets;
    int64_t doubted_at; /* A fence after this revision is owed. */
    GrpcCall *fence;
    uint64_t fence_probe;
} Outbox;

typedef struct {
    Store store;
    Loop *loop;
    Members *members;
    Layout layout;
    Origin origin;
    StoreFollower follower;
    void (*on_replaced)(void *context, const char *why);
    void *context;
    Feed feed;
    Outbox outbox;
    GQueue syncs;
    int64_t compact_to;
    Timer *turn, *heartbeat;
    Timer *outage; /* Runs from a member's failure until a probe is confirmed. */
    Duration patience;
    char *failure; /* Why it is out of reach, or NULL. */
    bool is_replaced, is_closing, is_drained;
    Arena arena;
} EtcdStore;

/* Gives up all calls to the current member. */
void etcd_fail_over(EtcdStore *store, const GrpcResult *why);
void etcd_note_replaced(EtcdStore *store, const char *how);
void etcd_note_reached(EtcdStore *store);

void feed_init(EtcdStore *store);
void feed_clear(Feed *feed);
void feed_advance(EtcdStore *store);
void feed_disconnect(Feed *feed);

/* The number of a probe that has yet to begin, and will. */
uint64_t feed_want_probe(EtcdStore *store);

void outbox_add(Store *base, const StoreWrite *write, StoreWritten *on_written, void *context);
void outbox_advance(EtcdStore *store);
void outbox_disconnect(EtcdStore *store);
bool outbox_is_empty(const Outbox *outbox);

/* The watch has shown a ticket. False if it is not that of a write under way here. */
bool outbox_note_ticket(Outbox *outbox, const Etcd__Entry *mark);

/* The watch has skipped changes, and with them perhaps tickets. */
void outbox_note_gap(Outbox *outbox);
