/* The folder in which a cluster is kept, and the process that is serving from it. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "cli/settings.h"

extern const Setting data_folder_settings[];

/* --data-dir, or the user's own, as an absolute path. */
const char *data_folder_path(Settings settings, Arena *arena);

/* Makes it, for its owner alone, if it is not there. */
bool data_folder_make(const char *folder, GError **error);

/* Removes a folder that holds only files. */
void data_folder_remove(const char *folder);

/* Replaces a file in one step, durably, and readable by its owner alone. */
bool data_folder_write(const char *folder, const char *name, const char *text, GError **error);

/* *text is NULL when there is no such file. */
bool data_folder_read(const char *folder, const char *name, Arena *arena, const char **text, GError **error);

/* Empty files that say something by being there. */
#define FOLDER_ON_ETCD "on-etcd"     /* Its server last ran on etcd, so a state.db in it is out of date. */
#define FOLDER_RESTORING "restoring" /* A restore has begun, and not ended. */

bool data_folder_has(const char *folder, const char *name);
bool data_folder_mark(const char *folder, const char *name, bool is_there, GError **error);

/* Whether state.db is the cluster. A server on another would have the keys that the nodes trust, and not their pods. */
bool data_folder_check_usable(const char *folder, GError **error);

/* Marks this process as the one that serves from folder, until it ends. */
bool data_folder_occupy(const char *folder, GError **error);

/* Asks that process to stop, and waits until it has. *stopped is its id, or 0 if there was none. */
bool data_folder_vacate(const char *folder, pid_t *stopped, GError **error);
