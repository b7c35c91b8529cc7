/* DATA/nodes/NAME: all that one node of `up` keeps. */
#pragma once
#include "net/certificate.h"

/* Where the node itself sees the folder. The path is short, as those of sockets must be. */
#define NODE_HOME "/run/containerd/berth"

const char *node_name(Arena *arena, size_t number); /* From 1. */
const char *node_folder(Arena *arena, const char *data_folder, size_t number);

/* A name that no node of another folder has. */
const char *node_cgroup_name(Arena *arena, const char *folder);

typedef struct {
    const char *name, *address;
    const char *server; /* The URL by which the node reaches the API. */
    const KeyPair *authority;
} NodeIdentity;

/* Writes what containerd and the agent start from. */
bool node_folder_furnish(const char *folder, const NodeIdentity *identity, GError **error);

/* Waits until no process of the node is left, and keeps others waiting while the descriptor is open. -1 on failure. */
int node_folder_lock(const char *folder, GError **error);

/* Runs `ctr images ...` on the node's containerd, and gives its output. words ends in NULL; input is as in Launch. */
char *node_images(const char *folder, const char *const *words, int input, GError **error);
char *node_import(const char *folder, int archive, GError **error);
