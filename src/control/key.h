/* The name of one object, which is also the unit of a controller's work. A Key borrows its symbols. */
#pragma once
#include "api/object.h"
#include "base/hash.h"

/* Work on one object that goes on apart from the rest, with its own turn, memory and back-off. A plan has
 * only the first. */
typedef enum {
    DUTY_MAIN,
    DUTY_STATUS,
    DUTY_GARBAGE,
    DUTY_EXPIRY,
    DUTY_SLICES,
    DUTY_ROOT_CA,
    DUTY_PROVISION,
    DUTY_TRACKING,
    DUTY_SUBNETS,
} Duty;

typedef struct {
    Kind kind;
    Symbol namespace, name;
    Duty duty;
} Key;

static inline Key key_for(Key key, Duty duty)
{
    key.duty = duty;
    return key;
}

static inline Key key_of(const Object *object)
{
    return (Key){object->kind, object->namespace, object->name};
}

/* Of kind KIND_OTHER when it has no controller that berth knows. */
static inline Key key_of_owner(const Object *object)
{
    return (Key){object->owner.kind, object->namespace, object->owner.name};
}

static inline bool key_equal(Key a, Key b)
{
    return a.name == b.name && a.namespace == b.namespace && a.kind == b.kind && a.duty == b.duty;
}

static inline uint64_t key_hash(Key key)
{
    return hash_pointer(hash_pointer(key.kind | key.duty << 8, key.namespace), key.name);
}

/* A TableHasKey for entries that start with their Key. */
static inline bool key_starts(const void *entry, const void *key)
{
    return key_equal(*(const Key *)entry, *(const Key *)key);
}

static inline Key key_ref(Key key)
{
    return (Key){key.kind, symbol_ref(key.namespace), symbol_ref(key.name), key.duty};
}

static inline void key_unref(Key key)
{
    symbol_unref(key.namespace);
    symbol_unref(key.name);
}
