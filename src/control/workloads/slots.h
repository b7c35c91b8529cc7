/* The places that a StatefulSet or a DaemonSet fills: one for each ordinal, or for each node.
 * A slot is judged again only after it changes, and is filed under its marks, so a reconcile goes straight to the
 * slots that need something, however many do not. */
#pragma once
#include "api/pod.h"
#include "base/table.h"

typedef enum {
    SLOT_WANTED,      /* It should have a pod. */
    SLOT_VACANT,      /* It needs something created. */
    SLOT_SURPLUS,     /* It has a pod to delete. */
    SLOT_UNAVAILABLE, /* It counts against maxUnavailable or maxSurge. */
    SLOT_OUTDATED,    /* Its pod is of an old template. */
    SLOT_MARK_COUNT,
} SlotMark;

#define MARK(mark) (1U << (mark))

typedef struct {
    Instant since;
    int64_t seconds;
} Backoff;

typedef struct {
    Symbol name;
    GSList *pods; /* Borrowed from the catalog. */
    int64_t rank; /* Orders the slots. */
    unsigned marks;
    bool is_stale;
    Backoff backoff; /* After its pods' failures. */
} Slot;

typedef struct Slots Slots;

/* The name of the slot that a pod is in, or NULL for none. */
typedef Symbol SlotOfPod(const Pod *pod);

Slots *slots_new(SlotOfPod *slot_of);
void slots_free(Slots *slots); /* Accepts NULL. */

/* Each makes the slot stale, and adds it if need be. */
void slots_touch(Slots *slots, Symbol name);
void slots_add_pod(Slots *slots, const Pod *pod);
void slots_remove_pod(Slots *slots, const Pod *pod);

/* Sets the slot's rank and marks. Returns false if time alone may change them, and the slot then stays stale. */
typedef bool SlotJudge(void *context, Slot *slot);

/* Judges each stale slot, and drops those left with no pod and no mark. */
void slots_refresh(Slots *slots, SlotJudge *judge, void *context);

Backoff *slots_backoff(Slots *slots, const Slot *slot);

size_t slots_count(const Slots *slots, SlotMark mark);

/* By rank; NULL when there is none. */
const Slot *slots_first(const Slots *slots, SlotMark mark);
const Slot *slots_last(const Slots *slots, SlotMark mark);
const Slot *slots_next(const Slots *slots, SlotMark mark, const Slot *slot);
