/* Files and descriptors of this machine. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

/* Closes a descriptor at the end of its scope, unless it is negative. */
#define AUTO_CLOSE __attribute__((cleanup(file_close_at)))
void file_close_at(const int *fd); /* Keeps errno. */

/* Sets *error to "cannot VERB PATH: " and the words for errno, and returns false. */
bool file_fail(GError **error, const char *verb, const char *path);

/* All of its text, which lives in arena. NULL if it cannot be read. */
char *file_read(Arena *arena, const char *path, GError **error);
