/* A node's membership of a cluster of berth servers: it joins once with a token, keeps its key and certificates under
 * its root folder, and renews them. */
#pragma once
#include "agent/machine/port_keys.h"
#include "net/loop.h"
#include "registry/access/joining.h"

typedef struct Membership Membership;
typedef SPAN(const char *) ServerList;

/* What these point at must outlive the membership. */
typedef struct {
    const char *root, *node;
    ServerList servers;     /* Empty for those of the last start. */
    const JoinToken *token; /* Or NULL. */
} MembershipOptions;

/* Whether the node of this root folder has joined before. */
bool membership_is_held(const char *root);

/* With a token it joins, and waits for a server unless root holds certificates that still serve. NULL with no error
 * means that a signal has said to stop. */
Membership *membership_open(const MembershipOptions *options, GError **error);
void membership_free(Membership *membership); /* Accepts NULL. */

/* What the node is to use. It lasts as long as the membership. */
typedef struct {
    const char *kubeconfig;
    ServerList servers;
    KeyFiles port_keys;
} Papers;

Papers membership_papers(Membership *membership);

/* Renews the certificates from now on, and calls on_renewed after each time. Stop before the loop is freed. */
void membership_keep(Membership *membership, Loop *loop, Callback *on_renewed, void *context);
void membership_stop(Membership *membership); /* Accepts NULL. */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Membership, membership_free)
