/* Removes the images that nothing uses, and that a registry could give back. */
#pragma once
#include "agent/agent.h"
#include "net/grpc.h"

typedef struct ImageSweeper ImageSweeper;

typedef struct {
    int high_percent, low_percent; /* From the first of its disk's use on, a node frees down to the second. */
    Duration least_age;
} ImageRules;

/* Borrows runtime and agent, whose pods' images it spares. */
ImageSweeper *image_sweeper_new(GrpcChannel *runtime, const Agent *agent, Duration least_age);
void image_sweeper_free(ImageSweeper *sweeper); /* Accepts NULL. */

typedef void SweepHandler(void *context, int64_t freed);

/* Removes images, the longest unused first, until their sizes add up to wanted. With 0 it only notes which are in use.
 * sandbox_image may be NULL. on_done is called once, on a later turn of the loop; no other sweep may start before. */
void image_sweep(ImageSweeper *sweeper, int64_t wanted, const char *sandbox_image, SweepHandler *on_done,
                 void *context);
