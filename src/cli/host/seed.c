#include "cli/host/seed.h"

#include "agent/simulation/node_status.h"
#include "api/condition.h"
#include "cli/input/input.h"
#include "plan/history.h"
#include "report/faults.h"

enum { PLANTED_AT_ONCE = 500, MOST_FAILURES_SHOWN = 10 };

typedef struct {
    const Seed *seed;
    Host *host;
    Faults faults;
    size_t n_failed, n_disowned;
} Planting;

/* It lives in the host's arena, since after a signal its answer comes only when the store closes. */
typedef struct {
    Host *host;
    Planting *planting; /* NULL once nobody waits. */
} Receipt;

static void note_uid(void *context, const Value *object)
{
    Seed *seed = context;
    const char *uid = value_text_at(object, "metadata.uid");
    if (*uid)
        g_hash_table_add(seed->uids, arena_strdup(&seed->arena, uid));
}

static void keep(void *context, const Value *object)
{
    /* These tell of the other cluster's past and of its processes. */
    static const char *const left_behind[] = {"Event", "Lease", "ComponentStatus", NULL};
    Seed *seed = context;
    const char *kind = value_text_at(object, "kind");
    if (!g_strv_contains(left_behind, kind))
        span_append(&seed->arena, seed->objects, packed_new(&seed->arena, object));
    seed->n_nodes += g_str_equal(kind, "Node");
}

/* Without these the controllers would take the copied pods for outdated, and admission would refuse their successors.
 */
static void keep_rebuilt(Seed *seed, World *world)
{
    static const Kind kinds[] = {KIND_PRIORITY_CLASS, KIND_REPLICA_SET, KIND_CONTROLLER_REVISION};
    const Catalog *catalog = world_catalog(world);
    size_t n_given[G_N_ELEMENTS(kinds)];
    for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++)
        n_given[k] = catalog_all(catalog, kinds[k])->n;
    history_rebuild(world);
    g_auto(Arena) arena = {0};
    for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
        Objects objects = catalog_by_arrival(catalog_all(catalog, kinds[k]), &arena);
        for (size_t i = n_given[k]; i < objects.n; i++) {
            Value *object = object_document(&arena, objects.items[i]), *metadata = value_get(object, "metadata");
            if (kinds[k] == KIND_REPLICA_SET) {
                note_uid(seed, object); /* Its pods name it. */
                value_set_int(&arena, metadata, "generation", 1);
            } else {
                value_remove(metadata, "uid");
            }
            keep(seed, object);
        }
    }
}

bool seed_read(Seed *seed, const Options *options, Console *console)
{
    seed->uids = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(Input) input = {.on_read = note_uid, .on_stored = keep, .context = seed, .keeps_manifests = true};
    bool is_sound = input_load_world(&input, options, console);
    if (is_sound)
        keep_rebuilt(seed, input.world);
    g_clear_pointer(&input.world, world_free);
    g_clear_pointer(&input.catalog, catalog_free);
    g_clear_pointer(&input.intake, intake_free);
    return is_sound;
}

static void set_mark(Arena *arena, Value *object, const char *section, const char *key, const char *text)
{
    value_set_text(arena, value_ensure(arena, value_get(object, "metadata"), section, VALUE_MAP), key, text);
}

static void simulate_node(Arena *arena, Value *node)
{
    set_mark(arena, node, "labels", LABEL_SIMULATED, "true");
    set_mark(arena, node, "annotations", ANNOTATION_ASSUME_CONFIG, "true");
    const Value *ready = condition_of(node, "Ready");
    if (value_text_is(value_get(ready, "status"), "Unknown"))
        set_mark(arena, node, "annotations", ANNOTATION_HEARTBEAT, "false");
}

/* The garbage collector would delete an object whose owner is not there. It leaves those of custom kinds alone. */
static bool drop_absent_owners(const Seed *seed, Value *metadata)
{
    Value *references = value_get(metadata, "ownerReferences");
    bool has_dropped = false;
    VALUE_EACH (reference, references) {
        if (schema_resource(value_text_at(reference, "apiVersion"), value_text_at(reference, "kind")) &&
            !g_hash_table_contains(seed->uids, value_text_at(reference, "uid"))) {
            value_unlink(references, reference);
            has_dropped = true;
        }
    }
    return has_dropped;
}

