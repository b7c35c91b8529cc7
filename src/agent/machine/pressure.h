/* When a node is short of memory, disk or process ids: the kubelet's signals, thresholds and conditions.
 * This does no I/O and reads no clock. */
#pragma once
#include "api/node.h"

/* In the order in which shortages are dealt with. */
typedef enum {
    SIGNAL_MEMORY,
    SIGNAL_POD_MEMORY, /* Of the cgroup that holds all pods. It has the thresholds of the one before. */
    SIGNAL_NODE_BYTES,
    SIGNAL_NODE_INODES,
    SIGNAL_IMAGE_BYTES,
    SIGNAL_IMAGE_INODES,
    SIGNAL_PIDS,
    SIGNAL_COUNT,
} Signal;

typedef enum { SCARCE_MEMORY, SCARCE_BYTES, SCARCE_INODES, SCARCE_PIDS } Scarcity;

/* A capacity of 0 stands for a signal that cannot be read, which meets no threshold. */
typedef struct {
    int64_t available, capacity;
} Level;

typedef struct {
    Level of[SIGNAL_COUNT];
} Levels;

/* A quantity, or a share of the capacity. No level is below a zeroed one. */
typedef struct {
    Quantity quantity;
    float share;
} Threshold;

typedef struct {
    Threshold hard, soft;
    Threshold reclaim; /* How far above a threshold the level has to rise again. */
    Duration grace;    /* How long the soft one has to be met. */
} SignalRules;

typedef struct {
    SignalRules of[SIGNAL_COUNT];
    Duration transition;    /* How long a condition outlasts its cause. */
    Duration longest_grace; /* For a pod that a soft threshold evicts. */
} PressureRules;

/* SIGNAL_COUNT for a name that no signal has. */
Signal signal_named(const char *name);

const char *scarcity_name(Scarcity scarcity); /* "ephemeral-storage" */

/* "100Mi" or "10%". "0%" and "100%" turn a threshold off. */
bool threshold_parse(const char *text, Threshold *threshold);
Quantity threshold_at(Threshold threshold, int64_t capacity);

static inline bool threshold_is_set(Threshold threshold)
{
    return threshold.quantity.nanos || threshold.share > 0;
}

/* Starts out zeroed. */
typedef struct {
    struct {
        bool meets_hard, meets_soft;
        Duration soft_since;
    } of[SIGNAL_COUNT];
    NodeConditions conditions;
    Duration last_met[NODE_KUBELET_CONDITIONS];
} Pressure;

/* The threshold that a pod has to go for. */
typedef struct {
    bool exists, is_hard;
    Signal signal;
    Scarcity scarcity;
    Quantity threshold, available;
} Shortage;

/* Brings the conditions up to date. now is an uptime. */
Shortage pressure_observe(Pressure *pressure, const PressureRules *rules, const Levels *levels, Duration now);
