#include "server/presence.h"

#include "api/labels.h"
#include "doc/reader.h"
#include "net/log.h"
#include "server/verbs.h"

#define RENEWAL (5 * INSTANT_SECOND)
#define LIFETIME (15 * INSTANT_SECOND)

typedef struct {
    int64_t revision;
    Duration seen;
} Sighting;

struct Presence {
    Server *server;
    const char *own;  /* IP:PORT, or NULL. */
    GTree *sightings; /* By IP:PORT. */
    Timer *timer;
    Duration tended;
    size_t n_pending;
    bool is_withdrawn, has_complained;
};

/* The servers that listen on one port, which is all that an EndpointSlice can hold. */
typedef struct {
    int port;
    SPAN(const char *) addresses;
} Cohort;
typedef SPAN(Cohort) Cohorts;

static int compare_texts(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return strcmp(a, b);
}

static void on_timer(void *presence)
{
    presence_tend(presence);
}

Presence *presence_new(Server *server)
{
    const ServerOptions *options = &server->options;
    Presence *presence = g_new(Presence, 1);
    *presence = (Presence){
        .server = server,
        .own = options->advertised ? arena_printf(&server->arena, "%s:%d", options->advertised, options->port) : NULL,
        .sightings = g_tree_new_full(compare_texts, NULL, g_free, g_free),
        .timer = timer_new(server->loop, on_timer, presence),
    };
    return presence;
}

void presence_free(Presence *presence)
{
    g_tree_unref(presence->sightings);
    timer_free(presence->timer);
    g_free(presence);
}

bool presence_note(Presence *presence, const StoreChange *change)
{
    if (!g_str_has_prefix(change->key, SERVER_PRESENCE_KEYS))
        return false;
    const char *name = change->key + strlen(SERVER_PRESENCE_KEYS);
    if (!change->value.data || !g_tree_lookup(presence->sightings, name))
        timer_soon(presence->timer);
    if (change->value.data)
        g_tree_insert(presence->sightings, g_strdup(name),
                      g_memdup2(&(Sighting){change->revision, loop_uptime()}, sizeof(Sighting)));
    else
        g_tree_remove(presence->sightings, name);
    return true;
}

void presence_forget(Presence *presence)
{
    g_tree_remove_all(presence->sightings);
}

static void on_key_written(void *context, G_GNUC_UNUSED StoreResult result, G_GNUC_UNUSED int64_t revision,
                           G_GNUC_UNUSED const char *failure)
{
    ((Presence *)context)->n_pending--;
}

/* What fails is tried again the next time. */
static void write_key(Presence *presence, const char *name, bool is_present)
{
    const Sighting *sighting = g_tree_lookup(presence->sightings, name);
    g_autofree char *key = g_strconcat(SERVER_PRESENCE_KEYS, name, NULL);
    StoreWrite write = {key, is_present ? bytes_of_text("") : (Bytes){0}, sighting ? sighting->revision : 0};
    presence->n_pending++;
    presence->server->store->write(presence->server->store, &write, on_key_written, presence);
}

void server_withdraw(Server *server)
{
    Presence *presence = server->presence;
    presence->is_withdrawn = true;
    if (presence->own && g_tree_lookup(presence->sightings, presence->own))
        write_key(presence, presence->own, false);
}

static void enrol(Cohorts *cohorts, const char *name, Arena *arena)
{
    const char *colon = strrchr(name, ':');
    guint64 port;
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT16_MAX, &port, NULL))
        return;
    size_t i = 0;
    while (i < cohorts->n && cohorts->items[i].port != (int)port)
        i++;
    if (i == cohorts->n)
        span_append(arena, *cohorts, (Cohort){(int)port});
    span_append(arena, cohorts->items[i].addresses, arena_strndup(arena, name, colon - name));
}

/* Others are not blamed for a time in which this server was not looking. */
static void call_roll(Presence *presence, Cohorts *cohorts, Arena *arena)
{
    Duration now = loop_uptime();
    bool was_away = now - presence->tended > RENEWAL;
    presence->tended = now;
    const Sighting *own = presence->own ? g_tree_lookup(presence->sightings, presence->own) : NULL;
    if (presence->own && (!own || was_away || now - own->seen >= RENEWAL))
        write_key(presence, presence->own, true);
    for (GTreeNode *node = g_tree_node_first(presence->sightings); node; node = g_tree_node_next(node)) {
        Sighting *sighting = g_tree_node_value(node);
        sighting->seen = was_away ? now : sighting->seen;
        if (sighting != own && now - sighting->seen > LIFETIME)
            write_key(presence, g_tree_node_key(node), false);
        enrol(cohorts, g_tree_node_key(node), arena);
    }
}

static void on_call_done(void *context, const Call *call, const char *failure)
{
    Presence *presence = context;
    presence->n_pending--;
    /* Another server may have come first, and a failing store is logged where it fails. */
    if (!failure || call->status == 404 || call->status == 409 || call->status >= 500 || presence->has_complained)
        return;
    presence->has_complained = true;
    log_warning("cannot write the endpoints of the Service kubernetes", "err", failure);
}

