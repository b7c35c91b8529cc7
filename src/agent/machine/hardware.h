/* What Linux says of this machine. */
#pragma once
#include "agent/machine/pressure.h"

/* A node's status.capacity, less its pods. Its ephemeral storage is the file system of root_dir. */
Value *hardware_capacity(Arena *arena, const char *root_dir);

/* A node's status.nodeInfo, less the runtime's version. */
Value *hardware_info(Arena *arena);

typedef struct {
    const char *root_dir;
    const char *image_dir;  /* On the runtime's file system for images; or NULL. */
    const char *pod_cgroup; /* Holds all pods: "/kubepods". */
} LevelSources;

Levels hardware_levels(const LevelSources *sources);

bool hardware_has_address(const char *address);

/* The address from which this machine reaches server, a URL. If that is loopback or unknown, an address on the link of
 * the default route. NULL if there is neither. It sends nothing to server, but may wait for its name to resolve. */
const char *hardware_own_address(Arena *arena, const char *server);
