/* Which StorageClass a claim or a volume has. */
#pragma once
#include "api/catalog.h"
#include "api/storage.h"

#define ANNOTATION_DEFAULT_CLASS "storageclass.kubernetes.io/is-default-class"

/* The class that a claim or a volume names, or NULL. The old annotation goes before the field. */
const Value *storage_class_named_by(const Value *document);

/* Whether a StorageClass says that it is a default. */
bool storage_class_is_default(const Value *class);

/* For a claim that names none: of several defaults the newest, and of those the first by name. Or NULL. */
const StorageClass *default_storage_class(const Catalog *catalog);
