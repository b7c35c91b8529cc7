/* A node's membership of a cluster of berth servers: it joins once with a token, keeps its key and certificates under
 * its root folder, and renews them. */
#pragma once
#include "agent/machine/machine.h"
#include "cli/settings.h"

/* --token and --token-file. */
extern const Setting join_settings[];

typedef struct Membership Membership;

/* Whether the flags ask to join, or the node has joined and they name no other credentials. */
bool membership_is_wanted(Settings settings, const char *root);

/* Joins, unless root holds certificates that still serve; that waits for a server. Reads --server. NULL with no error
 * means that a signal has said to stop. */
Membership *membership_open(Settings settings, const char *root, const char *node, GError **error);
void membership_free(Membership *membership); /* Accepts NULL. */

/* Adds the --kubeconfig and the --server that the node is to use, and names the files for its port. */
void membership_equip(Membership *membership, Settings *settings, KeyFiles *port_keys);

/* Renews the certificates from now on, and calls on_renewed after each time. Stop before the loop is freed. */
void membership_keep(Membership *membership, Loop *loop, Callback *on_renewed, void *context);
void membership_stop(Membership *membership); /* Accepts NULL. */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Membership, membership_free)
