#include "client/event_limits.h"

#include "client/pace.h"

#define REFILL_SECONDS 300.0
#define TOPIC_LIFE (600 * INSTANT_SECOND)

enum { BURST = 25, NOTES_KEPT_APART = 9, N_SETS = 1024, SET_SIZE = 8 };

/* Of a subject or of a topic. */
typedef struct {
    uint64_t key;
    Duration used;
    union {
        Bucket bucket;
        struct {
            uint32_t n_notes, notes[NOTES_KEPT_APART];
        };
    };
} Slot;

/* A key has its place in one set, and takes that of the least recently used. */
struct EventLimits {
    Slot sets[N_SETS][SET_SIZE];
};

EventLimits *event_limits_new(void)
{
    return g_new0(EventLimits, 1);
}

static Slot *slot_for(EventLimits *limits, uint64_t key)
{
    Slot *set = limits->sets[key % N_SETS], *oldest = set;
    for (Slot *slot = set; slot < set + SET_SIZE; slot++) {
        if (slot->key == key)
            return slot;
        if (slot->used < oldest->used)
            oldest = slot;
    }
    memset(oldest, 0, sizeof *oldest);
    oldest->key = key;
    return oldest;
}

bool event_limits_allow(EventLimits *limits, uint64_t subject, Duration now)
{
    Slot *slot = slot_for(limits, subject);
    if (!slot->used)
        slot->bucket = bucket_of(1 / REFILL_SECONDS, BURST);
    slot->used = now;
    return bucket_take(&slot->bucket, now) == 0;
}

bool event_limits_combine(EventLimits *limits, uint64_t topic, uint64_t note, Duration now)
{
    Slot *slot = slot_for(limits, topic);
    if (now - slot->used > TOPIC_LIFE)
        slot->n_notes = 0;
    slot->used = now;
    for (size_t i = 0; i < slot->n_notes; i++) {
        if (slot->notes[i] == (uint32_t)note)
            return false;
    }
    bool is_full = slot->n_notes == NOTES_KEPT_APART;
    if (is_full)
        memmove(slot->notes, slot->notes + 1, --slot->n_notes * sizeof *slot->notes);
    slot->notes[slot->n_notes++] = (uint32_t)note;
    return is_full;
}
