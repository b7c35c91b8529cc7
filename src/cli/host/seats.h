/* The scheduler and the controllers of a `berth up` that shares its store. Each acts only while it holds its Lease. One
 * that loses it starts afresh and stands again, while the server beside it goes on. */
#pragma once
#include "agent/simulation/simulation.h"
#include "cli/host/host.h"
#include "runner/controllers.h"
#include "runner/scheduler.h"

typedef struct Seats Seats;

extern const Setting seat_settings[];

typedef struct {
    Identity identity;
    ElectionOptions election; /* Its durations. */
    /* Their recorders and callbacks are filled in. The simulated nodes go with the controllers. */
    SchedulerOptions scheduling;
    ControllersOptions controlling;
    SimulationOptions simulating;
} SeatsOptions;

enum { N_SEATS = 2 };

/* Each seat arrives at the host once it acts, or has seen that another does. */
Seats *seats_new(Host *host, const SeatsOptions *options);

bool seats_lead(const Seats *seats); /* Whether all of them do. */

/* Accepts NULL. Runs the loop for a short while, to finish what is under way and give up the Leases. */
void seats_free(Seats *seats);
