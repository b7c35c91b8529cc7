/* The annotations that named a container's AppArmor profile before it had a field. */
#pragma once
#include "doc/value.h"

#define ANNOTATION_APPARMOR_PREFIX "container.apparmor.security.beta.kubernetes.io/"

/* The appArmorProfile that an annotation's value stands for, or NULL when it stands for none. */
Value *apparmor_profile(Arena *arena, const char *annotation);