static void adapt(Planting *planting, Arena *arena, const Resource *resource, Value *object)
{
    Value *metadata = value_get(object, "metadata");
    value_set_text(arena, object, "apiVersion", resource->api_version);
    value_remove(metadata, "resourceVersion");
    if (!g_hash_table_contains(planting->seed->uids, value_text_at(metadata, "uid")))
        value_remove(metadata, "creationTimestamp"); /* A manifest has it from the virtual clock. */
    planting->n_disowned += drop_absent_owners(planting->seed, metadata);
    Kind kind = kind_named(resource->kind);
    if (kind == KIND_NODE)
        simulate_node(arena, object);
    if (kind == KIND_STORAGE_CLASS && !value_text_is(value_get(object, "provisioner"), "kubernetes.io/no-provisioner"))
        set_mark(arena, object, "labels", LABEL_SIMULATED, "true");
}

static void on_planted(void *context, const char *failure)
{
    const Receipt *receipt = context;
    if (failure && receipt->planting && ++receipt->planting->n_failed <= MOST_FAILURES_SHOWN)
        fault_warning(&receipt->planting->faults, NULL, "left out of the copy: %s", failure);
    host_arrive(receipt->host);
}

static void on_created(void *context, const Answer *answer)
{
    on_planted(context, answer_is_ok(answer) ? NULL : answer->message);
}

static const Resource *resource_of(const Value *object)
{
    const char *kind = value_text_at(object, "kind");
    const Resource *resource = schema_resource(value_text_at(object, "apiVersion"), kind);
    return resource ? resource : schema_resource_named(kind);
}

static bool lacks_address(const Value *object)
{
    return value_text_is(value_get(object, "kind"), "Service") && !*value_text_at(object, "spec.clusterIP");
}

/* A Service with no address is created in the usual way, in a second round, once the others have theirs. */
static bool plant_round(Receipt *receipt, Client *client, bool is_second)
{
    Planting *planting = receipt->planting;
    g_auto(Arena) arena = {0};
    size_t awaited = 0;
    SPAN_EACH (packed, planting->seed->objects) {
        arena_reset(&arena);
        Value *object = packed_open(&arena, *packed);
        if (lacks_address(object) != is_second)
            continue;
        const Resource *resource = resource_of(object);
        adapt(planting, &arena, resource, object);
        if (is_second)
            client_call(client, &(Call){"POST", resource, value_text_at(object, "metadata.namespace"), .body = object},
                        on_created, receipt);
        else
            server_import(planting->host->server, resource, object, on_planted, receipt);
        if (++awaited % PLANTED_AT_ONCE == 0 && !host_await(planting->host, PLANTED_AT_ONCE))
            return false;
    }
    return host_await(planting->host, awaited % PLANTED_AT_ONCE);
}

bool seed_plant(const Seed *seed, Host *host, Client *client, Console *console)
{
    Planting planting = {seed, host};
    Receipt *receipt = arena_copy(&host->arena, &(Receipt){host, &planting}, sizeof(Receipt));
    bool is_whole = plant_round(receipt, client, false) && plant_round(receipt, client, true);
    receipt->planting = NULL;
    if (planting.n_failed > MOST_FAILURES_SHOWN)
        fault_warning(&planting.faults, NULL, "%zu more objects are left out", planting.n_failed - MOST_FAILURES_SHOWN);
    if (planting.n_disowned > 0)
        fault_warning(&planting.faults, NULL,
                      "the input lacks the owners of %zu objects, which have none in the copy: nothing replaces such a "
                      "pod",
                      planting.n_disowned);
    faults_print(&console->err, &planting.faults);
    page_flush(&console->err);
    faults_clear(&planting.faults);
    return is_whole;
}

void seed_clear(Seed *seed)
{
    g_clear_pointer(&seed->uids, g_hash_table_destroy);
    arena_clear(&seed->arena);
    *seed = (Seed){0};
}
