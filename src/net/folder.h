/* A private folder of small files, such as keys, whose changes outlast a power cut. */
#pragma once
#include <stdbool.h>

#include "base/arena.h"

/* Makes it, for its owner alone, if it is not there. */
bool folder_make(const char *folder, GError **error);

/* Removes a folder that holds only files. */
void folder_remove(const char *folder);

/* Replaces a file in one step, and leaves it readable by its owner alone. */
bool folder_write(const char *folder, const char *name, const char *text, GError **error);

/* *text is NULL when there is no such file. */
bool folder_read(const char *folder, const char *name, Arena *arena, const char **text, GError **error);

/* For an empty file that says something by being there. */
bool folder_has(const char *folder, const char *name);
bool folder_mark(const char *folder, const char *name, bool is_there, GError **error);
