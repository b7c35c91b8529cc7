#include "doc/escapes.h"

#include <string.h>

/* The length of marker if text starts with it, and a marked character follows. Otherwise 0. */
static size_t match(const char *text, const char *marker)
{
    size_t length = strlen(marker);
    return text[0] == marker[0] && strncmp(text, marker, length) == 0 && escapes_need_marker(text + length - 1) ? length
                                                                                                                : 0;
}

bool escapes_unmark(char *text, size_t *length)
{
    size_t kept = 0;
    for (size_t at = 0; at < *length;) {
        size_t as_escape = match(text + at, "\uFDD0"), as_text = match(text + at, "\\" ESCAPE_MARKER);
        if (as_escape && text[at + as_escape] == '/')
            return false;
        if (!as_escape)
            text[kept++] = text[at];
        at += as_escape + as_text + (!as_escape && !as_text);
    }
    text[kept] = '\0';
    *length = kept;
    return true;
}
