/* What a pod was seen to use. */
#pragma once
#include "api/pod.h"

typedef struct {
    const char *name;
    int64_t memory; /* Its working set. */
    int64_t bytes;  /* Its writable layer and its logs. */
} ContainerUse;

typedef struct {
    const char *name;
    int64_t bytes;
} VolumeUse;

typedef struct {
    const Pod *pod;
    bool is_measured; /* The runtime has told of a container of it. */
    SPAN(ContainerUse) containers;
    SPAN(VolumeUse) volumes; /* Its emptyDirs on disk. */
    int64_t inodes, processes;
} PodUse;

typedef SPAN(PodUse) PodUses;
