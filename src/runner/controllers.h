/* Runs the controllers on a live cluster. */
#pragma once
#include "client/client.h"
#include "client/election.h"
#include "client/events.h"
#include "control/timings.h"

typedef struct Controllers Controllers;

typedef struct {
    Timings timings;
    Recorder *recorder;
    Callback *on_synced; /* May be NULL. */
    void *context;
} ControllersOptions;

/* Follows the cluster at once, and changes nothing in it until controllers_lead. */
Controllers *controllers_new(Client *client, const ControllersOptions *options);
void controllers_free(Controllers *controllers); /* Accepts NULL. Cancels its calls. */

/* Acts from when it is synced. With an election, it does nothing unless that is leading. */
void controllers_lead(Controllers *controllers, const Election *election);

/* Acts no more, and cancels its calls. Whoever leads next finds all that it needs in the objects. */
void controllers_stop(Controllers *controllers);

/* The same, once the calls under way have their answers; then it calls on_done. */
void controllers_finish(Controllers *controllers, Callback *on_done, void *context);
