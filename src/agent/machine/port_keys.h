/* The certificates of a node's port: from files, which may be renewed, or else made on the spot. */
#pragma once
#include "net/certificate.h"

/* Paths; each may be NULL. The first two come together. */
typedef struct {
    const char *certificate, *key, *client_authority;
} KeyFiles;

typedef struct {
    KeyPair serving;
    const char *client_authority; /* PEM, or NULL. */
} PortKeys;

/* A pair that signs itself. */
bool port_keys_make(Arena *arena, const char *name, const char *address, KeyPair *pair, GError **error);

/* Replaces those of keys that files name. */
bool port_keys_read(Arena *arena, const KeyFiles *files, PortKeys *keys, GError **error);
