/* Finds the addresses of a host as the system does, without blocking the loop. */
#pragma once
#include <netdb.h>

#include "net/loop.h"

typedef struct Lookup Lookup;

/* It owns addresses, which is NULL if failure is not. */
typedef void LookupHandler(void *context, struct addrinfo *addresses, const char *failure);

/* on_found is called once, on a later turn of the loop, and the lookup is then no more. */
Lookup *lookup_start(Loop *loop, const char *host, int port, LookupHandler *on_found, void *context);
void lookup_cancel(Lookup *lookup); /* Accepts NULL. */
