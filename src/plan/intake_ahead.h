/* Takes nodes and pods through decoding, defaults, admission and validation on a second thread, ahead of the intake,
 * which then only makes their views. The intake does again whichever has a fault, so no result depends on this. */
#pragma once
#include "plan/intake_state.h"

typedef struct Ahead Ahead;

/* The admission of a pod looks up the kinds up to this one. */
#define LAST_KIND_OF_POLICY KIND_LIMIT_RANGE

/* For the intake's unlike nodes and pods, once those kinds are in the catalog. NULL if they are too few, or no
 * second core is to be had. */
Ahead *intake_ahead_start(const Intake *intake);
void intake_ahead_stop(Ahead *ahead); /* Accepts NULL. */

/* Call it for every entry in turn, before changing that. Gives its digest, valid until the next call, or NULL.
 * ahead may be NULL. */
const Digest *intake_ahead_take(Ahead *ahead, const Entry *entry);
