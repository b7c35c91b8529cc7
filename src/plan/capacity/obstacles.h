/* Counts, for a replica that fits nowhere, the nodes on which each rule stops it. */
#pragma once
#include "engine/explain.h"
#include "plan/capacity/capacity.h"

/* Sets the capacity's exhausted and unsuitable, with copies of the explanation's text. */
void obstacles_count(Capacity *capacity, const Explanation *explanation, Arena *arena);
