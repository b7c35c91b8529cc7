/* Reads the JSON objects of a dump without parsing them. Most differ from an earlier one only in their strings and
 * integers. The rest of that one's text is a stencil, and an object that fits it fills in that one's form.
 *
 * Nothing here reports a fault or comes near a limit: whatever is out of the ordinary is left to the parser. */
#pragma once
#include "doc/cursor.h"
#include "doc/form.h"

typedef struct Stencils Stencils;

Stencils *stencils_new(void);
void stencils_free(Stencils *stencils); /* With their forms. */

/* Moves past the object that starts gap bytes ahead, if it fits a stencil. Cuts a new one for an object whose like has
 * come before. The entries last until the next call. */
bool stencils_take(Stencils *stencils, Cursor *cursor, size_t gap, Filling *filling);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stencils, stencils_free)
