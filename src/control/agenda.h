/* Which keys are to be reconciled and when, and what each has asked for and not yet seen. */
#pragma once
#include "control/control.h"

/* What a controller keeps from one reconcile of a key to the next, since no object records it. */
typedef struct {
    Instant since;
    Instant garbage_since; /* Two controllers count time for a pod. */
    Instant next_look;     /* At a zone's first node to taint, at all that a quota counts, or at a claim that waits. */
    const char *told;      /* The reason that such a claim was last given. Static. */
    uint64_t turn;         /* The serial of the node that a zone last tainted. */
    int32_t failed, succeeded;
    bool was_deleted; /* And what it owned may still be there. */
    bool has_fallen;  /* A node has stopped being Ready since its last reconcile. */
    bool is_new;      /* A node has come since then. */
} Memory;

static inline bool memory_is_blank(const Memory *memory)
{
    return !memory->since && !memory->garbage_since && !memory->next_look && !memory->failed && !memory->succeeded &&
           !memory->was_deleted;
}

/* The reasons for a live server's refusal may pass unseen, so that agenda also tries again as after a failure. */
Agenda *agenda_new(bool is_live);
Agenda *agenda_copy(const Agenda *agenda); /* No batch may be out or unseen. */
void agenda_free(Agenda *agenda);          /* Accepts NULL. */

void agenda_set_time(Agenda *agenda, Instant now);

/* Makes key due at once, behind those that already are. */
void agenda_mark(Agenda *agenda, Key key);

/* Marks the refused keys of a namespace, or of all for SYMBOL_EMPTY. */
void agenda_mark_refused(Agenda *agenda, Symbol namespace);
bool agenda_has_refusals(const Agenda *agenda);
const char *agenda_refusal(const Agenda *agenda, Key key);

/* Marks key, and returns its memory. A zeroed one is forgotten. */
Memory *agenda_recall(Agenda *agenda, Key key);

/* Takes the first key that is due, and returns its memory; NULL when there is none. The key rests, and stays valid,
 * until agenda_end. */
Memory *agenda_begin(Agenda *agenda, Lane lane, Instant now, Key *key);
void agenda_wake_at(Agenda *agenda, Key key, Instant wake);
void agenda_end(Agenda *agenda, Key key, BatchEnd end, const char *message, Instant now);
Instant agenda_wake_time(const Agenda *agenda, Lane lane);

/* Makes key rest until the catalog shows the action's effect on the object called name. */
void agenda_expect(Agenda *agenda, Key key, const Action *action, const char *name, const Catalog *catalog);
void agenda_retract(Agenda *agenda, Key key, const Action *action, const char *name);

/* Whether a key of that kind has asked for a change to object that is not yet seen. */
bool agenda_awaits(const Agenda *agenda, Kind asker, const Object *object);

void agenda_observe(Agenda *agenda, const Object *before, const Object *after);
