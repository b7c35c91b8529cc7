/* Finds the feasible nodes with the highest total score, without adding up the scores of each.
 *
 * Every plugin but those of resources sorts the nodes onto a ladder of a few scores. Taking one rung of each ladder
 * leaves a set of nodes that differ only in resources. Those sets are tried from the top down, until even the best
 * resource score of all could not lift one to the best total so far. */
#pragma once
#include "engine/cycle.h"

/* feasible must not be empty. */
void ranking_keep_best(Cycle *cycle, Bitset feasible);
