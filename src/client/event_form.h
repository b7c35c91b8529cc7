/* An event packed for its wait, and the two forms that it takes on the wire. */
#pragma once
#include "client/events.h"

/* An event and its repeats. */
typedef struct {
    const Resource *regarding, *related; /* The second may be NULL. */
    char *texts;                         /* All its text, one string after another. */
    uint32_t size;                       /* Of that. */
    int32_t count;
    Instant first, last; /* No two have the same first, for it goes into the name. */
    bool is_warning, is_series;
} PackedEvent;

/* Sets what event says, and leaves the count and the times. note takes the place of the event's own. */
void event_pack(PackedEvent *packed, const Event *event, const char *note);

/* The call that creates it, or that tells the server of its repeats. */
Call event_creation(Arena *arena, const PackedEvent *packed);
Call event_repetition(Arena *arena, const PackedEvent *packed);
