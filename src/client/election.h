/* Leader election on a Lease, by the same rules as Kubernetes' own components, so that either can follow the other. */
#pragma once
#include "client/client.h"

typedef struct Election Election;

typedef struct {
    const char *namespace, *name;
    Duration lease_duration, renew_deadline, retry_period;
    Callback *on_won;
    Callback *on_lost; /* The last call: this election does not stand again. */
    void *context;
    Callback *on_beaten;  /* Each time it finds that another leads. May be NULL. */
    const char *identity; /* That of an election which is over, to take up its Lease at once. NULL for a new one. */
} ElectionOptions;

/* Once it has led, the client's normal writes fail unless it still leads. on_won and on_lost may be NULL. */
Election *election_new(Client *client, const ElectionOptions *options);
void election_free(Election *election); /* Accepts NULL. */

const char *election_identity(const Election *election);  /* As in the Lease: HOST_UUID. */
const char *election_lease_uid(const Election *election); /* As last seen, or "". */

/* Reads the clock, so it is false at once in a process that was frozen past its deadline. */
bool election_is_leading(const Election *election);

/* Stops renewing, gives the lease up if it holds it, and calls on_done on a later turn. on_lost is not called. */
void election_resign(Election *election, Callback *on_done, void *context);
