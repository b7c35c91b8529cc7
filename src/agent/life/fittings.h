/* What a real node's containers are fitted with: their mounts, and their resources, which may change while they run.
 * A pod asks for resources, the node grants them, and then the containers come to hold them. */
#pragma once
#include "agent/life/life.h"

/* A life that has not had this call has no fittings, and never asks for anything. */
void fittings_begin(Life *life, const Value *pod);

/* The pod as it asks to be, with no status. NULL if it has been granted that. */
const Value *fittings_request(const Life *life, Arena *arena);

void fittings_grant(Life *life, const Value *request, Turn *turn);
void fittings_withhold(Life *life, bool is_for_good, const char *message, Turn *turn);

/* pod, or a copy of it with the resources that it has been granted. */
const Value *fittings_as_granted(const Life *life, const Value *pod, Arena *arena);
