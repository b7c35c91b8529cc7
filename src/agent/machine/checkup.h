/* Keeps asking the container runtime how it is, and which images it has. */
#pragma once
#include "doc/value.h"
#include "net/grpc.h"

typedef struct Checkup Checkup;

/* Each text but the first is NULL where the runtime does not tell. */
typedef struct {
    const char *version;   /* "containerd://1.6.20" */
    const char *image_dir; /* On the file system of its images. */
    const char *sandbox_image;
    const char *cni_conf_dir;
    bool has_systemd_cgroups;
} RuntimeFacts;

typedef struct {
    Duration period;
    Duration patience;   /* How long the runtime may be away, as for a restart, before it counts as down. */
    Callback *on_change; /* After each round of questions. */
    void *context;
} CheckupOptions;

/* Borrows channel. Runs the loop until the runtime has answered, and fails if it does not. */
Checkup *checkup_new(Loop *loop, GrpcChannel *channel, const CheckupOptions *options, GError **error);
void checkup_free(Checkup *checkup); /* Accepts NULL. */

const RuntimeFacts *checkup_facts(const Checkup *checkup); /* Its texts last as long as checkup. */

/* These are valid until the loop's next turn. */
const Value *checkup_images(const Checkup *checkup); /* As a node's status lists them; NULL while unknown. */
const char *checkup_fault(const Checkup *checkup);   /* Why the node is not Ready, or NULL. */
