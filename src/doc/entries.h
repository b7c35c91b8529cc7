/* The texts in the blanks of one object of a form, as one run of bytes: for each an EntryLength, not aligned, then that
 * much text, and a NUL. An integer stands as it was written. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"

typedef uint32_t EntryLength;

/* The text of the entry at *next, which moves on to the one after. */
static inline Bytes entry_take(const char **next)
{
    EntryLength length;
    memcpy(&length, *next, sizeof length);
    Bytes text = {*next + sizeof length, length};
    *next = text.data + length + 1;
    return text;
}

static inline bool entries_equal(Bytes a, Bytes b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* Completes the entry at start, whose text has been written up to text_end. Returns where the next one starts. */
static inline char *entry_close(char *start, char *text_end)
{
    EntryLength length = text_end - start - sizeof length;
    memcpy(start, &length, sizeof length);
    *text_end = '\0';
    return text_end + 1;
}
