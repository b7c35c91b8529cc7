/* Remedies that provide what a pod's claims lack. A claim's class and size cannot be changed, so none touches one. */
#include "api/storage_class.h"
#include "base/spelling.h"
#include "control/documents.h"
#include "plan/fixes/remedy.h"

enum { MOST_VOLUMES = 10, COST_OF_A_NEW_CLASS = 10, COST_OF_A_VOLUME = 20 };

static const Claim *claim_behind(const Scene *scene, const Pod *pod, const ClaimUse *use)
{
    return catalog_find(scene->catalog, KIND_CLAIM, pod->meta.namespace, pod_claim_name(scene->arena, pod, use));
}

/* NULL when no object of the list has a name close to this one. */
static const char *likely_meaning(Arena *arena, const CatalogList *list, const char *name)
{
    Spelling spelling = {.typed = name};
    CATALOG_EACH (Object, object, list)
        spelling_consider(&spelling, object->name);
    return spelling.best ? arena_printf(arena, "%s exists: if that was meant, correct the name instead.", spelling.best)
                         : NULL;
}

static void create(Proposal *proposal, const Scene *scene, Clause clause, Kind kind, const Value *document,
                   const char *words)
{
    if (proposal_add(scene->arena, proposal, clause))
        span_append(scene->arena, proposal->chores, (Chore){words, kind, NULL, value_copy(scene->arena, document)});
}

bool remedy_create_claims(Proposal *proposal, const Scene *scene, G_GNUC_UNUSED const Culprit *culprit)
{
    Arena *arena = scene->arena;
    size_t had = proposal->chores.n;
    if (!scene->pod)
        return false;
    Symbol namespace = scene->pod->meta.namespace;
    SPAN_EACH (use, scene->pod->spec->claims) {
        if (use->is_ephemeral || claim_behind(scene, scene->pod, use))
            continue;
        Value *claim = document_new(arena, KIND_CLAIM, namespace, use->name, NULL);
        value_append(value_ensure(arena, document_map(arena, claim, "spec"), "accessModes", VALUE_LIST),
                     value_new_text(arena, "ReadWriteOnce"));
        value_set_text(arena, document_map(arena, claim, "spec.resources.requests"), "storage", "1Gi");
        Clause clause = {
            CHANGE_STORAGE,
            .text = arena_printf(arena, "create the claim %s", use->name),
            .caveat = likely_meaning(arena, catalog_in_namespace(scene->catalog, KIND_CLAIM, namespace), use->name),
        };
        create(
            proposal, scene, clause, KIND_CLAIM, claim,
            arena_printf(arena, "Create the claim %s, with the size and access mode that the pod needs.", use->name));
    }
    return proposal->chores.n > had;
}

/* The default class, or else the first that provisions volumes. NULL when there is neither. */
static const StorageClass *usual_class(const Catalog *catalog)
{
    const StorageClass *best = default_storage_class(catalog);
    CATALOG_EACH (StorageClass, class, catalog_all(catalog, KIND_STORAGE_CLASS)) {
        if (!best && storage_class_provisions(class))
            best = class;
    }
    return best;
}

static bool make_default(Proposal *proposal, const Scene *scene, const StorageClass *class)
{
    Arena *arena = scene->arena;
    Value *patch = value_new(arena, VALUE_MAP);
    document_annotate(arena, patch, ANNOTATION_DEFAULT_CLASS, "true");
    span_append(arena, proposal->commands, patch_command(arena, KIND_STORAGE_CLASS, "", class->meta.name, patch));
    const char *text = arena_printf(arena, "make %s the default StorageClass", class->meta.name);
    return proposal_add(
        arena, proposal,
        (Clause){CHANGE_STORAGE, .text = text, .caveat = "Every claim that names no class then gets it."});
}

