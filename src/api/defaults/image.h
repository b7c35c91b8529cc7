/* The grammar of image references, as far as the default pull policy depends on it. */
#pragma once
#include <stdbool.h>

/* Whether image is a well-formed reference whose tag is `latest`, or that has neither tag nor digest. */
bool image_is_latest(const char *image);
