/* What a machine must have for the nodes of `up`. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Changes nothing. The error names all that is missing. */
bool nodes_check_needs(GError **error);

/* The folder of CNI's plugins, or NULL. */
const char *nodes_plugin_folder(void);
