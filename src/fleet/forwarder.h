/* Passes connections on from a port of one network namespace's loopback to the same port of another's. */
#pragma once
#include "net/loop.h"

typedef struct Forwarder Forwarder;

/* Listens in the namespace that this thread is in now, and connects from the one that the loop runs in. */
Forwarder *forwarder_new(Loop *loop, int port, GError **error);
void forwarder_free(Forwarder *forwarder);
