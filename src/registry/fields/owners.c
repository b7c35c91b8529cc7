#include "registry/fields/owners.h"

enum { MOST_UPDATERS = 10 };

static const Subresource *scale_of(const FieldWrite *write)
{
    return g_str_equal(write->subresource, "scale") ? schema_subresource(write->resource, "scale") : NULL;
}

const Message *owners_message(const FieldWrite *write)
{
    const Subresource *scale = scale_of(write);
    return scale ? scale->message : write->resource->message;
}

const char *owners_api_version(const FieldWrite *write)
{
    const Subresource *scale = scale_of(write);
    return scale ? scale->api_version : write->resource->api_version;
}

const char *owners_kind(const FieldWrite *write)
{
    const Subresource *scale = scale_of(write);
    return scale ? scale->kind : write->resource->kind;
}

Owner *owners_find(Owners owners, const Owner *like)
{
    SPAN_EACH (owner, owners) {
        if (owner->is_applier == like->is_applier && g_str_equal(owner->manager, like->manager) &&
            g_str_equal(owner->subresource, like->subresource) &&
            (owner->is_applier || g_str_equal(owner->api_version, like->api_version)))
            return owner;
    }
    return NULL;
}

Owner *owners_ensure(Arena *arena, Owners *owners, const Owner *like)
{
    Owner *found = owners_find(*owners, like);
    if (found)
        return found;
    span_append(arena, *owners, (Owner){like->manager, like->api_version, like->subresource, like->is_applier, ""});
    return &owners->items[owners->n - 1];
}

Owners owners_read(Arena *arena, const Value *object, bool is_foreign)
{
    Owners owners = {0};
    VALUE_EACH (entry, value_at(object, "metadata.managedFields")) {
        const Value *operation = value_get(entry, "operation");
        Owner owner = {
            .manager = value_text(value_get(entry, "manager")),
            .api_version = value_text(value_get(entry, "apiVersion")),
            .subresource = value_text(value_get(entry, "subresource")),
            .is_applier = value_text_is(operation, "Apply"),
            .time = value_text(value_get(entry, "time")),
        };
        if (!(owner.is_applier || value_text_is(operation, "Update")) || !*owner.api_version ||
            !value_text_is(value_get(entry, "fieldsType"), "FieldsV1") ||
            !fieldset_read(arena, value_get(entry, "fieldsV1"), is_foreign, &owner.fields))
            return (Owners){0};
        *owners_ensure(arena, &owners, &owner) = owner;
    }
    return owners;
}

/* Appliers first, and then the oldest. Times are in UTC, so their text sorts as they do. */
static int compare_owners(const void *a, const void *b)
{
    const Owner *x = a, *y = b;
    int order = y->is_applier - x->is_applier;
    order = order ? order : strcmp(x->time, y->time);
    order = order ? order : strcmp(x->manager, y->manager);
    order = order ? order : strcmp(x->api_version, y->api_version);
    return order ? order : strcmp(x->subresource, y->subresource);
}

static void sort_owners(Owners owners)
{
    if (owners.n > 1)
        qsort(owners.items, owners.n, sizeof *owners.items, compare_owners);
}

static void add_text(Arena *arena, Value *map, const char *key, const char *text)
{
    if (*text)
        value_add(map, key, value_new_text(arena, text));
}

void owners_write(Arena *arena, Owners owners, Value *object)
{
    sort_owners(owners);
    Value *entries = value_new(arena, VALUE_LIST);
    SPAN_EACH (owner, owners) {
        if (!owner->fields)
            continue;
        Value *entry = value_append(entries, value_new(arena, VALUE_MAP));
        add_text(arena, entry, "manager", owner->manager);
        add_text(arena, entry, "operation", owner->is_applier ? "Apply" : "Update");
        add_text(arena, entry, "apiVersion", owner->api_version);
        add_text(arena, entry, "time", owner->time);
        add_text(arena, entry, "fieldsType", "FieldsV1");
        value_add(entry, "fieldsV1", value_alias(arena, owner->fields));
        add_text(arena, entry, "subresource", owner->subresource);
    }
    if (entries->first)
        value_set(value_ensure(arena, object, "metadata", VALUE_MAP), "managedFields", entries);
    else
        value_remove(value_get(object, "metadata"), "managedFields");
}

Changes owners_changes(const FieldWrite *write, const Value *before, const Value *after)
{
    static const Value nothing = {.type = VALUE_MAP};
    Changes changes =
        changes_between(write->arena, PART_ROOT(owners_message(write)), before ? before : &nothing, after);
    return (Changes){owners_ownable(write, changes.written), owners_ownable(write, changes.removed)};
}

void owners_dispossess(Arena *arena, Owners owners, Changes changes, const Owner *spared)
{
    FieldSet *lost = fieldset_union(arena, changes.written, changes.removed);
    SPAN_EACH (owner, owners) {
        if (owner != spared)
            owner->fields = fieldset_minus(arena, owner->fields, lost);
    }
}

static bool is_updater(const Owner *owner)
{
    return !owner->is_applier && owner->fields;
}

/* The oldest updater of the same API version, if that is another. */
static Owner *elder_of(Owners owners, const Owner *owner)
{
    for (Owner *elder = owners.items; elder < owner; elder++) {
        if (is_updater(elder) && g_str_equal(elder->api_version, owner->api_version))
            return elder;
    }
    return NULL;
}

/* The oldest updaters of each API version become one, so that an object does not grow with every new client. */
static void cap_updaters(Arena *arena, Owners owners)
{
    size_t n = 0;
    SPAN_EACH (owner, owners)
        n += is_updater(owner);
    if (n <= MOST_UPDATERS)
        return;
    sort_owners(owners);
    SPAN_EACH (owner, owners) {
        Owner *elder = n > MOST_UPDATERS && is_updater(owner) ? elder_of(owners, owner) : NULL;
        if (!elder)
            continue;
        Owner merged = {"ancient-changes", owner->api_version, "", .time = owner->time};
        Owner *bucket = owners_find(owners, &merged);
        if (!bucket || bucket == owner)
            bucket = elder;
        merged.fields = fieldset_union(arena, bucket->fields, owner->fields);
        *owner = (Owner){"", "", "", .time = ""};
        *bucket = merged;
        n--;
    }
}

void owners_update(const FieldWrite *write, Owners *owners, const Value *before, const Value *after)
{
    Arena *arena = write->arena;
    Changes changes = owners_changes(write, before, after);
    owners_dispossess(arena, *owners, changes, NULL);
    if (changes.written) {
        Owner *own =
            owners_ensure(arena, owners, &(Owner){write->manager, owners_api_version(write), write->subresource});
        own->fields = fieldset_union(arena, own->fields, changes.written);
        own->time = instant_format(arena, write->now);
    }
    cap_updaters(arena, *owners);
}
