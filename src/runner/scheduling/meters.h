/* The scheduler's metrics, under kube-scheduler's names, labels and buckets. */
#pragma once
#include "runner/scheduling/state.h"

/* Shows at zero those that an alert is likely to read. */
void meters_begin(const Scheduler *scheduler);

void meters_measure(const Scheduler *scheduler);
void meters_count_decision(const Waiter *waiter, const Decision *decision);
void meters_count_attempt(const Scheduler *scheduler, const Pod *pod, const char *result, Duration began);
void meters_count_step(const Scheduler *scheduler, const Pod *pod, const char *step, bool went_well, Duration began);
void meters_count_success(const Scheduler *scheduler, const Pod *pod, const History *history);

/* Counts the pod as unschedulable by these plugins, and no longer by others. */
void meters_blame(Waiter *waiter, PluginSet objectors);
