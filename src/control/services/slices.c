#include "control/services/slices.h"

#include "control/documents.h"
#include "control/services/backends.h"

/* A slice as it is to be. */
typedef struct {
    const Object *slice; /* NULL for a new one. */
    Value *endpoints;
    size_t n;
    bool has_changed;
} Draft;

struct SliceGroup {
    const char *family;
    Value *ports;
    SPAN(const Value *) endpoints;
    GHashTable *unplaced; /* The same by identity, until each has a draft. */
    SPAN(Draft) drafts;
};

/* Pods on the host's network share an address. */
static const char *identity_of(Arena *arena, const Value *endpoint)
{
    return arena_printf(arena, "%s %s", value_text(value_first(value_get(endpoint, "addresses"))),
                        value_text_at(endpoint, "targetRef.name"));
}

static SliceGroup *find_group(const Slicing *slicing, const char *family, const Value *ports)
{
    SPAN_EACH (group, slicing->groups) {
        bool has_ports = value_first(ports) ? ports == (*group)->ports || value_equal(ports, (*group)->ports)
                                            : !value_first((*group)->ports);
        if (has_ports && g_str_equal(family, (*group)->family))
            return *group;
    }
    return NULL;
}

void slicing_add(Arena *arena, Slicing *slicing, const char *family, Value *ports, const Value *endpoint)
{
    SliceGroup *group = find_group(slicing, family, ports);
    if (!group) {
        group = arena_new(arena, SliceGroup, 1);
        *group = (SliceGroup){family, ports, .unplaced = g_hash_table_new(g_str_hash, g_str_equal)};
        arena_defer(arena, (GDestroyNotify)g_hash_table_unref, group->unplaced);
        span_append(arena, slicing->groups, group);
    }
    const char *identity = endpoint ? identity_of(arena, endpoint) : NULL;
    if (!identity || g_hash_table_contains(group->unplaced, identity))
        return;
    g_hash_table_insert(group->unplaced, (char *)identity, (Value *)endpoint);
    span_append(arena, group->endpoints, endpoint);
}

/* Gives draft the wanted version of an endpoint, and returns that; NULL if it is not wanted, or has its place. */
static const Value *place(Arena *arena, SliceGroup *group, Draft *draft, const Value *endpoint)
{
    void *wanted = NULL;
    if (!g_hash_table_steal_extended(group->unplaced, identity_of(arena, endpoint), NULL, &wanted))
        return NULL;
    value_append(draft->endpoints, value_alias(arena, wanted));
    draft->n++;
    return wanted;
}

/* Leaves in a slice the endpoints that belong there. False when none does. */
static bool keep(Arena *arena, const Slicing *slicing, const Object *slice)
{
    const Value *document = object_document(arena, slice);
    SliceGroup *group = find_group(slicing, value_text_at(document, "addressType"), value_get(document, "ports"));
    if (!group)
        return false;
    Draft draft = {slice, value_new(arena, VALUE_LIST),
                   .has_changed = labels_in(arena, slicing->labels) != slice->labels};
    VALUE_EACH (endpoint, value_get(document, "endpoints"))
        draft.has_changed |= draft.n == slicing->most || !value_equal(endpoint, place(arena, group, &draft, endpoint));
    if (draft.n == 0 && (group->endpoints.n > 0 || group->drafts.n > 0))
        return false;
    span_append(arena, group->drafts, draft);
    return true;
}

/* One that changes anyway; else the fullest that can take all the rest; else a new one. */
static Draft *draft_with_room(Arena *arena, SliceGroup *group, size_t most)
{
    Draft *fullest = NULL;
    SPAN_EACH (draft, group->drafts) {
        if (draft->has_changed && draft->n < most)
            return draft;
        if (draft->n + g_hash_table_size(group->unplaced) <= most && (!fullest || draft->n > fullest->n))
            fullest = draft;
    }
    if (!fullest) {
        span_append(arena, group->drafts, (Draft){.endpoints = value_new(arena, VALUE_LIST)});
        fullest = &group->drafts.items[group->drafts.n - 1];
    }
    fullest->has_changed = true;
    return fullest;
}

static void place_the_rest(Arena *arena, SliceGroup *group, size_t most)
{
    Draft *draft = group->drafts.n == 0 ? draft_with_room(arena, group, most) : NULL;
    for (size_t i = 0; g_hash_table_size(group->unplaced) > 0; i++) {
        if (!draft || draft->n == most)
            draft = draft_with_room(arena, group, most);
        place(arena, group, draft, group->endpoints.items[i]);
    }
}

