/* A borrowed run of bytes. */
#pragma once
#include <glib.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t size;
} Bytes;

static inline Bytes bytes_of_text(const char *text)
{
    return (Bytes){text, strlen(text)};
}

static inline Bytes bytes_of_string(const GString *string)
{
    return (Bytes){string->str, string->len};
}
