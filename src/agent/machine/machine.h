/* One real node, put together: its Node, its pods on a container runtime, its network, its port and its evictions. */
#pragma once
#include "agent/machine/image_sweeper.h"
#include "agent/machine/port_keys.h"
#include "agent/machine/pressure.h"
#include "agent/network/network.h"
#include "agent/port/port.h"
#include "agent/setup/setup.h"

typedef struct Machine Machine;

typedef enum { CGROUPS_AS_RUNTIME, CGROUPS_BY_FILES, CGROUPS_BY_SYSTEMD } CgroupDriver;

/* All that it points at must outlive the machine. */
typedef struct {
    const char *name;
    const char *address; /* NULL to find one. */
    const char *runtime_endpoint;
    const Value *node;     /* The labels and taints of a new Node, and capacity beside the hardware's. */
    const Value *reserved; /* The resources that are not for pods. */
    Duration heartbeat, housekeeping;
    Backoff backoff;
    PressureRules pressure;
    ImageRules images;
    CgroupDriver cgroup_driver;
    KeyFiles keys;
    /* The machine completes these three with what is above, and with its other parts. */
    SetupOptions setup;
    NetworkOptions network;
    NodePortOptions port;
    bool finds_cni_conf_dir; /* Takes the runtime's. */

    Recorder *recorder;
    Callback *on_synced; /* Once it has registered, and runs its pods. */
    void *context;
} MachineOptions;

/* Fails, naming what is missing, where the node could run no pod. It needs no answer from the API server. */
Machine *machine_new(Client *client, const MachineOptions *options, GError **error);
void machine_free(Machine *machine); /* Accepts NULL. The pods run on. */

/* Reads the port's certificates again, as it does each minute. */
void machine_reload_keys(Machine *machine);
