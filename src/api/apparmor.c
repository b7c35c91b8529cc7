#include "api/apparmor.h"

#define LOCALHOST_PREFIX "localhost/"

Value *apparmor_profile(Arena *arena, const char *annotation)
{
    Value *profile = value_new(arena, VALUE_MAP);
    if (g_str_equal(annotation, "runtime/default")) {
        value_set_text(arena, profile, "type", "RuntimeDefault");
    } else if (g_str_equal(annotation, "unconfined")) {
        value_set_text(arena, profile, "type", "Unconfined");
    } else if (g_str_has_prefix(annotation, LOCALHOST_PREFIX) && annotation[strlen(LOCALHOST_PREFIX)]) {
        value_set_text(arena, profile, "type", "Localhost");
        value_set_text(arena, profile, "localhostProfile", annotation + strlen(LOCALHOST_PREFIX));
    }
    return profile->first ? profile : NULL;
}
