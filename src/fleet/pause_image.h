/* berth's own sandbox image, so that a node needs no registry. */
#pragma once
#include <glib.h>

/* No registry can have this name. */
#define PAUSE_IMAGE "berth.invalid/pause:1"

/* An OCI archive, the same bytes each time. */
GString *pause_image_archive(void);
