/* Finds the ends of things in JSON text, which must have a NUL after it. It checks too little to be a parser. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"

/* In managedFields, a key that starts with `k:` names an item of a list, such as a pod's own address. */
static inline bool json_scan_is_item_key(const char *key)
{
    return key[0] == 'k' && key[1] == ':';
}

typedef struct {
    size_t size, nesting;
    uint64_t hash; /* Of its brackets, and its keys but those of items. */
} JsonOutline;

/* Of the map that text starts with. False if a NUL comes before its end; size then says where. */
bool json_scan_outline(const char *text, JsonOutline *outline);

/* From the first byte within a string to its closing quote, or a NUL. */
const char *json_scan_string(const char *text);

/* The end of the integer that starts at text; NULL for no integer, or one that 64 bits may not hold. */
const char *json_scan_integer(const char *text);

/* Copies what json_scan_string would pass over to *out, unescaped, and moves *out past it. It may write 16 bytes more.
 * NULL if the string does not close before end, or holds a control character, a NUL or a surrogate. */
const char *json_scan_copy_string(const char *text, const char *end, char **out);
