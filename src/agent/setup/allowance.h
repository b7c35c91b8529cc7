/* Requests and limits, as the kernel takes them. */
#pragma once
#include "agent/setup/subject.h"

enum { CPU_PERIOD = 100000 }; /* Microseconds. */

/* A limit of 0 is none. */
typedef struct {
    int64_t cpu_shares, cpu_quota, memory, pids;
} Allowance;

int64_t allowance_shares(int64_t millicores);

/* Of all of its containers together. */
Allowance allowance_of_pod(const Subject *pod);
int64_t allowance_requested_cpu(const Subject *pod);

Runtime__V1__LinuxContainerResources *allowance_of_sandbox(const Subject *pod);
Runtime__V1__LinuxContainerResources *allowance_of_container(const Subject *pod, const Value *container);

/* The size of a volume in memory. size_limit may be NULL. */
int64_t allowance_of_tmpfs(const Subject *pod, const Value *size_limit);
