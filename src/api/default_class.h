/* The StorageClass of a claim that names none. */
#pragma once
#include "api/catalog.h"
#include "api/storage.h"

/* Of several defaults the newest, and of those the first by name. NULL when there is none. */
const StorageClass *default_storage_class(const Catalog *catalog);