/* name is empty for a new default class. */
static bool create_class(Proposal *proposal, const Scene *scene, const char *name, const StorageClass *model)
{
    Arena *arena = scene->arena;
    Value *class = document_new(arena, KIND_STORAGE_CLASS, "", *name ? name : "standard", NULL);
    if (!*name)
        document_annotate(arena, class, ANNOTATION_DEFAULT_CLASS, "true");
    value_set_text(arena, class, "provisioner", model ? model->provisioner : "driver.example.com");
    value_set_text(arena, class, "volumeBindingMode", "WaitForFirstConsumer");
    Clause clause = {
        CHANGE_STORAGE,
        .text = *name ? arena_printf(arena, "create the StorageClass %s", name) : "create a default StorageClass",
        .surcharge = COST_OF_A_NEW_CLASS,
        .caveat = *name ? likely_meaning(arena, catalog_all(scene->catalog, KIND_STORAGE_CLASS), name) : NULL,
    };
    create(proposal, scene, clause, KIND_STORAGE_CLASS, class,
           model ? "Create this class, with the parameters that its provisioner needs."
                 : "Install a storage driver, and create this class with the driver's name as its provisioner.");
    return true;
}

bool remedy_provide_class(Proposal *proposal, const Scene *scene, G_GNUC_UNUSED const Culprit *culprit)
{
    if (!scene->pod)
        return false;
    SPAN_EACH (use, scene->pod->spec->claims) {
        const Claim *claim = claim_behind(scene, scene->pod, use);
        if (!claim || *claim->volume_name)
            continue;
        const StorageClass *usual = usual_class(scene->catalog);
        Symbol name = claim->terms.class_name;
        if (*name && !catalog_get(scene->catalog, KIND_STORAGE_CLASS, SYMBOL_EMPTY, name))
            return create_class(proposal, scene, name, usual);
        if (!*name && !value_at(object_document(scene->arena, &claim->meta), "spec.storageClassName"))
            return usual ? make_default(proposal, scene, usual) : create_class(proposal, scene, "", NULL);
    }
    return false;
}

static void create_volume(Proposal *proposal, const Scene *scene, const Claim *claim)
{
    Arena *arena = scene->arena;
    const Object *meta = &claim->meta;
    const char *name =
        *claim->volume_name ? claim->volume_name : arena_printf(arena, "%s-%s", meta->namespace, meta->name);
    Value *volume = document_new(arena, KIND_VOLUME, "", name, NULL), *spec = document_map(arena, volume, "spec");
    const Value *wish = value_get(object_document(arena, meta), "spec");
    static const char *const shared[] = {"accessModes", "storageClassName", "volumeMode"};
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++) {
        if (value_get(wish, shared[i]))
            value_set(spec, shared[i], value_alias(arena, value_get(wish, shared[i])));
    }
    value_set_text(arena, document_map(arena, spec, "capacity"), "storage",
                   quantity_format(arena, quantity_of(value_at(wish, "resources.requests.storage"))));
    value_set_text(arena, document_map(arena, spec, "claimRef"), "namespace", meta->namespace);
    value_set_text(arena, document_map(arena, spec, "claimRef"), "name", meta->name);
    value_set_text(arena, document_map(arena, spec, "csi"), "driver", "driver.example.com");
    value_set_text(arena, document_map(arena, spec, "csi"), "volumeHandle", name);
    Clause clause = {CHANGE_STORAGE, NULL, arena_printf(arena, "provide a volume for the claim %s", meta->name),
                     COST_OF_A_VOLUME};
    create(proposal, scene, clause, KIND_VOLUME, volume,
           arena_printf(arena,
                        "Have a provisioner serve the claim %s, or create this volume with a real disk in "
                        "place of its csi section.",
                        meta->name));
}

bool remedy_create_volumes(Proposal *proposal, const Scene *scene, const Culprit *culprit)
{
    size_t had = proposal->chores.n;
    SPAN_EACH (use, scene->pod->spec->claims) {
        const Claim *claim = claim_behind(scene, scene->pod, use);
        if (!claim || claim->is_bound || proposal->chores.n >= MOST_VOLUMES ||
            catalog_get(scene->catalog, KIND_VOLUME, SYMBOL_EMPTY, claim->volume_name))
            continue;
        const StorageClass *class =
            catalog_get(scene->catalog, KIND_STORAGE_CLASS, SYMBOL_EMPTY, claim->terms.class_name);
        if (culprit ? claim->meta.name == culprit->key : !class || !class->waits_for_consumer || *claim->volume_name)
            create_volume(proposal, scene, claim);
    }
    return proposal->chores.n > had;
}
