#include "api/storage_class.h"

const Value *storage_class_named_by(const Value *document)
{
    return value_get(value_at(document, "metadata.annotations"), "volume.beta.kubernetes.io/storage-class")
               ?: value_at(document, "spec.storageClassName");
}

bool storage_class_is_default(const Value *class)
{
    const Value *annotations = value_at(class, "metadata.annotations");
    return value_text_is(value_get(annotations, ANNOTATION_DEFAULT_CLASS), "true") ||
           value_text_is(value_get(annotations, "storageclass.beta.kubernetes.io/is-default-class"), "true");
}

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
