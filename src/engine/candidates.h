/* Finds the nodes where preempting does the least harm, without trying each of them for each pod.
 *
 * On most nodes the victims are a matter of room and ports alone: the other filters say the same whoever leaves, and so
 * only decide whether the node is a candidate at all. The harm there is kept, for all pods of the same priority and
 * requests, until the node changes. Only a node whose pods can sway one of the other filters is tried anew. */
#pragma once
#include "engine/cycle.h"

/* For a cycle in which no node is feasible. Empty when preemption does not help. */
Bitset candidates_best(Cycle *cycle);
