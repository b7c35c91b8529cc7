/* A place in a document, whether or not a value stands there. Fields live on the stack and point at their parents,
 * so a path costs nothing until a fault needs it. */
#pragma once
#include "doc/value.h"

typedef struct Field {
    const struct Field *parent; /* NULL at the root: (Field){.value = document}. */
    const Value *value;         /* NULL when absent. */
    const char *key;            /* NULL for an item of a list. */
    size_t index;
} Field;

/* Lives to the end of the enclosing block. */
#define FIELD(parent_field, name) \
    (&(const Field){.parent = (parent_field), .value = value_get((parent_field)->value, (name)), .key = (name)})

static inline Field field_child(const Field *parent, const Value *child, size_t index)
{
    bool is_member = child && value_is(parent->value, VALUE_MAP);
    return (Field){parent, child, is_member ? child->key : NULL, index};
}

/* item is a Field for each item of a list, or member of a map. */
#define FIELD_EACH(item, container) \
    for (Field item = field_first(container); (item).value; \
         (item) = field_child((item).parent, (item).value->next, (item).index + 1))

static inline Field field_first(const Field *container)
{
    return field_child(container, value_first(container->value), 0);
}

/* spec.containers[0].resources.limits[example.com/gpu] */
const char *field_path(Arena *arena, const Field *field);

/* The line of the field or, failing that, of its nearest ancestor. 0 when none was read from a file. */
uint32_t field_line(const Field *field);
