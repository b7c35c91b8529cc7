#include "control/cleanup/sweeper.h"

#include "control/agenda.h"
#include "control/cleanup/inventory.h"
#include "control/cleanup/remains.h"
#include "control/documents.h"

#define FINALIZER_KUBERNETES "kubernetes"
#define SHORTEST_PAUSE (INSTANT_SECOND / 2)
#define LONGEST_PAUSE (30 * INSTANT_SECOND)

/* The steps of one round. */
typedef enum {
    STEP_READ,
    STEP_DISCOVER,
    /* For each collection. */
    STEP_LOOK,
    STEP_CONFIRM, /* That the namespace has not been forced out meanwhile, and made anew. */
    STEP_DELETE,
    STEP_COUNT,
    /* At the end. */
    STEP_REPORT,
    STEP_FINALIZE,
} Step;

typedef struct {
    const Resource *resource; /* NULL for a custom one, which has a path. */
    const char *path, *name;
} Collection;

typedef struct {
    Step step;
    Value *namespace;
    SPAN(Collection) collections; /* Pods first. */
    size_t current;
    Remains remains;
    Arena arena;
} Round;

typedef struct {
    Key key;
    Duration pause; /* Between rounds. It doubles while nothing goes. */
    bool is_pausing;
    bool is_seen_again; /* Since the round began, and so perhaps a namesake: the round cannot be the last. */
    Round round;
} Sweep;

struct Sweeper {
    Duration delay;
    Agenda *agenda;
    GHashTable *sweeps; /* By name. */
};

static void free_sweep(void *pointer)
{
    Sweep *sweep = pointer;
    key_unref(sweep->key);
    arena_clear(&sweep->round.arena);
    g_free(sweep);
}

Sweeper *sweeper_new(Duration delay)
{
    Sweeper *sweeper = g_new(Sweeper, 1);
    *sweeper = (Sweeper){delay, agenda_new(true), g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_sweep)};
    return sweeper;
}

void sweeper_free(Sweeper *sweeper)
{
    if (!sweeper)
        return;
    agenda_free(sweeper->agenda);
    g_hash_table_unref(sweeper->sweeps);
    g_free(sweeper);
}

/* Its finalizer, if the namespace is being deleted and still has it. */
static Value *pending_finalizer(const Value *namespace)
{
    VALUE_EACH (finalizer, value_at(namespace, "spec.finalizers")) {
        if (value_text_is(finalizer, FINALIZER_KUBERNETES) && value_at(namespace, "metadata.deletionTimestamp"))
            return finalizer;
    }
    return NULL;
}

void sweeper_see(Sweeper *sweeper, const Value *namespace, Instant now)
{
    const char *name = value_text_at(namespace, "metadata.name");
    if (!pending_finalizer(namespace))
        return;
    Sweep *sweep = g_hash_table_lookup(sweeper->sweeps, name);
    if (sweep) {
        sweep->is_seen_again = true;
        return;
    }
    sweep = g_new(Sweep, 1);
    *sweep = (Sweep){{KIND_NAMESPACE, SYMBOL_EMPTY, symbol_new(name)}};
    g_hash_table_insert(sweeper->sweeps, (char *)sweep->key.name, sweep);
    agenda_wake_at(sweeper->agenda, sweep->key, now + sweeper->delay);
}

void sweeper_nudge(Sweeper *sweeper, const char *namespace, Instant now)
{
    Sweep *sweep = g_hash_table_lookup(sweeper->sweeps, namespace);
    if (!sweep)
        return;
    if (sweep->is_pausing)
        agenda_wake_at(sweeper->agenda, sweep->key, now + SHORTEST_PAUSE);
    sweep->pause = 0;
}

static void add_collection(Round *round, const Resource *resource, const char *path, const char *plural,
                           const char *group)
{
    const char *name = arena_printf(&round->arena, "%s.%s", plural, group);
    span_append(&round->arena, round->collections, (Collection){resource, path, name});
}

