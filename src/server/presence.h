/* Keeps the endpoints of the Service `kubernetes` at the servers that are running.
 *
 * On a shared store each server writes a key with its address again and again, and all of them remove a key that has
 * stood still for too long by their own clock. */
#pragma once
#include "server/state.h"

Presence *presence_new(Server *server);
void presence_free(Presence *presence);

/* Does what is due, and sets a timer for the next time. */
void presence_tend(Presence *presence);

/* False if the key is not that of a server. */
bool presence_note(Presence *presence, const StoreChange *change);
void presence_forget(Presence *presence);
