/* DefaultPreemption: finds the node where removing pods of lower priority does the least harm. */
#pragma once
#include "engine/histogram.h"

/* Why the pod may not preempt at all, in kube-scheduler's words; or NULL. */
const char *preempt_obstacle(Cycle *cycle);

/* The nodes that are equally the best to preempt on. Empty when preemption does not help. */
Bitset preempt_best_nodes(Cycle *cycle);

/* The pods that have to leave one of those nodes, most important first. */
Pods preempt_victims(Cycle *cycle, const Host *host, Arena *arena);

/* Where preemption does not help: adds why not on this node, whose verdict is given. */
void preempt_add_reason(Cycle *cycle, const Host *host, bool is_hopeless, Histogram *reasons);
