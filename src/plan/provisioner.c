/* Makes the volumes that a storage driver would. The input does not tell where a driver puts them, so each assumption
 * goes on the record. */
#include "control/storage/provisioning.h"
#include "plan/world_state.h"

/* A StorageClass alone does not show that anything serves it. */
static bool is_installed(const Catalog *catalog, const StorageClass *class, const char *driver)
{
    if (g_str_equal(driver, PROVISIONER_SIMULATED) || catalog_find(catalog, KIND_CSI_DRIVER, "", driver))
        return true;
    Symbol name = symbol_find(driver);
    CATALOG_EACH (CsiNode, node, catalog_all(catalog, KIND_CSI_NODE)) {
        if (symbols_contain(node->drivers, name))
            return true;
    }
    CATALOG_EACH (Volume, volume, catalog_all(catalog, KIND_VOLUME)) {
        if (volume->provisioned_by == class->provisioner || volume->provisioned_by == name)
            return true;
    }
    return false;
}

void provisioner_serve(World *world, const Claim *claim, const Node *node)
{
    Arena *arena = &world->scratch;
    const StorageClass *class = catalog_get(world->catalog, KIND_STORAGE_CLASS, SYMBOL_EMPTY, claim->terms.class_name);
    const char *driver = storage_provisioner_driver(class->provisioner);
    if (!node && !is_installed(world->catalog, class, driver)) {
        world_remark(world, key_of(&class->meta),
                     arena_printf(arena,
                                  "its claims stay unbound, as nothing in the input shows that %s runs; if it does, "
                                  "add its CSIDriver, or a volume that it made",
                                  driver));
        return;
    }
    const char *reach;
    world_store(world, object_new(KIND_VOLUME, provisioning_volume(arena, claim, class, node, &reach)));
    world_remark(world, key_of(&class->meta),
                 arena_printf(arena, "berth assumes that %s provides each new volume, and that it %s", driver, reach));
}
