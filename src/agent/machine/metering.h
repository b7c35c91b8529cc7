/* Measures what pods use: asks the runtime, and then goes through their folders in a thread, since that takes long. */
#pragma once
#include "agent/agent.h"
#include "agent/machine/pod_use.h"
#include "net/grpc.h"

typedef struct Metering Metering;

/* All is borrowed. */
typedef struct {
    Loop *loop;
    GrpcChannel *runtime;
    const char *node_name, *root_dir, *pod_logs_dir;
} MeteringSite;

typedef enum { METERING_DISK = 1 << 0, METERING_PROCESSES = 1 << 1 } MeteringExtent;

/* uses is NULL if the runtime could not tell. It lasts until the metering is freed, which the handler may do. */
typedef void MeteringHandler(void *context, const PodUses *uses);

/* Memory and writable layers are always measured. on_done is called once, on a later turn of the loop. */
Metering *metering_start(const MeteringSite *site, ActivePods pods, MeteringExtent extent, MeteringHandler *on_done,
                         void *context);
void metering_free(Metering *metering); /* Accepts NULL. */
