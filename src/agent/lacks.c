#include "agent/lacks.h"

const char *lack_of_object(Arena *arena, bool is_secret, const char *name)
{
    return arena_printf(arena, "%s \"%s\" not found", is_secret ? "secret" : "configmap", name);
}

const char *lack_of_key_for_file(Arena *arena, bool is_secret, const char *key)
{
    return is_secret ? arena_printf(arena, "references non-existent secret key: %s", key)
                     : arena_printf(arena, "configmap references non-existent config key: %s", key);
}

const char *lack_of_key_for_variable(Arena *arena, bool is_secret, const char *namespace, const char *name,
                                     const char *key)
{
    return arena_printf(arena, "couldn't find key %s in %s %s/%s", key, is_secret ? "Secret" : "ConfigMap", namespace,
                        name);
}

const char *lack_of_volume(Arena *arena, const char *volume, const char *cause)
{
    return arena_printf(arena, "MountVolume.SetUp failed for volume \"%s\" : %s", volume, cause);
}
