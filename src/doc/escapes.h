/* In double quotes kubectl takes \' and refuses \/, and libyaml does the opposite. Only the parser knows where quotes
 * are, so each gets a marker on its way in: an escape that libyaml knows, or else plain text. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Goes between the backslash and the character. U+FFFFE is a noncharacter, and nobody spells it this way. */
#define ESCAPE_MARKER "U000fFfFe"

static inline bool escapes_need_marker(const char *backslash)
{
    return backslash[1] == '\'' || backslash[1] == '/';
}

/* Takes the markers out of a scalar, in place. False if it had \/ as an escape. */
bool escapes_unmark(char *text, size_t *length);
