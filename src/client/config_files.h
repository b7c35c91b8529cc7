/* The files of a kubeconfig, merged: the first to name a thing wins, and gives all of it. */
#pragma once
#include "base/span.h"
#include "doc/value.h"

typedef struct {
    const char *path;
    const Value *root;
} ConfigFile;

typedef SPAN(ConfigFile) ConfigFiles;

/* A cluster, user or context. */
typedef struct {
    const char *kind, *name, *file;
    const Value *fields; /* NULL for one that has none. */
} ConfigEntry;

/* Reads path; or with NULL the files of $KUBECONFIG, else ~/.kube/config, and passes over those that are missing. */
bool config_files_read(Arena *arena, const char *path, ConfigFiles *files, GError **error);

const char *config_files_current_context(ConfigFiles files); /* Or NULL. */

/* kind is "cluster", "user" or "context". The entry's file is NULL when no file has it. */
ConfigEntry config_files_find(ConfigFiles files, const char *kind, const char *name);

/* The names of all contexts, for a message. */
const char *config_files_context_names(Arena *arena, ConfigFiles files);
