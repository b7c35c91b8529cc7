/* The flags with which a node joins a cluster of berth servers. */
#pragma once
#include "agent/membership/membership.h"
#include "cli/settings.h"

/* --token and --token-file. */
extern const Setting join_settings[];

/* Whether the flags ask to join, or the node has joined and they name no other credentials. */
bool join_is_wanted(Settings settings, const char *root);

/* Sets the token and, from --server, the servers. They live in arena. */
bool join_settings_read(Settings settings, Arena *arena, MembershipOptions *options, GError **error);

/* Adds the --kubeconfig and the --server that a member is to use. */
void join_settings_complete(Settings *settings, Arena *arena, const Papers *papers);
