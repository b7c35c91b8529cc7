/* The objects that a new cluster starts with: a copy of what -f names, changed so that simulated nodes run it. */
#pragma once
#include "cli/host/host.h"
#include "cli/options.h"
#include "client/client.h"

/* Start from a zeroed one. */
typedef struct {
    SPAN(Packed) objects;
    GHashTable *uids; /* Those that the input states. */
    size_t n_nodes;
    Arena arena;
} Seed;

/* Prints the warnings and errors, and returns whether there was no error. */
bool seed_read(Seed *seed, const Options *options, Console *console);

/* Stores them, and warns of what is left out. False if a signal has said to stop. */
bool seed_plant(const Seed *seed, Host *host, Client *client, Console *console);

void seed_clear(Seed *seed);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Seed, seed_clear)
