/* A batch of the controllers on its way to the API server. */
#pragma once
#include "runner/controllers_state.h"

typedef struct {
    Controllers *controllers;
    GList link;
    Arena arena;
    const Batch *batch;
    size_t next, made;    /* The action to send next, and how many of its objects are sent. */
    const Value *variant; /* That of the latest of those. */
    size_t successes;     /* Of like actions in a row. */
    GQueue flights;
    GHashTable *versions; /* From a target to the version that this batch has given it. */
    bool is_halted;       /* Nothing more is sent. */
    BatchEnd end;
    const char *message;
} Dispatch;

/* The work on one object, until its outcome is known. */
typedef struct {
    Dispatch *dispatch;
    GList link;
    Arena arena;
    const Action *action;
    const char *namespace, *name;
    const Value *variant;
    int64_t version;
    Pending *pending;

    /* For a creation whose outcome is in doubt. */
    int sendings, doubtful_status;
    const char *doubtful_message;
    Timer *pause;
    Duration pause_length;
} Flight;

/* Carries out a batch that lives in *arena, which it takes, and ends it. */
void dispatch_start(Controllers *controllers, const Batch *batch, Arena *arena);
void dispatch_cancel_all(Controllers *controllers);

/* Sends what may be sent now. Ends and frees the dispatch when nothing is left. */
void dispatch_advance(Dispatch *dispatch);

/* The first failure is the batch's. */
void dispatch_halt(Dispatch *dispatch, BatchEnd end, const char *message);

/* The batch was made for a state that has passed, so its key gets a new one as soon as the catalog shows that. */
void dispatch_abandon(Dispatch *dispatch);

void dispatch_tell(Dispatch *dispatch, const Tidings *tidings, const char *name, const char *error);

/* For the next object of action. */
void flight_launch(Dispatch *dispatch, const Action *action);
void flight_free(Flight *flight);

/* The object that a creation makes, with a name. variant may be NULL. */
Value *calls_new_object(Arena *arena, const Catalog *catalog, const Action *action, const Value *variant, Rng *rng);

/* The request for any other action. version is the one that its target is known to have. */
Call calls_change(Arena *arena, const Action *action, int64_t version);