static Call *call_on(Presence *presence, const Resource *resource, const char *name)
{
    Call *call = call_new(presence->server, resource, "default", name);
    call->on_done = on_call_done;
    call->context = presence;
    presence->n_pending++;
    return call;
}

/* Gives an object the members of wanted, and one label. All else in it stays. */
static void impose(Presence *presence, Kind kind, const char *name, const char *label, const char *label_value,
                   const Value *wanted, Arena *arena)
{
    const Resource *resource = kind_resource(kind);
    const Record *record =
        collection_get(server_collection(presence->server, resource), record_path(arena, "default", name));
    const Value *stored = record ? record_print(arena, record, record->revision) : NULL;
    Value *object = stored ? value_copy(arena, stored) : value_new(arena, VALUE_MAP);
    Value *metadata = value_ensure(arena, object, "metadata", VALUE_MAP);
    value_set_text(arena, metadata, "name", name);
    value_set_text(arena, value_ensure(arena, metadata, "labels", VALUE_MAP), label, label_value);
    VALUE_EACH (member, wanted)
        value_set(object, member->key, value_copy(arena, member));
    if (value_equal(object, stored))
        return;
    Call *call = call_on(presence, resource, name);
    call->given = value_copy(&call->arena, object);
    call->route.verb = stored ? "update" : "create";
    call_schedule(call, stored ? update_object : create_object);
}

static Value *ports_of(const Cohort *cohort, Arena *arena)
{
    return reader_parse(arena, arena_printf(arena, "[{name: https, port: %d, protocol: TCP}]", cohort->port), NULL);
}

static void impose_endpoints(Presence *presence, Cohorts cohorts, Arena *arena)
{
    Value *wanted = value_new(arena, VALUE_MAP), *subsets = value_ensure(arena, wanted, "subsets", VALUE_LIST);
    SPAN_EACH (cohort, cohorts) {
        Value *subset = value_append(subsets, value_new(arena, VALUE_MAP));
        Value *addresses = value_ensure(arena, subset, "addresses", VALUE_LIST);
        SPAN_EACH (address, cohort->addresses)
            value_set_text(arena, value_append(addresses, value_new(arena, VALUE_MAP)), "ip", *address);
        value_set(subset, "ports", ports_of(cohort, arena));
    }
    impose(presence, KIND_ENDPOINTS, "kubernetes", "endpointslice.kubernetes.io/skip-mirror", "true", wanted, arena);
}

static void impose_slice(Presence *presence, const char *name, const Cohort *cohort, Arena *arena)
{
    Value *wanted = reader_parse(arena, "{addressType: IPv4, endpoints: []}", NULL);
    SPAN_EACH (address, cohort->addresses) {
        Value *endpoint = reader_parse(arena, "{addresses: [], conditions: {ready: true}}", NULL);
        value_append(value_get(endpoint, "addresses"), value_new_text(arena, *address));
        value_append(value_get(wanted, "endpoints"), endpoint);
    }
    value_set(wanted, "ports", ports_of(cohort, arena));
    impose(presence, KIND_ENDPOINT_SLICE, name, LABEL_SERVICE_NAME, "kubernetes", wanted, arena);
}

/* The first port has the slice `kubernetes`, and each other one `kubernetes-port-NUMBER`. */
static void impose_slices(Presence *presence, Cohorts cohorts, Arena *arena)
{
    static const char further[] = "default/kubernetes-port-";
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    SPAN_EACH (cohort, cohorts) {
        char *path = arena_printf(arena, "%s%d", further, cohort->port);
        if (cohort != cohorts.items)
            g_hash_table_add(wanted, path);
        impose_slice(presence, cohort == cohorts.items ? "kubernetes" : strchr(path, '/') + 1, cohort, arena);
    }
    const Collection *slices = server_collection(presence->server, kind_resource(KIND_ENDPOINT_SLICE));
    for (GTreeNode *node = g_tree_lower_bound(slices->by_path, further);
         node && g_str_has_prefix(g_tree_node_key(node), further); node = g_tree_node_next(node)) {
        const Record *slice = g_tree_node_value(node);
        const char *port = slice->path + strlen(further);
        if (!port[strspn(port, "0123456789")] && !g_hash_table_contains(wanted, slice->path))
            call_schedule(call_on(presence, slices->resource, slice->name), delete_object);
    }
}

void presence_tend(Presence *presence)
{
    Server *server = presence->server;
    bool is_shared = server->store->is_shared;
    if (presence->is_withdrawn || (!is_shared && !presence->own))
        return;
    timer_start(presence->timer, is_shared ? INSTANT_SECOND : 2 * RENEWAL);
    if (!server->is_ready || !server->is_current || server->is_cut_off || presence->n_pending > 0)
        return;
    g_auto(Arena) arena = {0};
    Cohorts cohorts = {0};
    if (is_shared)
        call_roll(presence, &cohorts, &arena);
    else
        enrol(&cohorts, presence->own, &arena);
    if (cohorts.n == 0)
        return;
    impose_endpoints(presence, cohorts, &arena);
    impose_slices(presence, cohorts, &arena);
}