/* One change in place of a deletion and a creation. A slice's family cannot change. */
static const Object *take_spare(Arena *arena, Objects *spares, const char *family)
{
    SPAN_EACH (spare, *spares) {
        const Object *slice = *spare;
        if (value_text_is(value_get(object_document(arena, slice), "addressType"), family)) {
            span_drop(*spares, spare);
            return slice;
        }
    }
    return NULL;
}

static void write_draft(Pass *pass, const Slicing *slicing, const SliceGroup *group, const Draft *draft)
{
    Arena *arena = pass->arena;
    const Object *owner = slicing->owner, *slice = draft->slice;
    Value *document =
        slice ? pass_patch(pass, slice) : document_new(arena, KIND_ENDPOINT_SLICE, owner->namespace, NULL, owner);
    Value *metadata = document_map(arena, document, "metadata");
    value_set(metadata, "labels",
              document_map_patch(arena, slice ? labels_value(arena, slice->labels) : NULL, slicing->labels));
    value_set(document, "ports",
              value_first(group->ports) ? value_alias(arena, group->ports) : value_new(arena, VALUE_NULL));
    value_set(document, "endpoints", draft->n > 0 ? draft->endpoints : value_new(arena, VALUE_NULL));
    if (slice) {
        backends_drop_trigger_time(arena, document);
    } else {
        value_set_text(arena, metadata, "generateName", arena_printf(arena, "%s-", owner->name));
        value_set_text(arena, document, "addressType", group->family);
        pass_create(pass, KIND_ENDPOINT_SLICE, document, 1);
    }
    pass_on_failure(pass, owner, "FailedToUpdateEndpointSlices", "Error updating Endpoint Slices for %s %s: {error}",
                    kind_name(owner->kind), object_key(arena, owner));
}

static bool is_managed_by(const Object *slice, const char *manager)
{
    return g_strcmp0(labels_find(slice->labels, LABEL_SLICE_MANAGER), manager) == 0;
}

void slicing_apply(Pass *pass, Slicing *slicing)
{
    Arena *arena = pass->arena;
    Key key = pass->batch.key;
    if (slicing->owner) {
        value_set_text(arena, slicing->labels, LABEL_SERVICE_NAME, key.name);
        value_set_text(arena, slicing->labels, LABEL_SLICE_MANAGER, slicing->manager);
    }
    Objects slices = catalog_by_arrival(catalog_slices_of(pass->catalog, key.namespace, key.name), arena);
    Objects spares = {0}, strays = {0};
    SPAN_EACH (slice, slices) {
        if (!is_managed_by(*slice, slicing->manager) || (*slice)->deleted)
            continue;
        if (!slicing->owner || (*slice)->owner.uid != slicing->owner->uid)
            span_append(arena, strays, *slice);
        else if (!keep(arena, slicing, *slice))
            span_append(arena, spares, *slice);
    }
    SPAN_EACH (group, slicing->groups) {
        g_assert(slicing->owner);
        place_the_rest(arena, *group, slicing->most);
        SPAN_EACH (draft, (*group)->drafts) {
            draft->slice = draft->slice ? draft->slice : take_spare(arena, &spares, (*group)->family);
            if (draft->has_changed && (draft->slice || !slicing->owner->deleted)) /* Its deletion may wait for them. */
                write_draft(pass, slicing, *group, draft);
        }
    }
    SPAN_EACH (slice, spares)
        pass_delete(pass, *slice, CAUSE_CLEANUP, "");
    SPAN_EACH (slice, strays)
        pass_delete(pass, *slice, CAUSE_CLEANUP, "");
}

void slicing_mark_owner(Control *control, const Object *slice, const char *manager, Kind kind)
{
    Symbol name = slice && is_managed_by(slice, manager) ? labels_find(slice->labels, LABEL_SERVICE_NAME) : NULL;
    if (name)
        agenda_mark(control->agenda, (Key){kind, slice->namespace, name, DUTY_SLICES});
}

Value *slice_port(Arena *arena, const Value *model, int64_t number)
{
    Value *port = endpoint_port(arena, model, number);
    value_set_text(arena, port, "name", value_text_at(model, "name"));
    return port;
}

Value *slice_endpoint(Arena *arena, const char *address, bool is_ready)
{
    Value *endpoint = value_new(arena, VALUE_MAP);
    value_append(value_ensure(arena, endpoint, "addresses", VALUE_LIST), value_new_text(arena, address));
    value_set_bool(arena, document_map(arena, endpoint, "conditions"), "ready", is_ready);
    return endpoint;
}
