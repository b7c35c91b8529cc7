#include "registry/fields/owners.h"

enum { LONGEST_MANAGER = 128 };

const char *fields_manager_name(Arena *arena, const char *parameter, const char *user_agent)
{
    if (parameter && *parameter)
        return parameter;
    g_autofree char *agent = g_utf8_make_valid(user_agent ? user_agent : "", -1);
    char *name = arena_alloc(arena, LONGEST_MANAGER + 1), *end = name;
    for (const char *c = agent; *c && *c != '/'; c = g_utf8_next_char(c)) {
        size_t length = g_utf8_next_char(c) - c;
        if (end + length > name + LONGEST_MANAGER)
            break;
        if (g_unichar_isprint(g_utf8_get_char(c)))
            end = mempcpy(end, c, length);
    }
    return *name ? name : "unknown";
}

void fields_note_reset(Arena *arena, Value *object)
{
    Value *entries = value_at(object, "metadata.managedFields");
    if (value_is(entries, VALUE_LIST) && !entries->first)
        value_append(entries, value_new(arena, VALUE_MAP));
}

/* A client may edit the entries, or clear them with [{}]. One that leaves them out, or breaks them, changes nothing. */
static Owners owners_asked_for(const FieldWrite *write, const Value *live, const Value *object)
{
    const Value *sent = value_at(object, "metadata.managedFields");
    if (!sent || *write->subresource || changes_none(sent, value_at(live, "metadata.managedFields")))
        return owners_read(write->arena, live, false);
    if (value_count(sent) <= 1 && !value_first(value_first(sent)))
        return (Owners){0};
    Owners owners = owners_read(write->arena, object, true);
    return owners.n ? owners : owners_read(write->arena, live, false);
}

void fields_update(const FieldWrite *write, const Value *live, Value *object)
{
    Owners owners = owners_asked_for(write, live, object);
    if (owners.n || !live) /* An object with no entries is not tracked again until it is applied. */
        owners_update(write, &owners, live, object);
    owners_write(write->arena, owners, object);
}

static Value *without_time(Arena *arena, const Value *entry)
{
    Value *rest = value_new(arena, VALUE_MAP);
    VALUE_EACH (member, entry) {
        if (!g_str_equal(member->key, "time"))
            value_add(rest, member->key, value_alias(arena, member));
    }
    return rest;
}

static bool differ_only_in_times(const Value *old_entries, const Value *new_entries)
{
    g_auto(Arena) arena = {0};
    const Value *old = value_first(old_entries), *new = value_first(new_entries);
    for (; old && new; old = old->next, new = new->next) {
        if (!changes_none(without_time(&arena, old), without_time(&arena, new)))
            return false;
    }
    return !old && !new;
}

void fields_settle_times(const Value *live, Value *object)
{
    const Value *old = value_at(live, "metadata.managedFields");
    Value *new = value_at(object, "metadata.managedFields");
    if (!old || !new)
        return;
    const Value written = *new;
    new->first = old->first;
    new->last = old->last;
    if (!changes_none(live, object) || !differ_only_in_times(old, &written))
        *new = written;
}

static FieldSet *replicas_alone(Arena *arena)
{
    Value *spec = NULL, *root = NULL;
    fieldset_add(arena, &spec, "f:replicas", fieldset_close(arena, NULL, true));
    fieldset_add(arena, &root, "f:spec", spec);
    return root;
}

/* The owners of spec.replicas, as owners of that alone in another API version. */
static Owners owners_of_replicas(Arena *arena, const Value *object, const char *api_version)
{
    Owners owners = owners_read(arena, object, false);
    SPAN_EACH (owner, owners) {
        owner->fields = fieldset_common(arena, owner->fields, replicas_alone(arena));
        owner->api_version = api_version;
    }
    return owners;
}

void fields_to_scale(const FieldWrite *write, const Value *parent, Value *scale)
{
    owners_write(write->arena, owners_of_replicas(write->arena, parent, owners_api_version(write)), scale);
}

void fields_from_scale(const FieldWrite *write, const Value *scale, Value *parent)
{
    Arena *arena = write->arena;
    Owners owners = owners_read(arena, parent, false);
    owners_dispossess(arena, owners, (Changes){.written = replicas_alone(arena)}, NULL);
    Owners scalers = owners_of_replicas(arena, scale, write->resource->api_version);
    SPAN_EACH (scaler, scalers) {
        /* As upstream, which gives an entry that is new here no time. */
        Owner *owner = owners_ensure(arena, &owners, scaler);
        owner->fields = fieldset_union(arena, owner->fields, scaler->fields);
    }
    owners_write(arena, owners, parent);
}
