/* Reads the fields of a cluster, user or context. The first fault stands, and later reads go on harmlessly. No fault
 * quotes a value, for it may be a secret. */
#pragma once
#include "client/access.h"
#include "client/config_files.h"

typedef struct {
    Arena *arena;
    ConfigEntry entry;
    GError **error; /* Not NULL. */
} ConfigFields;

void config_fail(const ConfigFields *fields, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Each takes a dotted path, and gives NULL for what is absent, empty or faulty. */
const Value *config_value(const ConfigFields *fields, const char *name, ValueType type);
const char *config_text(const ConfigFields *fields, const char *name);
const Value *config_texts(const ConfigFields *fields, const char *name); /* A list. */
const char *config_path(const ConfigFields *fields, const char *name);   /* It is relative to its file. */

/* PEM, from the file under name or the base64 under name-data. */
Secret config_pem(const ConfigFields *fields, const char *name);
