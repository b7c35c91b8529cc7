/* The inside of a node's setup and of a pod's. */
#pragma once
#include "agent/setup/allowance.h"
#include "agent/setup/claim.h"
#include "agent/setup/depot.h"
#include "agent/setup/references.h"
#include "agent/setup/security.h"
#include "agent/setup/token.h"
#include "agent/setup/trash.h"
#include "agent/setup/tree_work.h"

struct Setup {
    Client *client;
    Site site;
    Arena arena, resources; /* The site's lists of resources are in the second. */
    const char *pods_folder;
    References *references;
    Depot *depot;
    Trash *trash;
    GQueue pods;
    int64_t burstable_cpu; /* As the cgroups have it, or -1. */
    GHashTable *leftovers; /* The uids of pods whose things could not all be removed yet. */
    Timer *second_try;
    Duration retry;
};

typedef struct {
    char *name;
    char *path; /* On the node. NULL until it can be mounted. */
    bool is_read_only, is_block;
    int64_t group; /* That it grants, or -1. */
    ClaimSearch *search;
    TreeWork *tree_work;
} PodVolume;

struct PodSetup {
    Setup *setup;
    GList link;
    SetupListener listener;
    char *uid, *folder;
    GBytes *document; /* Packed: its spec, and what it can read of its metadata. */
    enum { STAGE_NEW, STAGE_PREPARING, STAGE_READY, STAGE_RELEASED } stage;
    Timer *wake; /* Something that it depends on has changed. */
    Timer *patience, *tell;
    SPAN(Reference *) references;
    SPAN(AccountToken *) tokens;
    SPAN(PodVolume) volumes; /* Those that a container uses. */
    GQueue warnings;         /* Reasons and messages in turn. */
    char *trouble;           /* Why its volumes could not be brought up to date, as last told. */
    bool has_told_of_names;
    int64_t burstable_cpu;
    Allowance allowance; /* As its cgroup has it. Zero while it has none. */
};

/* setup.c */
bool setup_balance(Setup *setup, GError **error);
void setup_tidy(Setup *setup, const char *uid); /* After a pod that is released or gone. */

/* pod.c */
Subject pod_subject(const PodSetup *pod, Arena *arena);
const AccountToken *pod_find_token(const PodSetup *pod, const Value *source);
void pod_pass_warnings(PodSetup *pod, const Subject *subject);

/* volumes.c */
void volumes_begin(PodSetup *pod, const Subject *subject);
void volumes_end(PodSetup *pod);
/* Makes those that are missing, and brings the others up to date. Returns NULL or the first failure. */
const char *volumes_make(PodSetup *pod, const Subject *subject, bool *are_all_made);
const PodVolume *volumes_find(const PodSetup *pod, const char *name);
bool volumes_is_projection(const Subject *subject, const PodVolume *volume); /* Its files follow the cluster. */
GroupIds volumes_groups(const PodSetup *pod, Arena *arena);

/* mounts.c */
bool mounts_fill(Runtime__V1__ContainerConfig *config, const PodSetup *pod, const Subject *subject,
                 const Value *container, const Environment *environment, GError **error);
