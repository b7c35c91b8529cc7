/* Writes the file that a command is asked for: whole or not at all, and for its owner alone. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Finds the usual mistakes before the work is done. */
bool saving_check(const char *path, GError **error);

bool saving_write(const char *path, const GString *text, GError **error);
