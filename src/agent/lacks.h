/* The kubelet's words for what a pod lacks of a ConfigMap or a Secret, on real and on simulated nodes. */
#pragma once
#include <stdbool.h>

#include "base/arena.h"

const char *lack_of_object(Arena *arena, bool is_secret, const char *name);
const char *lack_of_key_for_file(Arena *arena, bool is_secret, const char *key);
const char *lack_of_key_for_variable(Arena *arena, bool is_secret, const char *namespace, const char *name,
                                     const char *key);

/* cause may be one of the above. */
const char *lack_of_volume(Arena *arena, const char *volume, const char *cause);