static void add_built_in_collections(Round *round)
{
    const Resource *pods = kind_resource(KIND_POD);
    add_collection(round, pods, NULL, pods->plural, pods->group);
    RESOURCE_EACH (resource) {
        if (resource != pods && resource->namespaced && resource->is_preferred &&
            resource_has_verb(resource, "deletecollection"))
            add_collection(round, resource, NULL, resource->plural, resource->group);
    }
}

static void add_custom_collection(Round *round, const Value *spec)
{
    const Value *version = value_first(value_get(spec, "versions"));
    while (version && !value_bool(value_get(version, "served"), false))
        version = version->next;
    if (!version || !value_text_is(value_get(spec, "scope"), "Namespaced"))
        return;
    const char *group = value_text_at(spec, "group"), *plural = value_text_at(spec, "names.plural");
    const char *path =
        arena_printf(&round->arena, "/apis/%s/%s/namespaces/%s/%s", group, value_text_at(version, "name"),
                     value_text_at(round->namespace, "metadata.name"), plural);
    add_collection(round, NULL, path, plural, group);
}

static Errand errand_on_collection(const Sweep *sweep, Arena *arena)
{
    const Round *round = &sweep->round;
    const Collection *collection = &round->collections.items[round->current];
    Errand errand = {sweep->key, "GET", collection->resource, sweep->key.name, .path = collection->path};
    if (round->step != STEP_DELETE) {
        errand.query = round->step == STEP_LOOK ? "limit=1" : "limit=500";
        return errand;
    }
    errand.method = "DELETE";
    errand.body = document_delete_options(arena, "Background");
    return errand;
}

static Errand errand_of(const Sweep *sweep, Arena *arena)
{
    const Round *round = &sweep->round;
    const Resource *namespaces = kind_resource(KIND_NAMESPACE);
    switch (round->step) {
    case STEP_READ:
    case STEP_CONFIRM:
        return (Errand){sweep->key, "GET", namespaces, .name = sweep->key.name};
    case STEP_DISCOVER:
        return (Errand){sweep->key, "GET", schema_resource("apiextensions.k8s.io/v1", "CustomResourceDefinition")};
    case STEP_REPORT:
    case STEP_FINALIZE:
        return (Errand){sweep->key,
                        "PUT",
                        namespaces,
                        .name = sweep->key.name,
                        .subresource = round->step == STEP_REPORT ? "status" : "finalize",
                        .body = round->namespace};
    default:
        return errand_on_collection(sweep, arena);
    }
}

const Errand *sweeper_next(Sweeper *sweeper, Instant now, Arena *arena)
{
    Key key;
    if (!agenda_begin(sweeper->agenda, LANE_MAIN, now, &key))
        return NULL;
    Sweep *sweep = g_hash_table_lookup(sweeper->sweeps, key.name);
    sweep->is_pausing = false;
    if (sweep->round.step == STEP_READ)
        sweep->is_seen_again = false;
    Errand errand = errand_of(sweep, arena);
    return arena_copy(arena, &errand, sizeof errand);
}

typedef enum { ROUND_GOES_ON, ROUND_FELL_SHORT, ROUND_WAS_THE_LAST } Progress;

static Progress go_to(Round *round, Step step)
{
    round->step = step;
    return ROUND_GOES_ON;
}

static Progress finalize_if_empty(Round *round)
{
    Value *finalizer = pending_finalizer(round->namespace);
    if (!finalizer || !remains_are_none(&round->remains))
        return ROUND_FELL_SHORT;
    value_unlink(value_at(round->namespace, "spec.finalizers"), finalizer);
    return go_to(round, STEP_FINALIZE);
}

