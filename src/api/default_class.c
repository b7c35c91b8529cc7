#include "api/default_class.h"

static bool is_preferred_default(const Object *class, const Object *other)
{
    return class->created != other->created ? class->created > other->created : strcmp(class->name, other->name) < 0;
}

const StorageClass *default_storage_class(const Catalog *catalog)
{
    const StorageClass *best = NULL;
    CATALOG_EACH (StorageClass, class, catalog_all(catalog, KIND_STORAGE_CLASS)) {
        if (class->is_default && (!best || is_preferred_default(&class->meta, &best->meta)))
            best = class;
    }
    return best;
}
