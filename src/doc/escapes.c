#include "doc/escapes.h"

#include <string.h>

static const char as_escape[] = "\U000FFFFE", as_text[] = "\\" ESCAPE_MARKER;

static bool starts_with(const char *text, const char *prefix)
{
    return text[0] == prefix[0] && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool escapes_unmark(char *text, size_t *length)
{
    size_t kept = 0;
    for (size_t at = 0; at < *length;) {
        if (starts_with(text + at, as_escape)) {
            at += strlen(as_escape);
            if (text[at] == '/')
                return false;
        } else if (starts_with(text + at, as_text)) {
            at += strlen(as_text);
            text[kept++] = '\\';
        } else {
            text[kept++] = text[at++];
        }
    }
    text[kept] = '\0';
    *length = kept;
    return true;
}
