#include "api/names.h"

const char *names_generate(Arena *arena, const Catalog *catalog, Kind kind, const char *namespace, const char *prefix,
                           Rng *rng)
{
    static const char alphabet[] = "bcdfghjklmnpqrstvwxz2456789"; /* No vowels, so that it spells no words. */
    size_t length = strnlen(prefix, LONGEST_NAME_PREFIX);
    char *name = memcpy(arena_alloc(arena, length + NAME_SUFFIX_LENGTH + 1), prefix, length);
    do {
        for (size_t i = 0; i < NAME_SUFFIX_LENGTH; i++)
            name[length + i] = alphabet[rng_below(rng, sizeof alphabet - 1)];
    } while (catalog_find(catalog, kind, namespace, name));
    return name;
}

int names_compare_objects(const void *a, const void *b)
{
    const Object *x = *(const Object *const *)a, *y = *(const Object *const *)b;
    int order = strcmp(x->namespace, y->namespace);
    return order ? order : strcmp(x->name, y->name);
}

const char *resource_full_name(Arena *arena, const Resource *resource)
{
    return *resource->group ? arena_printf(arena, "%s.%s", resource->plural, resource->group) : resource->plural;
}
