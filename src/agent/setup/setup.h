/* All that a pod's sandbox and containers are given: volumes, environment, names, limits and privileges.
 * It keeps the pod's files and cgroup on the node, and fills in the messages for the runtime. It never calls that. */
#pragma once
#include "agent/cri/cri.pb-c.h"
#include "base/span.h"
#include "client/client.h"

typedef struct Setup Setup; /* Of one node. */
typedef struct PodSetup PodSetup;

/* These follow the kubelet's flags of the same names. A list ends in NULL, or is NULL. */
typedef struct {
    const char *node_name, *node_ip;
    const char *root_dir, *pod_logs_dir;
    const char *const *cluster_dns;
    const char *cluster_domain; /* NULL or empty for none. */
    const char *resolv_conf;    /* NULL or empty for none. */
    const char *cgroup_root;    /* NULL for "/". Pods are under its "kubepods". */
    bool has_systemd_cgroups;
    const char *const *allowed_unsafe_sysctls;
    int64_t reserved_memory; /* For the system and the agent: all pods together are held to the rest. */
    int64_t pod_max_pids;    /* 0 or less for no limit. */
} SetupOptions;

/* Copies options. */
Setup *setup_new(Client *client, const SetupOptions *options, GError **error);
void setup_free(Setup *setup); /* Accepts NULL. Free its pods first. */

/* What the node has and what of that is for pods: its status's lists of resources. Call before the first pod. */
void setup_set_resources(Setup *setup, const Value *capacity, const Value *allocatable);

/* Removes the files, mounts, logs and cgroups of every pod that has no PodSetup. Call it once all of the node's pods
 * have one, and the sandboxes of all others are stopped. */
void setup_sweep(Setup *setup);

/* NULL, or why this node can never run the pod. Then *reason is the word for the pod's status and event. */
const char *setup_refusal(const Setup *setup, const Value *pod, Arena *arena, const char **reason);

/* Neither is called from within a function of this header. */
typedef struct {
    Callback *on_change; /* pod_setup_prepare, or what has failed, may now give another answer. */
    void (*on_warning)(void *context, const char *reason, const char *message); /* An event for the pod. */
    void *context;
} SetupListener;

/* Copies document. Makes nothing yet. */
PodSetup *pod_setup_new(Setup *setup, const Value *document, SetupListener listener);
void pod_setup_update(PodSetup *pod, const Value *document);

/* Accepts NULL. If the pod is gone, its containers must be stopped: its volumes and logs are removed. */
void pod_setup_free(PodSetup *pod, bool is_pod_gone);

typedef enum { SETUP_READY, SETUP_WAITING, SETUP_FAILED } SetupState;

/* Fetches what the pod refers to, and makes its volumes, which it then keeps up to date. Ask again after on_change,
 * until it is ready. It is cheap then, and also needed for a pod that already runs.
 * A failure sets *message, for a FailedMount event. It may pass, so ask again after a while too. */
SetupState pod_setup_prepare(PodSetup *pod, Arena *arena, const char **message);

/* The pod has ended and will start nothing more: gives up its volumes, cgroup and watches. Its logs stay. */
void pod_setup_release(PodSetup *pod);

/* The next four are for a pod that is ready. Their results live in arena. */

/* Complete, with the kubelet's labels, and makes the pod's cgroup and log folder. */
Runtime__V1__PodSandboxConfig *pod_setup_sandbox(PodSetup *pod, uint32_t attempt, Arena *arena, GError **error);

typedef struct {
    const char *name;
    uint32_t attempt;   /* Its count of restarts. */
    const char *pod_ip; /* NULL on the host's network. */
    const char *image_id;
    const char *image_user; /* As the image names it: a number, a name, or NULL or empty for root. */
} ContainerStart;

/* Complete, with the kubelet's labels and its annotation of the count of restarts. The log is NAME/ATTEMPT.log in the
 * sandbox's folder. A failure is a CreateContainerConfigError. */
Runtime__V1__ContainerConfig *pod_setup_container(PodSetup *pod, const ContainerStart *start, Arena *arena,
                                                  GError **error);

/* A container's limits by the pod's spec of now. Also fits the pod's cgroup to that spec, as far as its containers let
 * it: so for a resize, call it before and after the runtime is told. */
Runtime__V1__LinuxContainerResources *pod_setup_resources(PodSetup *pod, const char *container, Arena *arena);

/* $(NAME) in a word of an exec probe, where only the literal values of the container's env count. */
const char *setup_expand_for_probe(const Value *container, const char *word, Arena *arena);

typedef struct {
    const char *username, *password;
} RegistryLogin;

typedef SPAN(RegistryLogin) RegistryLogins;

/* Those of the pod's imagePullSecrets that fit image, in the order in which to try them. */
RegistryLogins pod_setup_logins(PodSetup *pod, const char *image, Arena *arena);

/* What a container that has exited wrote to its terminationMessagePath, cut as the kubelet cuts it. Else "". */
const char *pod_setup_termination_message(const PodSetup *pod, const char *container, uint32_t attempt, Arena *arena);

/* Where a pod's things are under the node's folders. An emptyDir is a folder of its name in the second. */
char *setup_log_folder(const char *pod_logs_dir, const char *namespace, const char *name, const char *uid);
char *setup_empty_dirs_folder(const char *root_dir, const char *uid);
