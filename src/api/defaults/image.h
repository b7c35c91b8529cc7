/* The grammar of image references. */
#pragma once
#include <stdbool.h>

bool image_is_well_formed(const char *image);

/* Whether image is a well-formed reference whose tag is `latest`, or that has neither tag nor digest. */
bool image_is_latest(const char *image);
