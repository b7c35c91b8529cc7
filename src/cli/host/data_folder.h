/* The folder in which a cluster is kept, and the process that is serving from it. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "cli/settings.h"
#include "net/folder.h"

extern const Setting data_folder_settings[];

/* --data-dir, or the user's own, as an absolute path. */
const char *data_folder_path(Settings settings, Arena *arena);

/* The marks that it may have. */
#define FOLDER_ON_ETCD "on-etcd"     /* Its server last ran on etcd, so a state.db in it is out of date. */
#define FOLDER_RESTORING "restoring" /* A restore has begun, and not ended. */

/* Whether state.db is the cluster. A server on another would have the keys that the nodes trust, and not their pods. */
bool data_folder_check_usable(const char *folder, GError **error);

/* Marks this process as the one that serves from folder, until it ends. */
bool data_folder_occupy(const char *folder, GError **error);

/* Asks that process to stop, and waits until it has. *stopped is its id, or 0 if there was none. */
bool data_folder_vacate(const char *folder, pid_t *stopped, GError **error);
