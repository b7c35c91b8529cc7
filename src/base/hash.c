#include "base/hash.h"

#include <endian.h>
#include <stdbool.h>
#include <string.h>

/* The size bytes before end, fewer than 8, as a big-endian number. */
static uint64_t read_tail(const unsigned char *end, size_t size, bool has_more_before)
{
    uint64_t word = 0;
    if (has_more_before) {
        memcpy(&word, end - sizeof word, sizeof word);
        return be64toh(word) & (((uint64_t)1 << 8 * size) - 1);
    }
    for (; size > 0; size--)
        word = word << 8 | *(end - size);
    return word;
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    const unsigned char *next = bytes;
    uint64_t state = hash_mix(0, size), word;
    size_t left = size;
    for (; left >= sizeof word; next += sizeof word, left -= sizeof word) {
        memcpy(&word, next, sizeof word);
        state = hash_mix(state, word);
    }
    return hash_mix(state, left ? read_tail(next + left, left, size > left) : 0);
}
