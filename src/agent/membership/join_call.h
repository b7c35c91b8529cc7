/* One try, with one server, to get a node's certificates. */
#pragma once
#include "net/certificate.h"
#include "net/loop.h"
#include "registry/access/joining.h"

typedef struct JoinCall JoinCall;

/* As PEM. */
typedef struct {
    const char *authority, *key, *client, *serving;
} NodeKeys;

typedef struct {
    const char *failure; /* NULL for a success. */
    bool is_final;       /* The failure is a refusal, which another try would not change. */
    NodeKeys keys;
} JoinResult;

/* All is borrowed. */
typedef struct {
    const char *server, *node;
    NodeKeys keys;          /* Only the key is needed. With no authority, the token's pin finds it. */
    const JoinToken *token; /* Or NULL. */
    /* Called once, on a later turn of the loop, and may free the call. The result lasts as long as the call. */
    void (*on_done)(void *context, const JoinResult *result);
    void *context;
} JoinCallOptions;

JoinCall *join_call_start(Loop *loop, const JoinCallOptions *options);
void join_call_free(JoinCall *call); /* Accepts NULL. */

/* Whether the certificates are those of this node and this key, come from the authority and have not expired. */
bool node_keys_serve(const NodeKeys *keys, const char *node);
