/* The runtime of a real node: it runs pods on containerd, through the Container Runtime Interface.
 * All that it makes carries the node's name as a label, and it touches nothing that does not. */
#pragma once
#include "agent/runtime.h"
#include "agent/setup/setup.h"
#include "base/ipv4.h"
#include "net/grpc.h"

#define CRI_RUNTIME(method) "/runtime.v1.RuntimeService/" method
#define CRI_IMAGES(method) "/runtime.v1.ImageService/" method

#define CRI_LABEL_NODE "berth/node"
#define CRI_LABEL_POD_UID "io.kubernetes.pod.uid"

typedef struct Cri Cri;

/* Borrows channel, which leads to the runtime's socket, and setup. The runtime need not be up yet. */
Cri *cri_new(Loop *loop, GrpcChannel *channel, Setup *setup, const char *node_name, const char *node_ip);
void cri_free(Cri *cri); /* Accepts NULL. Free the agent first. The containers run on. */

/* For agent_new. */
Runtime *cri_runtime(Cri *cri);

/* Call it once the agent has every pod of the node. From then on the sandboxes of all other pods are removed, and then
 * their files, by setup_sweep. */
void cri_begin_sweeping(Cri *cri);

/* A Node that is made anew may get another subnet. A sandbox with an address outside it is out of reach, and counts as
 * lost. */
void cri_set_pod_subnet(Cri *cri, Subnet subnet);

/* One run of a container. Valid until the loop's next turn. */
typedef struct {
    const char *id; /* As the runtime knows it, with no scheme. */
    const char *log_path;
    const char *sandbox_id; /* Of its pod, now. */
    bool is_running;        /* Else its log is whole. */
} CriContainer;

typedef SPAN(CriContainer) CriContainers;

/* id may have its scheme, as it does in a pod's status (see agent_find_pod). False if the node no longer has it. */
bool cri_find_container(const Cri *cri, const char *id, CriContainer *found);

CriContainers cri_running_containers(const Cri *cri, Arena *arena);