/* Nothing else goes until the pods have, so that none runs on without its NetworkPolicy. */
static Progress leave_collection(Round *round, Instant now)
{
    bool keeps_pods = round->current == 0 && (round->remains.resources.n > 0 || round->remains.errors);
    if (!keeps_pods && ++round->current < round->collections.n)
        return go_to(round, STEP_LOOK);
    if (remains_write_conditions(&round->arena, &round->remains, round->namespace, now))
        return go_to(round, STEP_REPORT);
    return finalize_if_empty(round);
}

static bool is_not_served(const Reply *reply)
{
    return reply->status == REPLY_NOT_FOUND || reply->status == REPLY_NOT_ALLOWED;
}

static Progress hear_of_collection(Round *round, const Reply *reply, Instant now)
{
    if (!reply_is_ok(reply)) {
        if (round->step != STEP_LOOK || !is_not_served(reply))
            remains_add_error(&round->arena, &round->remains, reply->message);
    } else if (round->step == STEP_COUNT) {
        remains_add_list(&round->arena, &round->remains, round->collections.items[round->current].name, reply->object);
    } else if (round->step == STEP_DELETE) {
        return go_to(round, STEP_COUNT);
    } else if (value_first(value_get(reply->object, "items"))) {
        return go_to(round, STEP_CONFIRM);
    }
    return leave_collection(round, now);
}

static Progress hear_of_definitions(Round *round, const Reply *reply)
{
    add_built_in_collections(round);
    VALUE_EACH (definition, reply_is_ok(reply) ? value_get(reply->object, "items") : NULL)
        add_custom_collection(round, value_get(definition, "spec"));
    if (!reply_is_ok(reply) && !is_not_served(reply))
        round->remains.discovery_error = arena_strdup(&round->arena, reply->message);
    return go_to(round, STEP_LOOK);
}

static Progress hear_of_namespace(Round *round, const Reply *reply)
{
    if (!reply_is_ok(reply))
        return reply->status == REPLY_NOT_FOUND ? ROUND_WAS_THE_LAST : ROUND_FELL_SHORT;
    if (round->step == STEP_FINALIZE || !pending_finalizer(reply->object))
        return ROUND_WAS_THE_LAST;
    if (round->namespace &&
        !value_equal(value_at(round->namespace, "metadata.uid"), value_at(reply->object, "metadata.uid")))
        return ROUND_FELL_SHORT;
    round->namespace = value_copy(&round->arena, reply->object);
    return round->step == STEP_REPORT ? finalize_if_empty(round) : go_to(round, round->step + 1);
}

static Progress hear(Round *round, const Reply *reply, Instant now)
{
    if (round->step == STEP_DISCOVER)
        return hear_of_definitions(round, reply);
    if (round->step == STEP_LOOK || round->step == STEP_DELETE || round->step == STEP_COUNT)
        return hear_of_collection(round, reply, now);
    return hear_of_namespace(round, reply);
}

void sweeper_end(Sweeper *sweeper, const Errand *errand, const Reply *reply, Instant now)
{
    Sweep *sweep = g_hash_table_lookup(sweeper->sweeps, errand->key.name);
    Progress progress = hear(&sweep->round, reply, now);
    agenda_end(sweeper->agenda, sweep->key, BATCH_DONE, NULL, now);
    if (progress == ROUND_GOES_ON) {
        agenda_wake_at(sweeper->agenda, sweep->key, now);
    } else if (progress == ROUND_WAS_THE_LAST && !sweep->is_seen_again) {
        g_hash_table_remove(sweeper->sweeps, sweep->key.name);
    } else {
        arena_clear(&sweep->round.arena);
        sweep->round = (Round){0};
        sweep->pause = CLAMP(2 * sweep->pause, SHORTEST_PAUSE, LONGEST_PAUSE);
        sweep->is_pausing = true;
        agenda_wake_at(sweeper->agenda, sweep->key, now + sweep->pause);
    }
}

Instant sweeper_wake_time(const Sweeper *sweeper)
{
    return agenda_wake_time(sweeper->agenda, LANE_MAIN);
}
